"""The spellings of decisions, resolved in one place."""

import re
import unicodedata
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache


class Decision(StrEnum):
    ACCEPT = "accept"
    REJECT = "reject"
    NOT_ACCEPTED = "not_accepted"
    """Absent from the accepted papers: rejected or withdrawn, and the source can't say which."""
    WORKSHOP = "workshop"
    """Turned down by the conference, and invited to its workshop track."""
    DESK_REJECT = "desk_reject"


@dataclass(frozen=True)
class Outcome:
    """What one spelling says. Decision and withdrawal are separate facts; None is unknown."""

    decision: Decision | None = None
    tier: str | None = None
    withdrawn: bool | None = None
    inferred: bool = False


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
_PLAIN = (
    (r"accept(ed)?|yes|true|1|1 0|conditional ?on ?ethics ?review", Outcome(Decision.ACCEPT)),
    (r"accept(ed)? (as is|with minor revisions?|by)", Outcome(Decision.ACCEPT)),
    (r"reject(ed)?( submission| by)?|submitted to|no|false|0|0 0", Outcome(Decision.REJECT)),
    (r"not accepted|not in (the )?accepted list", Outcome(Decision.NOT_ACCEPTED)),
    (r"(conference )?desk ?reject(ed|ion)?( submission| by)?", Outcome(Decision.DESK_REJECT)),
    (r"(invited? to )?workshop( track)?", Outcome(Decision.WORKSHOP)),
    (r"conference ?(oral|poster) workshop", Outcome(Decision.WORKSHOP)),
    (
        r"(conference )?withdraw(n|al)?( submission| by [\d ]+| by authors)?",
        Outcome(withdrawn=True),
    ),
    (r"|n a|na|nan|none|null|unknown|active|pending|under review( for)?", Outcome()),
    (
        r"(conference )?submission|submitted|(submitted )?no decision|decision pending for",
        Outcome(),
    ),
)
_VENUE = re.compile(r"\b(?:(?:iclr|neurips|icml|colm|demo) ?(?:19|20)\d\d|tmlr)\b")
_WORD_AND_YEAR = re.compile(r"\b([a-z]+) ?(?:19|20)\d\d\b")


@lru_cache(maxsize=1024)
def parse_outcome(spelling: str) -> Outcome | None:
    """Read `Accept (Poster)`, `Submitted to ICLR 2025`, `withdrawn`; None if it is unknown."""
    lowered = unicodedata.normalize("NFKC", spelling).strip().lower()
    if re.fullmatch("-\\d.*|[^\\w\u2013\u2014-]+", lowered):  # -1, or a mark such as a tick
        return None
    plain = re.sub(r"^iclr 2022 submitted$", "reject", re.sub(r"[\W_]+", " ", lowered))
    words = _VENUE.sub(" ", plain).split()
    inferred = words[-1:] == ["inferred"]
    text = " ".join(words[:-1] if inferred else words)
    # 2013 ends its spellings with the track: conferencePoster-iclr2013-conference.
    if accepted := _ACCEPT.fullmatch(text.removesuffix(" conference")):
        return Outcome(Decision.ACCEPT, _TIERS[accepted[1]], inferred=inferred)
    for pattern, outcome in _PLAIN:
        if re.fullmatch(pattern, text):
            return Outcome(outcome.decision, None, outcome.withdrawn, inferred)
    # Any other word before a year is a venue's name too, as in `KITE 2026 Poster`.
    if len(parts := _WORD_AND_YEAR.split(plain)) == 3 and not _VENUE.search(plain):
        before, name, after = parts
        if (before + after).strip() and parse_outcome(name) is None:
            return parse_outcome(before + after)
    return None


def parse_withdrawn(cell: str) -> bool | None:
    """A yes-or-no cell; None if it is neither."""
    text = cell.strip().lower().removesuffix(".0")
    if text in ("1", "true", "yes", "y", "x", "withdrawn"):
        return True
    return False if text in ("0", "false", "no", "n") else None
