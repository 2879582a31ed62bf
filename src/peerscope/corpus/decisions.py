"""Parsing the many spellings of a paper's decision and withdrawal."""

import re
import unicodedata
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache


class Decision(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"
    NOT_ACCEPTED = "not_accepted"
    """The paper is not among the accepted ones. It may have been rejected or withdrawn."""
    WORKSHOP = "workshop"
    """The paper was turned down by the conference, and invited to its workshop track."""
    DESK_REJECT = "desk_reject"


@dataclass(frozen=True)
class PaperOutcome:
    """A `PaperOutcome` holds a decision and a withdrawal, as separate facts. None is unknown."""

    decision: Decision | None = None
    tier: str | None = None
    withdrawn: bool | None = None
    inferred: bool = False


UNDECIDED, WITHDRAWN = PaperOutcome(), PaperOutcome(withdrawn=True)
DESK_REJECTED = PaperOutcome(Decision.DESK_REJECT)
_TIERS = {
    "oral": "oral",
    "talk": "oral",
    "top 5": "oral",
    "notable top 5": "oral",
    "spotlight": "spotlight",
    "top 25": "spotlight",
    "notable top 25": "spotlight",
    "poster": "poster",
}
_ACCEPT = re.compile(
    rf"(?:accept(?:ed)?(?: as| for)? ?|conference ?|conditional ?)?({'|'.join(_TIERS)})"
    r"(?: paper| presentation)?"
)
_OUTCOME_PATTERNS = (
    (r"accept(ed)?|yes|true|1|1 0|conditional ?on ?ethics ?review", PaperOutcome(Decision.ACCEPT)),
    (r"accept(ed)? (as is|with minor revisions?|by)", PaperOutcome(Decision.ACCEPT)),
    (r"reject(ed)?( submission| by)?|submitted to|no|false|0|0 0", PaperOutcome(Decision.REJECT)),
    (r"not accepted|not in (the )?accepted list", PaperOutcome(Decision.NOT_ACCEPTED)),
    (r"(conference )?desk ?reject(ed|ion)?( submission| by)?", DESK_REJECTED),
    (r"(invited? to )?workshop( track)?", PaperOutcome(Decision.WORKSHOP)),
    (r"conference ?(oral|poster) workshop", PaperOutcome(Decision.WORKSHOP)),
    (r"(conference )?withdraw(n|al)?( submission| by [\d ]+| by authors)?", WITHDRAWN),
    (r"|n a|na|nan|none|null|unknown|active|pending|under review( for)?", UNDECIDED),
    (r"(conference )?submission|submitted|(submitted )?no decision", UNDECIDED),
    (r"decision pending for", UNDECIDED),
)
_VENUE = re.compile(r"\b(?:(?:iclr|neurips|icml|colm|demo) ?(?:19|20)\d\d|tmlr)\b")
_WORD_AND_YEAR = re.compile(r"\b([a-z]+) ?(?:19|20)\d\d\b")


@lru_cache(maxsize=1024)
def parse_outcome(spelling: str) -> PaperOutcome | None:
    """Parse a label like `Accept (Poster)` or `Submitted to ICLR 2025`. Return None if unknown."""
    lowered = unicodedata.normalize("NFKC", spelling).strip().lower()
    if re.fullmatch("-\\d.*|[^\\w\u2013\u2014-]+", lowered):  # -1, or a symbol such as a tick
        return None
    plain = re.sub(r"^iclr 2022 submitted$", "reject", re.sub(r"[\W_]+", " ", lowered))
    words = _VENUE.sub(" ", plain).split()
    inferred = words[-1:] == ["inferred"]
    text = " ".join(words[:-1] if inferred else words)
    # ICLR 2013 ends its labels with the track: conferencePoster-iclr2013-conference.
    if accepted := _ACCEPT.fullmatch(text.removesuffix(" conference")):
        return PaperOutcome(Decision.ACCEPT, _TIERS[accepted[1]], inferred=inferred)
    for pattern, outcome in _OUTCOME_PATTERNS:
        if re.fullmatch(pattern, text):
            return PaperOutcome(outcome.decision, None, outcome.withdrawn, inferred)
    # Any other word before a year is a venue's name too, as in `KITE 2026 Poster`.
    if len(parts := _WORD_AND_YEAR.split(plain)) == 3 and not _VENUE.search(plain):
        before, name, after = parts
        if (before + after).strip() and parse_outcome(name) is None:
            return parse_outcome(before + after)
    return None


def parse_withdrawn(cell: str) -> bool | None:
    """Parse a yes-or-no cell. Return None if it is neither."""
    text = cell.strip().lower().removesuffix(".0")
    if text in ("1", "true", "yes", "y", "x", "withdrawn"):
        return True
    return False if text in ("0", "false", "no", "n") else None
