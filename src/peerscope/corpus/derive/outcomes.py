"""Resolving a paper's decision and withdrawal from the claims of every source."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from peerscope.corpus import decisions
from peerscope.corpus.decisions import Decision, PaperOutcome, parse_outcome, parse_withdrawn
from peerscope.corpus.derive.context import Authority, Context, get_authority
from peerscope.corpus.derive.forum import Forum, NoteHistory
from peerscope.corpus.notes import Note, NoteKind
from peerscope.corpus.phases import Phase
from peerscope.corpus.record.entries import Sighting
from peerscope.corpus.schemas import Row
from peerscope.corpus.titles import is_title_key

_ABSENT = PaperOutcome(Decision.NOT_ACCEPTED, inferred=True)
_FORUM_ID = re.compile(r"(?!\d+$)[\w-]{8,12}")


@dataclass(frozen=True)
class Claim:
    """A `Claim` is one source's statement of a paper's outcome."""

    outcome: PaperOutcome
    authority: Authority
    time: int
    """The last time at which the claim was known to hold, or 0 if that is unknown."""
    source: str
    by_title: bool = False
    """Whether the source's row names the paper by title alone."""


def row_claims(context: Context, sighting: Sighting) -> Iterator[Claim]:
    """Yield the claims in one row of an imported table."""
    cells = sighting.payload
    spellings = [cells[role] for role in ("decision", "label") if role in cells]
    seen = context.calendar.date(None, sighting.seen_at, None).phase
    if seen not in (Phase.DECISION, Phase.UNKNOWN) and not cells.get("labels_files"):
        for text in (text for text in list(spellings) if text.lower().startswith("submitted to")):
            context.notice("no rejection before the decisions", sighting.paper, text)
            spellings.remove(text)
    outcomes = list(filter(None, (_parse_or_notice(context, sighting, text) for text in spellings)))
    if "withdrawn" in cells:
        outcomes.append(PaperOutcome(withdrawn=parse_withdrawn(cells["withdrawn"])))
    inferred = cells.get("inferred", False) or any(outcome.inferred for outcome in outcomes)
    time, by_title = sighting.seen_at or 0, is_title_key(sighting.paper)
    for outcome in outcomes:
        claimed = replace(outcome, inferred=inferred)
        yield Claim(claimed, get_authority(sighting), time, sighting.source.name, by_title)


def forum_claims(context: Context, forum: Forum) -> Iterator[Claim]:
    """Yield the claims in a forum's decision, withdrawal, desk rejection and submission notes."""
    for history in forum.of_kind(NoteKind.DECISION):
        note, sighting = history.notes[-1], history.sightings[-1]
        outcome = note.decision_outcome() or _parse_or_notice(context, sighting, note.verdict())
        if outcome and not note.raw.get("ddate"):
            yield _note_claim(outcome, Authority.DECISION_NOTE, history)
    for action, reversion, outcome in (
        (NoteKind.WITHDRAWAL, NoteKind.WITHDRAWAL_REVERSION, decisions.WITHDRAWN),
        (NoteKind.DESK_REJECTION, NoteKind.DESK_REJECTION_REVERSION, decisions.DESK_REJECTED),
    ):
        acts = [h for h in forum.of_kind(action, reversion) if not h.notes[-1].raw.get("ddate")]
        last = max(acts, key=lambda h: h.fullest.created_at or 0, default=None)
        if last and last.kind == action:
            yield _note_claim(outcome, Authority.DECISION_NOTE, last)
    if submission := forum.submission:
        states = [
            _submission_state(context, sighting, note)
            for sighting, note in zip(submission.sightings, submission.notes, strict=True)
        ]
        state = states[-1]
        if state.withdrawn:  # A withdrawal overwrites the decision in the note, but not in fact.
            state = next((s for s in reversed(states) if s.decision), state)
        state = replace(state, withdrawn=bool(states[-1].withdrawn))
        yield _note_claim(state, Authority.SUBMISSION_NOTE, submission)


