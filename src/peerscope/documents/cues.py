"""Detect cues: signs that a paper's version postdates the decision. Absence proves nothing."""

import re
from collections.abc import Sequence

from peerscope.core.shipped import read_families
from peerscope.documents.authors import author_block, reveals_authors
from peerscope.documents.blocks import Block

PUBLISHED_HEADER = "published_header"
NAMED_AUTHORS = "named_authors"
NO_LINE_NUMBERS = "no_line_numbers"

_ICLR_BLIND_SINCE: int = read_families()["iclr"]["blind_since"]
_ICLR_NUMBERS_LINES_SINCE: int = read_families()["iclr"]["line_numbers_since"]
_PUBLISHED = re.compile(r"(published|accepted) (as|at|in) .{5,100}$", re.IGNORECASE)
_ICLR_YEAR = re.compile(r"conference paper at ICLR (20\d\d)")


def find_cues(
    blocks: Sequence[Block], heads: Sequence[str], line_numbers: bool | None
) -> tuple[str, ...]:
    """Return the names of the cues present. The page headers, `heads`, give the ICLR year."""
    year = max((int(m[1]) for head in heads if (m := _ICLR_YEAR.search(head[:60]))), default=None)
    cues = {
        PUBLISHED_HEADER: any(map(_PUBLISHED.match, heads)),
        NAMED_AUTHORS: (year or _ICLR_BLIND_SINCE) >= _ICLR_BLIND_SINCE
        and reveals_authors(author_block(blocks)),
        NO_LINE_NUMBERS: line_numbers is False and (year or 0) >= _ICLR_NUMBERS_LINES_SINCE,
    }
    return tuple(cue for cue, present in cues.items() if present)
