"""Fingerprints of values."""

import hashlib

import orjson


def canonical_json(value: object) -> bytes:
    """JSON that is the same for equal values, whatever the order of their keys."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def fingerprint(value: object) -> str:
    """Sixteen hex digits that change when a JSON-like value does."""
    return hashlib.sha256(canonical_json(value)).hexdigest()[:16]
