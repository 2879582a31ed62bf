"""Deriving a venue's tables from its sightings (observed item versions), in any import order."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import astuple, dataclass, field
from itertools import groupby

import pyarrow as pa

from peerscope.core.settings import Settings
from peerscope.corpus.derive import ledger, outcomes, withheld
from peerscope.corpus.derive.context import Context, Visibility
from peerscope.corpus.derive.forum import Forum
from peerscope.corpus.derive.ledger import Contribution
from peerscope.corpus.derive.papers import file_rows, merge_versions, paper_versions
from peerscope.corpus.derive.ratings import KnownReview, check_scale, rating_rows
from peerscope.corpus.derive.review_tables import review_rating_table, thread_table
from peerscope.corpus.derive.withheld import HiddenNotes, HiddenReasons
from peerscope.corpus.facts import ResolvedFacts, venue_facts
from peerscope.corpus.notes import NoteKind, public_content, whole_number
from peerscope.corpus.phases import Calendar
from peerscope.corpus.record.entries import Kind, Sighting
from peerscope.corpus.record.snapshot import Snapshot
from peerscope.corpus.schemas import FROM_RECORD, Row
from peerscope.corpus.titles import is_title_key, title_key

Tables = dict[str, pa.Table]
VERSION = 13
"""Increment this number when a code change gives different tables from the same raw data."""
BY_PAPER = {ledger.NAME: ledger.SCHEMA, withheld.NAME: withheld.SCHEMA} | {
    name: schema
    for name, schema in FROM_RECORD.items()
    if "paper_id" in schema.names and name not in ("threads", "review_ratings")
}
"""The tables in which a paper's rows follow from that paper alone."""


@dataclass
class _Paper:
    """A `_Paper` collects one paper's data until title-only rows have been matched to it."""

    sightings: defaultdict[Kind, list[Sighting]] = field(default_factory=lambda: defaultdict(list))
    """The paper's sightings by kind. Of the notes, only the submission's are kept."""
    claims: list[outcomes.Claim] = field(default_factory=list)
    reviews: list[KnownReview] = field(default_factory=list)
    number: int | None = None
    visibility: Visibility = Visibility.PUBLIC
    is_hidden: bool = False
    """A hidden paper gives no rows. It is kept so that rows that match its title stay hidden."""

    def titles(self) -> set[str]:
        return known_titles([*self.sightings[Kind.NOTE], *self.sightings[Kind.ROW]])


def known_titles(sightings: list[Sighting]) -> set[str]:
    """Return every title under which a paper's submission note or a table has shown it."""
    direct = (s for s in sightings if s.item == s.paper)
    contents = ((public_content(s.payload) if s.kind == Kind.NOTE else s.payload) for s in direct)
    return {fields["title"] for fields in contents if isinstance(fields.get("title"), str)}


def derive_venue(
    snapshot: Snapshot, venue: str, settings: Settings, previous: Tables, hide: HiddenReasons
) -> Tables:
    """Return a venue's tables. `previous`, its last result or empty, only makes it faster."""
    resolved = venue_facts(snapshot, venue, settings)
    facts, accepted_list = resolved.facts, resolved.accepted_list
    sweep = snapshot.last_sweep(venue)
    context = Context(venue, Calendar(facts), facts.form, facts.scale, sweep, accepted_list)
    rules = [VERSION, facts.model_dump_json(), accepted_list]
    plan = ledger.plan_update(snapshot, context, rules, previous.get(ledger.NAME))
    tables = _paper_tables(context, snapshot.sightings(venue, papers=plan.stale), plan, hide)
    if plan.kept:
        for name, new in tables.items():
            tables[name] = ledger.splice_rows(previous[name], plan.kept, new)
    tables["threads"] = thread_table(tables["reviews"], tables["ratings"], tables["comments"])
    tables |= _venue_tables(context, resolved, Contribution.from_ledger(tables[ledger.NAME]))
    return tables | {"review_ratings": review_rating_table(tables)}


def _paper_tables(
    context: Context, sightings: Iterable[Sighting], plan: ledger.UpdatePlan, hide: HiddenReasons
) -> Tables:
    rows: dict[str, list[Row]] = {name: [] for name in BY_PAPER}
    papers: dict[str, _Paper] = {}
    contributions: dict[str, Contribution] = {}
    for paper_id, group in groupby(sightings, key=lambda s: s.paper):
        forum = Forum(context, seen := list(group))
        hidden = HiddenNotes(context, forum, seen)
        rows[withheld.NAME] += hidden.rows()
        if not (visible := hidden.visible_sightings(hide) if hide else seen):
            papers[paper_id] = _read_paper(context, forum, seen, defaultdict(list))
            papers[paper_id].is_hidden, contributions[paper_id] = True, Contribution()
            context.take_notices()
            continue
        forum = forum if len(visible) == len(seen) else Forum(context, visible)
        papers[paper_id] = _read_paper(context, forum, visible, rows)
        lists = [s for s in visible if s.kind == Kind.SCORES]
        contributions[paper_id] = Contribution(
            {sighting.source for sighting in visible},
            context.take_notices(),
            [(s.source.name, s.seen_at, s.payload["ratings"]) for s in lists],
        )
    _join_by_title(context, papers)
    venue_notices = context.take_notices()
    for paper_id in sorted(key for key, paper in papers.items() if not paper.is_hidden):
        _finish_paper(context, paper_id, papers[paper_id], rows)
        contributions[paper_id].notices |= context.take_notices()
    context.notices = venue_notices
    rows[ledger.NAME] = [plan.header]
    rows[ledger.NAME] += (c.to_row(p, plan.stale[p]) for p, c in contributions.items())
    return {name: pa.Table.from_pylist(rows[name], schema) for name, schema in BY_PAPER.items()}


