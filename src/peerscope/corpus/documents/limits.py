"""The largest paper that is read."""

MAX_PAGES = 1000
MAX_BYTES = 256 << 20
