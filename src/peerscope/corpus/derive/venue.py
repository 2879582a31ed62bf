"""All of one venue's tables, from its sightings. The order of import plays no part."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, field
from itertools import groupby

import pyarrow as pa

from peerscope.core.settings import Settings
from peerscope.corpus.derive import ledger, withheld
from peerscope.corpus.derive.context import Context, Visibility
from peerscope.corpus.derive.files import file_rows
from peerscope.corpus.derive.forum import Forum
from peerscope.corpus.derive.ledger import Share
from peerscope.corpus.derive.outcomes import (
    Claim,
    claims_of_forum,
    claims_of_row,
    resolve,
    with_absence,
)
from peerscope.corpus.derive.papers import merge_versions, paper_versions
from peerscope.corpus.derive.ratings import KnownReview, check_scale, rating_rows
from peerscope.corpus.derive.review_ratings import review_rating_table
from peerscope.corpus.derive.threads import thread_table
from peerscope.corpus.derive.withheld import Hiding, Withheld
from peerscope.corpus.facts import Resolved, venue_facts
from peerscope.corpus.notes import NoteKind, public_content, whole_number
from peerscope.corpus.phases import Calendar
from peerscope.corpus.record.entries import Kind, Sighting
from peerscope.corpus.record.snapshot import Snapshot
from peerscope.corpus.schemas import FROM_RECORD, Row
from peerscope.corpus.titles import is_title_key, title_key

VERSION = 11
"""Raise it when the same record would give other tables."""
BY_PAPER = {ledger.NAME: ledger.SCHEMA, withheld.NAME: withheld.SCHEMA} | {
    name: schema
    for name, schema in FROM_RECORD.items()
    if "paper_id" in schema.names and name not in ("threads", "review_ratings")
}
"""The tables in which a paper's rows follow from that paper alone."""


@dataclass
class _Paper:
    """What is kept of a paper between reading its notes and joining the rows that lack ids."""

    sightings: defaultdict[Kind, list[Sighting]] = field(default_factory=lambda: defaultdict(list))
    """Of the notes, only the submission's."""
    claims: list[Claim] = field(default_factory=list)
    reviews: list[KnownReview] = field(default_factory=list)
    number: int | None = None
    visibility: Visibility = Visibility.PUBLIC
    is_hidden: bool = False
    """It gives no rows. It is here so that the rows without ids that are its own stay hidden."""

    def titles(self) -> set[str]:
        return titles_in([*self.sightings[Kind.NOTE], *self.sightings[Kind.ROW]])


def titles_in(sightings: list[Sighting]) -> set[str]:
    """Every title under which a paper's submission note or a table has shown it."""
    own = (s for s in sightings if s.item == s.paper)
    found = ((public_content(s.payload) if s.kind == Kind.NOTE else s.payload) for s in own)
    return {fields["title"] for fields in found if isinstance(fields.get("title"), str)}


def derive_venue(
    snapshot: Snapshot,
    venue: str,
    settings: Settings,
    earlier: Mapping[str, pa.Table],
    hiding: Hiding = frozenset(),
) -> dict[str, pa.Table]:
    """`earlier` is what it last returned, or empty. The result is the same, but comes sooner."""
    resolved = venue_facts(snapshot, venue, settings)
    facts = resolved.facts
    sweep = snapshot.last_sweep(venue)
    context = Context(
        venue, Calendar(facts), facts.form, facts.scale, sweep, resolved.accepted_list
    )
    rules = [VERSION, facts.model_dump_json(), resolved.accepted_list]
    work = ledger.work_owed(snapshot, context, rules, earlier.get(ledger.NAME))
    tables = _paper_tables(context, snapshot.sightings(venue, papers=work.marks), work, hiding)
    if kept := work.kept:
        tables = {name: ledger.spliced(earlier[name], kept, own) for name, own in tables.items()}
    tables["threads"] = thread_table(tables["reviews"], tables["ratings"], tables["comments"])
    tables |= _venue_tables(context, resolved, Share.of_all(tables[ledger.NAME]))
    return tables | {"review_ratings": review_rating_table(tables)}


