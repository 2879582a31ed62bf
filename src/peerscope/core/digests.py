"""Fingerprints of values."""

import hashlib
from pathlib import Path

import orjson


def canonical_json(value: object) -> bytes:
    """JSON that is the same for equal values, whatever the order of their keys."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def fingerprint(value: object) -> str:
    """Sixteen hex digits that change when a JSON-like value does."""
    return hashlib.sha256(canonical_json(value)).hexdigest()[:16]


def file_digests(folder: Path) -> dict[str, str]:
    """Return the SHA-256 of each file below a folder, by its relative path."""
    digests = {}
    for path in sorted(own for own in folder.rglob("*") if own.is_file()):
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digests[path.relative_to(folder).as_posix()] = digest.hexdigest()
    return digests
