"""The optional parts of an install."""

from importlib.util import find_spec

from peerscope.core.errors import InputError


def needs_extra(extra: str, purpose: str) -> str:
    return (
        f"{purpose} needs the `{extra}` extra. In peerscope's folder, run: "
        f'pip install ".[{extra}]"'
    )


def require_extra(extra: str, module: str, purpose: str) -> None:
    """Checks without importing, so that it can run before any work starts."""
    if find_spec(module) is None:
        raise InputError(needs_extra(extra, purpose))