def add_absence_claim(context: Context, paper: str, claims: list[Claim]) -> list[Claim]:
    """Add "not accepted" for a paper missing from the venue's complete list of accepted papers.

    The list overrides an acceptance that was matched by title, but not one that names
    the paper's id. A paper that is known to be withdrawn may never have had a decision.
    """
    accepting = [claim for claim in claims if claim.outcome.decision == Decision.ACCEPT]
    is_named = not all(claim.by_title for claim in accepting)
    if not context.accepted_list or is_named or not _FORUM_ID.fullmatch(paper):
        return claims
    if accepting:
        detail = f"not_accepted ({context.accepted_list}) against accept ({accepting[0].source})"
        context.notice("decision conflict", paper, detail)
    kept = [claim for claim in claims if claim not in accepting]
    absent = Claim(_ABSENT, Authority.SCORE_LIST, 0, context.accepted_list)
    return kept if _is_withdrawn(kept) else [absent, *kept]


def resolve_claims(context: Context, paper: str, claims: Sequence[Claim]) -> Row:
    """Return the outcome columns. Stated claims beat inferred ones; then authority, then time."""
    deciding = sorted(
        (claim for claim in claims if claim.outcome.decision),
        key=lambda claim: (_priority(claim), claim.source, repr(claim.outcome)),
        reverse=True,
    )
    best = deciding[0] if deciding else None
    against = [claim for claim in deciding if best and not _agree(claim, best)]
    if best and against:
        detail = " against ".join(f"{c.outcome.decision} ({c.source})" for c in (best, against[0]))
        if _priority(against[0]) == _priority(best):
            best = None
            detail += ", so neither counts; `import --undo` retracts the wrong one"
        context.notice("decision conflict", paper, detail)
    if best is None:
        return {"withdrawn": _is_withdrawn(claims)}
    agreeing = [claim for claim in deciding if _agree(claim, best)]
    best = next((c for c in agreeing if c.outcome.decision != Decision.NOT_ACCEPTED), best)
    return {
        "decision": best.outcome.decision,
        "tier": next(filter(None, (claim.outcome.tier for claim in agreeing)), None),
        "accepted": best.outcome.decision == Decision.ACCEPT,
        "decision_inferred": best.outcome.inferred,
        "decision_source": best.source,
        "withdrawn": _is_withdrawn(claims),
    }


def _priority(claim: Claim) -> tuple[bool, Authority, int]:
    return not claim.outcome.inferred, claim.authority, claim.time


def _agree(first: Claim, second: Claim) -> bool:
    pair = {first.outcome.decision, second.outcome.decision}
    return len(pair) == 1 or (Decision.NOT_ACCEPTED in pair and Decision.ACCEPT not in pair)


def _is_withdrawn(claims: Sequence[Claim]) -> bool | None:
    """Resolve the withdrawal. Papers are withdrawn for years, so only a later note undoes one."""
    denials = [claim for claim in claims if claim.outcome.withdrawn is False]
    for claim in (claim for claim in claims if claim.outcome.withdrawn):
        if not any(c.authority > claim.authority and c.time > claim.time > 0 for c in denials):
            return True
    return False if denials else None


def _note_claim(outcome: PaperOutcome, authority: Authority, history: NoteHistory) -> Claim:
    last = history.sightings[-1]
    return Claim(outcome, authority, history.last_seen or last.written_at or 0, last.source.name)


def _parse_or_notice(context: Context, sighting: Sighting, spelling: str) -> PaperOutcome | None:
    outcome = parse_outcome(spelling)
    if outcome is None:
        context.notice("unknown decision", sighting.paper, spelling[:100])
    return outcome


def _submission_state(context: Context, sighting: Sighting, note: Note) -> PaperOutcome:
    label = note.string("decision", "venue") or ""
    # Some venues say "Submitted to ..." from the start; it means reject only after decisions.
    early = context.date(sighting).phase not in (Phase.DECISION, Phase.UNKNOWN)
    state = note.submission_outcome() or _parse_or_notice(context, sighting, label)
    if not state or (early and state.decision == Decision.REJECT and "ubmitted" in label):
        return PaperOutcome()
    return state
