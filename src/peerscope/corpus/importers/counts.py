"""Count the papers, reviews, ratings and decisions in the files of an import."""

from dataclasses import dataclass
from functools import cache, partial

from peerscope.core.settings import Settings
from peerscope.corpus.decisions import PaperOutcome, parse_outcome
from peerscope.corpus.families import describe_venue
from peerscope.corpus.notes import Note, NoteKind
from peerscope.corpus.phases import Calendar, Phase
from peerscope.corpus.record.entries import Kind, Sighting
from peerscope.corpus.scores import parse_scores
from peerscope.corpus.titles import is_title_key, title_key

_Paper = tuple[str, str]
"""A paper is identified by its venue and its id."""


@dataclass(frozen=True)
class ItemCounts:
    """`ItemCounts` holds the numbers that an import reports under `found`."""

    papers: int
    reviews: int
    """This counts the reviews that are notes. A score list adds only ratings."""
    ratings: int
    """This is the number of rated reviews plus the number of entries in score lists."""
    decisions: int
    """This counts the papers that were given a decision."""


class ItemCounter:
    """An `ItemCounter` counts each item once, however often the files repeat it."""

    def __init__(self, settings: Settings) -> None:
        self.facts = cache(partial(describe_venue, settings=settings))
        self._papers: set[_Paper] = set()
        self._decided: set[_Paper] = set()
        self._titles: dict[tuple[str, str], str] = {}
        self._reviews: set[tuple[str, str]] = set()
        self._ratings: dict[tuple[object, ...], int] = {}

    def add(self, sighting: Sighting) -> None:
        venue, paper, payload = sighting.venue, sighting.paper, sighting.payload
        if paper:
            self._papers.add((venue, paper))
        if sighting.kind == Kind.NOTE:
            self._add_note(sighting, Note.from_raw(payload, self.facts(venue).form))
        elif sighting.kind == Kind.ROW:
            self._add_title(sighting, payload.get("title"))
            for spelling in filter(None, map(payload.get, ("decision", "label"))):
                self._add_outcome(sighting, parse_outcome(spelling), spelling)
        elif sighting.kind == Kind.SCORES:
            dates = (sighting.written_at, sighting.seen_at, sighting.stated_phase)
            scores = parse_scores(payload["ratings"])
            key = (venue, sighting.item, paper, *dates, *scores)
            self._ratings[key] = len(scores) - scores.count(None)

    def counts(self) -> ItemCounts:
        """Return the counts. A row without an id is matched to a paper by its title."""
        by_title: dict[_Paper, _Paper] = {}
        if venues := {venue for venue, paper in self._papers if is_title_key(paper)}:
            by_title = {
                (venue, title_key(title)): (venue, paper)
                for (venue, title), paper in self._titles.items()
                if venue in venues
            }
        papers, decided = (
            len({by_title.get(paper, paper) for paper in counted})
            for counted in (self._papers, self._decided)
        )
        return ItemCounts(papers, len(self._reviews), sum(self._ratings.values()), decided)

    def _add_note(self, sighting: Sighting, note: Note) -> None:
        kind = note.kind()
        if kind == NoteKind.REVIEW:
            self._reviews.add(review := (sighting.venue, sighting.item))
            if note.score("rating") is not None:
                self._ratings[review] = 1
        elif kind == NoteKind.DECISION:
            self._add_outcome(sighting, note.decision_outcome(), "")
        elif kind == NoteKind.DESK_REJECTION:
            self._decided.add((sighting.venue, sighting.paper))
        elif kind == NoteKind.SUBMISSION:
            self._add_title(sighting, note.string("title"))
            self._add_outcome(
                sighting, note.submission_outcome(), note.string("decision", "venue") or ""
            )

    def _add_title(self, sighting: Sighting, title: str | None) -> None:
        if title and not is_title_key(sighting.paper):
            self._titles[sighting.venue, title] = sighting.paper

    def _add_outcome(self, sighting: Sighting, outcome: PaperOutcome | None, spelling: str) -> None:
        if not outcome or not outcome.decision:
            return
        if "submitted" in spelling.lower():  # This label means rejected only after decisions.
            calendar = Calendar(self.facts(sighting.venue))
            phase = calendar.date(sighting.written_at, sighting.seen_at, None).phase
            if phase not in (Phase.DECISION, Phase.UNKNOWN):
                return
        self._decided.add((sighting.venue, sighting.paper))