def _venue_tables(context: Context, resolved: ResolvedFacts, total: Contribution) -> Tables:
    venue, facts = context.venue, resolved.facts
    for name, value in resolved.conflicts.items():
        context.notice("venue facts conflict", name, f"took {value}")
    check_scale(context, total.score_lists)
    scale = ", ".join(f"{value:g}" for value in facts.scale) or None
    rows: dict[str, list[Row]] = {
        "venues": [{**facts.model_dump(), "venue": venue, "scale": scale}],
        "sources": [
            {"venue": venue, "source": name, "origin": origin or None, "licence": licence or None}
            for name, origin, licence in sorted(map(astuple, total.sources))
        ],
        "notices": [
            {"venue": venue, "kind": kind, "item": item, "detail": detail or None}
            for kind, item, detail in sorted(context.notices | total.notices)
        ],
    }
    return {name: pa.Table.from_pylist(rows[name], FROM_RECORD[name]) for name in rows}


def _read_paper(
    context: Context, forum: Forum, sightings: list[Sighting], rows: dict[str, list[Row]]
) -> _Paper:
    paper = _Paper()
    for sighting in sightings:
        if sighting.kind not in (Kind.NOTE, Kind.REVISION):
            paper.sightings[sighting.kind].append(sighting)
    paper.claims += outcomes.forum_claims(context, forum)
    for history in forum.notes.values():
        if history.kind == NoteKind.SUBMISSION:
            paper.sightings[Kind.NOTE] = history.sightings
            paper.number = whole_number(history.fullest.raw.get("number"))
            paper.visibility = context.visibility(history.sightings)
            continue
        is_review = history.kind == NoteKind.REVIEW
        versions = (forum.review_rows if is_review else forum.comment_rows)(history)
        table = "reviews" if is_review else "comments"
        rows[table].append(versions[-1])
        rows[f"earlier_{table}"] += versions[:-1]
        if is_review:
            paper.reviews.append(KnownReview(versions, history.last_seen))
    return paper


def _join_by_title(context: Context, papers: dict[str, _Paper]) -> None:
    """Give rows without an id to the one paper that has, or ever had, their title.

    A row that matches none becomes a paper of its own if it brings an abstract or a file, or
    if the venue has no ids at all. Otherwise it is skipped until its paper is imported.
    """
    ids_by_key: dict[str, set[str]] = {}
    keys = [key for key in papers if is_title_key(key)]
    has_ids = len(keys) < len(papers)
    for paper_id in papers.keys() - keys if keys else ():
        for title in papers[paper_id].titles():
            ids_by_key.setdefault(title_key(title), set()).add(paper_id)
    for key in keys:
        matches, titled = sorted(ids_by_key.get(key, ())), papers[key]
        has_text = any(
            "waits_for_paper" not in file.payload for file in titled.sightings[Kind.FILE]
        ) or any("abstract" in row.payload for row in titled.sightings[Kind.ROW])
        if not matches and (has_text or not has_ids):
            continue
        del papers[key]
        if titled.is_hidden:
            continue
        if len(matches) == 1:
            for kind, sightings in titled.sightings.items():
                papers[matches[0]].sightings[kind] += sightings
        else:
            kind_of_notice = "title of several papers" if matches else "title of no paper"
            context.notice(kind_of_notice, min(titled.titles(), default=key), ", ".join(matches))


def _finish_paper(
    context: Context, paper_id: str, paper: _Paper, rows: dict[str, list[Row]]
) -> None:
    by_kind = paper.sightings
    versions = paper_versions(context, paper_id, by_kind[Kind.NOTE] + by_kind[Kind.ROW])
    claims = list(paper.claims)
    for row in by_kind[Kind.ROW]:
        claims += outcomes.row_claims(context, row)
    if by_kind[Kind.NOTE] or by_kind[Kind.ROW] or paper.reviews:  # A lone file may be anything.
        claims = outcomes.add_absence_claim(context, paper_id, claims)
    rows["paper_versions"] += versions
    rows["papers"].append(
        {"venue": context.venue, "paper_id": paper_id, "number": paper.number}
        | merge_versions(versions)
        | outcomes.resolve_claims(context, paper_id, claims)
        | {"visibility": paper.visibility}
    )
    rows["ratings"] += rating_rows(context, paper_id, paper.reviews, by_kind[Kind.SCORES])
    rows["files"] += file_rows(context, paper_id, by_kind[Kind.FILE], by_kind[Kind.NOTE])
