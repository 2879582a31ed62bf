"""A paper's decision and withdrawal, from everything that claims to know them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from peerscope.corpus.decisions import Decision, Outcome, parse_outcome, parse_withdrawn
from peerscope.corpus.derive.context import Authority, Context, authority_of
from peerscope.corpus.derive.forum import Forum, NoteHistory
from peerscope.corpus.notes import Note, NoteKind
from peerscope.corpus.phases import Phase
from peerscope.corpus.record.entries import Sighting
from peerscope.corpus.schemas import Row
from peerscope.corpus.titles import is_title_key

_WITHDRAWN = Outcome(withdrawn=True)
_DESK_REJECTED = Outcome(Decision.DESK_REJECT)
_ABSENT = Outcome(Decision.NOT_ACCEPTED, inferred=True)
_FORUM_ID = re.compile(r"(?!\d+$)[\w-]{8,12}")


@dataclass(frozen=True)
class Claim:
    outcome: Outcome
    authority: Authority
    time: int
    """When it was last known to hold; 0 if that is unknown."""
    source: str
    by_title: bool = False
    """Its row names the paper by title alone."""


def claims_of_row(context: Context, sighting: Sighting) -> Iterator[Claim]:
    cells = sighting.payload
    spellings = [cells[role] for role in ("decision", "label") if role in cells]
    seen = context.calendar.date(None, sighting.seen_at, None).phase
    if seen not in (Phase.DECISION, Phase.UNKNOWN) and not cells.get("labels_files"):
        for text in (text for text in list(spellings) if text.lower().startswith("submitted to")):
            context.notice("no rejection before the decisions", sighting.paper, text)
            spellings.remove(text)
    outcomes = list(filter(None, (_parse(context, sighting, text) for text in spellings)))
    if "withdrawn" in cells:
        outcomes.append(Outcome(withdrawn=parse_withdrawn(cells["withdrawn"])))
    inferred = cells.get("inferred", False) or any(outcome.inferred for outcome in outcomes)
    time, by_title = sighting.seen_at or 0, is_title_key(sighting.paper)
    for outcome in outcomes:
        claimed = replace(outcome, inferred=inferred)
        yield Claim(claimed, authority_of(sighting), time, sighting.source.name, by_title)


def claims_of_forum(context: Context, forum: Forum) -> Iterator[Claim]:
    for history in forum.of_kind(NoteKind.DECISION):
        last_version = history.notes[-1]
        outcome = last_version.decided() or _parse(
            context, history.sightings[-1], last_version.verdict()
        )
        if outcome and not last_version.raw.get("ddate"):
            yield _claim(outcome, Authority.DECISION_NOTE, history)
    for action, reversion, outcome in (
        (NoteKind.WITHDRAWAL, NoteKind.WITHDRAWAL_REVERSION, _WITHDRAWN),
        (NoteKind.DESK_REJECTION, NoteKind.DESK_REJECTION_REVERSION, _DESK_REJECTED),
    ):
        acts = [h for h in forum.of_kind(action, reversion) if not h.notes[-1].raw.get("ddate")]
        last = max(acts, key=lambda h: h.fullest.created_at or 0, default=None)
        if last and last.kind == action:
            yield _claim(outcome, Authority.DECISION_NOTE, last)
    if submission := forum.submission:
        states = [
            _state(context, sighting, note)
            for sighting, note in zip(submission.sightings, submission.notes, strict=True)
        ]
        state = states[-1]
        if state.withdrawn:  # A withdrawal overwrites the decision in the note, but not in fact.
            state = next((s for s in reversed(states) if s.decision), state)
        state = replace(state, withdrawn=bool(states[-1].withdrawn))
        yield _claim(state, Authority.SUBMISSION_NOTE, submission)


def with_absence(context: Context, paper: str, claims: list[Claim]) -> list[Claim]:
    """Add "not accepted" for a forum that the venue's complete list of accepted papers lacks.

    The list stands over an acceptance that was matched by title, but not over one that names
    the paper's id. A paper that is known to be withdrawn may never have had a decision.
    """
    accepting = [claim for claim in claims if claim.outcome.decision == Decision.ACCEPT]
    is_named = not all(claim.by_title for claim in accepting)
    if not context.accepted_list or is_named or not _FORUM_ID.fullmatch(paper):
        return claims
    if accepting:
        sides = f"not_accepted ({context.accepted_list}) against accept ({accepting[0].source})"
        context.notice("decision conflict", paper, sides)
    kept = [claim for claim in claims if claim not in accepting]
    absent = Claim(_ABSENT, Authority.SCORE_LIST, 0, context.accepted_list)
    return kept if _withdrawn(kept) else [absent, *kept]


def resolve(context: Context, paper: str, claims: Sequence[Claim]) -> Row:
    """The outcome columns. Recorded beats inferred, then authority, then the later claim."""
    deciding = sorted(
        (claim for claim in claims if claim.outcome.decision),
        key=lambda claim: (_standing(claim), claim.source, repr(claim.outcome)),
        reverse=True,
    )
    best = deciding[0] if deciding else None
    against = [claim for claim in deciding if best and not _agree(claim, best)]
    if best and against:
        sides = " against ".join(f"{c.outcome.decision} ({c.source})" for c in (best, against[0]))
        if _standing(against[0]) == _standing(best):
            best, sides = (
                None,
                f"{sides}, so neither counts; `import --undo` retracts the wrong one",
            )
        context.notice("decision conflict", paper, sides)
    if best is None:
        return {"withdrawn": _withdrawn(claims)}
    agreeing = [claim for claim in deciding if _agree(claim, best)]
    best = next((c for c in agreeing if c.outcome.decision != Decision.NOT_ACCEPTED), best)
    return {
        "decision": best.outcome.decision,
        "tier": next(filter(None, (claim.outcome.tier for claim in agreeing)), None),
        "accepted": best.outcome.decision == Decision.ACCEPT,
        "decision_inferred": best.outcome.inferred,
        "decision_source": best.source,
        "withdrawn": _withdrawn(claims),
    }


def _standing(claim: Claim) -> tuple[bool, Authority, int]:
    return not claim.outcome.inferred, claim.authority, claim.time


def _agree(one: Claim, other: Claim) -> bool:
    both = {one.outcome.decision, other.outcome.decision}
    return len(both) == 1 or (Decision.NOT_ACCEPTED in both and Decision.ACCEPT not in both)


def _withdrawn(claims: Sequence[Claim]) -> bool | None:
    """Papers get withdrawn for years, so only a later note contradicts a withdrawal."""
    standing = [claim for claim in claims if claim.outcome.withdrawn is False]
    for claim in (claim for claim in claims if claim.outcome.withdrawn):
        if not any(c.authority > claim.authority and c.time > claim.time > 0 for c in standing):
            return True
    return False if standing else None


def _claim(outcome: Outcome, authority: Authority, history: NoteHistory) -> Claim:
    last = history.sightings[-1]
    return Claim(outcome, authority, history.last_seen or last.written_at or 0, last.source.name)


def _parse(context: Context, sighting: Sighting, spelling: str) -> Outcome | None:
    outcome = parse_outcome(spelling)
    if outcome is None:
        context.notice("unknown decision", sighting.paper, spelling[:100])
    return outcome


def _state(context: Context, sighting: Sighting, note: Note) -> Outcome:
    label = note.string("decision", "venue") or ""
    # Some venues say "Submitted to ..." from the start; only after the decisions is it a no.
    early = context.date(sighting).phase not in (Phase.DECISION, Phase.UNKNOWN)
    state = note.own_fate() or _parse(context, sighting, label) or Outcome()
    return (
        Outcome() if early and state.decision == Decision.REJECT and "ubmitted" in label else state
    )
