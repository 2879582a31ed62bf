"""The one family of errors that users are meant to read."""

from dataclasses import dataclass
from importlib.util import find_spec


class PeerscopeError(Exception):
    """A fault that the user can mend. The message names the cause; commands exit with 2."""


class InputError(PeerscopeError):
    """A file, flag or setting can't be used as it is."""


class WorkspaceError(PeerscopeError):
    """The workspace is busy, damaged or of a newer format."""


class NotEnoughDataError(PeerscopeError):
    """The record doesn't hold what a study needs."""


class ServiceError(PeerscopeError):
    """Prefect or MLflow can't be started or reached."""


class TrainingError(PeerscopeError):
    """A rank failed, or training diverged."""


@dataclass(frozen=True)
class Problem:
    """One item that failed while the work around it went on; commands exit with 1."""

    file: str
    message: str
    place: str | None = None
    """Where in the file, such as `line 12`."""

    def __str__(self) -> str:
        where = f"{self.file}, {self.place}" if self.place else self.file
        return f"{where}: {self.message}"


def needs_extra(extra: str, purpose: str) -> str:
    return (
        f"{purpose} needs the `{extra}` extra. In peerscope's folder, run: "
        f'pip install ".[{extra}]"'
    )


def require_extra(extra: str, module: str, purpose: str) -> None:
    """Checks without importing, so that it can run before any work starts."""
    if find_spec(module) is None:
        raise InputError(needs_extra(extra, purpose))
