"""What a file's path says of its venue, its paper and its review."""

import re
from functools import cache

_PLACEHOLDERS = {
    "venue": r"[A-Za-z]+[ _-]?\d{4}",
    "paper_id": r"[^/]+",
    "review_id": r"[^/]+",
}


@cache
def name_pattern(pattern: str) -> re.Pattern[str]:
    """Compile a manifest's `file_names`. Each placeholder becomes a group of the same name."""
    pieces = re.split(r"\{([^{}]*)\}", pattern)
    named = pieces[1::2]
    if "paper_id" not in named or len(_PLACEHOLDERS.keys() & named) < len(named):
        raise ValueError("it needs {paper_id}, and may have {venue} and {review_id}, each once")
    pieces[::2] = map(re.escape, pieces[::2])
    pieces[1::2] = (f"(?P<{name}>{_PLACEHOLDERS[name]})" for name in named)
    return re.compile("".join(pieces))
