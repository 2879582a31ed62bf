"""Stable hashes of values and files, for cache keys and change detection."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import orjson

BUCKETS = 5


def canonical_json(value: object) -> bytes:
    """Serialise a value with sorted keys, so that equal values give equal bytes."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def fingerprint(value: object) -> str:
    """Return a hash of a JSON-like value, as 16 hex digits."""
    return hashlib.sha256(canonical_json(value)).hexdigest()[:16]


def bucket(paper_id: str) -> int:
    """Return which fixed fifth of all papers this one is in, by the SHA-256 of its id.

    The champions' hold-out and the benchmark's splits depend on this rule, so it never changes.
    """
    return int.from_bytes(hashlib.sha256(paper_id.encode()).digest()) % BUCKETS


def stat_fingerprint(paths: Iterable[Path]) -> str:
    """Return a hash of these files' names, sizes and modification times. It reads no file."""
    stats = ((path.name, path.stat()) for path in sorted(paths))
    return fingerprint([(name, stat.st_size, str(stat.st_mtime_ns)) for name, stat in stats])


def file_digests(folder: Path) -> dict[str, str]:
    """Return the SHA-256 of each file below a folder, by its relative path."""
    digests = {}
    for path in sorted(entry for entry in folder.rglob("*") if entry.is_file()):
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digests[path.relative_to(folder).as_posix()] = digest.hexdigest()
    return digests