def _paper_tables(
    context: Context, sightings: Iterable[Sighting], work: ledger.Work, hiding: Hiding
) -> dict[str, pa.Table]:
    rows: dict[str, list[Row]] = {name: [] for name in BY_PAPER}
    papers: dict[str, _Paper] = {}
    shares: dict[str, Share] = {}
    for paper_id, group in groupby(sightings, key=lambda s: s.paper):
        forum = Forum(context, own := list(group))
        closed = Withheld(context, forum, own)
        rows[withheld.NAME] += closed.rows()
        if not (shown := closed.shown(hiding) if hiding else own):
            papers[paper_id] = _read_paper(context, forum, own, defaultdict(list))
            papers[paper_id].is_hidden, shares[paper_id] = True, Share()
            context.take_notices()
            continue
        forum = forum if len(shown) == len(own) else Forum(context, shown)
        papers[paper_id] = _read_paper(context, forum, shown, rows)
        lists = [s for s in shown if s.kind == Kind.SCORES]
        shares[paper_id] = Share(
            {sighting.source for sighting in shown},
            context.take_notices(),
            [(s.source.name, s.seen_at, s.payload["ratings"]) for s in lists],
        )
    _join_by_title(context, papers)
    of_the_venue = context.take_notices()
    for paper_id in sorted(key for key, paper in papers.items() if not paper.is_hidden):
        _finish_paper(context, paper_id, papers[paper_id], rows)
        shares[paper_id].notices |= context.take_notices()
    context.notices = of_the_venue
    rows[ledger.NAME] = [work.basis, *(own.row(p, work.marks[p]) for p, own in shares.items())]
    return {name: pa.Table.from_pylist(rows[name], schema) for name, schema in BY_PAPER.items()}


def _venue_tables(context: Context, resolved: Resolved, whole: Share) -> dict[str, pa.Table]:
    venue, facts = context.venue, resolved.facts
    for name, taken in resolved.conflicts.items():
        context.notice("venue facts conflict", name, f"took {taken}")
    check_scale(context, whole.score_lists)
    scale = ", ".join(f"{value:g}" for value in facts.scale) or None
    rows: dict[str, list[Row]] = {
        "venues": [{**facts.model_dump(), "venue": venue, "scale": scale}],
        "sources": [
            {"venue": venue, "source": name, "origin": origin or None, "licence": licence or None}
            for name, origin, licence in sorted(map(astuple, whole.sources))
        ],
        "notices": [
            {"venue": venue, "kind": kind, "item": item, "detail": detail or None}
            for kind, item, detail in sorted(context.notices | whole.notices)
        ],
    }
    return {name: pa.Table.from_pylist(own, FROM_RECORD[name]) for name, own in rows.items()}


def _read_paper(
    context: Context, forum: Forum, sightings: list[Sighting], rows: dict[str, list[Row]]
) -> _Paper:
    paper = _Paper()
    for sighting in sightings:
        if sighting.kind not in (Kind.NOTE, Kind.REVISION):
            paper.sightings[sighting.kind].append(sighting)
    paper.claims += claims_of_forum(context, forum)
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
    if the venue has no ids at all. Otherwise it waits in the record for its paper.
    """
    owners: dict[str, set[str]] = {}
    keys = [key for key in papers if is_title_key(key)]
    has_ids = len(keys) < len(papers)
    for paper_id in papers.keys() - keys if keys else ():
        for title in papers[paper_id].titles():
            owners.setdefault(title_key(title), set()).add(paper_id)
    for key in keys:
        found, loose = sorted(owners.get(key, ())), papers[key]
        has_text = any(
            "waits_for_paper" not in file.payload for file in loose.sightings[Kind.FILE]
        ) or any("abstract" in row.payload for row in loose.sightings[Kind.ROW])
        if not found and (has_text or not has_ids):
            continue
        del papers[key]
        if loose.is_hidden:
            continue
        if len(found) == 1:
            for kind, sightings in loose.sightings.items():
                papers[found[0]].sightings[kind] += sightings
        else:
            kind_of_notice = "title of several papers" if found else "title of no paper"
            context.notice(kind_of_notice, min(loose.titles(), default=key), ", ".join(found))


def _finish_paper(
    context: Context, paper_id: str, paper: _Paper, rows: dict[str, list[Row]]
) -> None:
    by_kind = paper.sightings
    versions = paper_versions(context, paper_id, by_kind[Kind.NOTE] + by_kind[Kind.ROW])
    claims = paper.claims + [c for row in by_kind[Kind.ROW] for c in claims_of_row(context, row)]
    if by_kind[Kind.NOTE] or by_kind[Kind.ROW] or paper.reviews:  # A lone file may be anything.
        claims = with_absence(context, paper_id, claims)
    rows["paper_versions"] += versions
    rows["papers"].append(
        {"venue": context.venue, "paper_id": paper_id, "number": paper.number}
        | merge_versions(versions)
        | resolve(context, paper_id, claims)
        | {"visibility": paper.visibility}
    )
    rows["ratings"] += rating_rows(context, paper_id, paper.reviews, by_kind[Kind.SCORES])
    rows["files"] += file_rows(context, paper_id, by_kind[Kind.FILE], by_kind[Kind.NOTE])
