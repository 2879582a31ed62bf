"""One pass over a venue's submissions with their whole threads, as one batch."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Thread

from peerscope.core import progress
from peerscope.corpus.crawl.public import public_part
from peerscope.corpus.crawl.replies import CrawlStoppedError, RefusedError
from peerscope.corpus.crawl.session import SOURCE, Session
from peerscope.corpus.crawl.site import Site, no_submissions
from peerscope.corpus.crawl.survey import Survey
from peerscope.corpus.families import describe
from peerscope.corpus.importers.openreview import version_of
from peerscope.corpus.record.batch import Batch
from peerscope.corpus.record.entries import Kind, Payload, Sighting
from peerscope.corpus.venues import journals

Page = tuple[list[Payload], int]
"""Submissions with `details.replies`, and when they were served."""


@dataclass
class Swept:
    site: Site
    survey: Survey
    complete: bool
    notes: int = 0
    new_notes: int = 0
    private: int = 0
    """Notes that the account was shown, and that were not stored."""
    vanished: int = 0
    listed: set[str] = field(default_factory=set)


def sweep(session: Session, site: Site, limit: int | None) -> Swept:
    """With a `limit` on papers that cuts it short, it marks nothing as vanished."""
    swept = Swept(site, new_survey(session, site), complete=True)
    with session.record.snapshot() as snapshot:
        last = snapshot.last_sweep(site.venue)
    total = min(sum(site.counts.values()), limit or float("inf"))
    with (
        session.record.batch(f"crawl of {site.venue}") as batch,
        progress.bar(f"Listing {site.venue}", int(total)) as advance,
    ):
        pages = _pages(session, site, limit)
        for submissions, seen_at in pages if limit else _one_ahead(pages):
            session.check_disk()
            room = limit - len(swept.survey.papers) if limit else len(submissions)
            _store(batch, swept, (submissions[:room], seen_at))
            advance(len(submissions[:room]))
            if limit and len(swept.survey.papers) >= limit:
                swept.complete = False
                break
        if swept.complete and last:
            # A list that changes between pages can skip a paper. Ask before calling it gone.
            for paper in sorted(last.papers - swept.listed):
                _store(batch, swept, _forum(session, site, paper))
        if not swept.survey.papers:
            raise no_submissions(site.group, site.api)
        facts: Payload = {"form": site.form.model_dump(mode="json", exclude_defaults=True)}
        if swept.complete:
            batch.mark_sweep(site.venue, site.found_at)
            facts |= _observed_dates(swept)
            swept.vanished = len(last.notes - swept.listed) if last else 0
        swept.new_notes = batch.new[Kind.NOTE]
        batch.add(Sighting(Kind.VENUE, facts, SOURCE, site.venue, paper="", item=""))
    return swept


def new_survey(session: Session, site: Site) -> Survey:
    """Return an empty survey that reads notes by the venue's own names and the described ones."""
    own_names = {"form": site.form.model_dump(exclude_defaults=True)}
    return Survey(describe(site.venue, session.workspace.settings, [own_names]).form)


def sample(session: Session, site: Site) -> Survey:
    """Survey the first page of submissions, and store nothing. Ids are random, so it is fair."""
    survey = new_survey(session, site)
    submissions, _ = next(_pages(session, site, None), ([], 0))
    for raw in submissions:
        if public := _public_forum(raw)[0]:
            survey.add_forum(public)
    return survey


def _observed_dates(swept: Swept) -> Payload:
    """A journal has none: each of its papers has its own calendar."""
    if swept.site.venue in journals():
        return {}
    release = swept.survey.release()
    return {"observed": swept.survey.observed} | ({"release": list(release)} if release else {})


def _pages(session: Session, site: Site, limit: int | None) -> Iterator[Page]:
    """Paged by `after`: an offset would skip or repeat notes when the list changes."""
    size = min(session.workspace.settings.crawl.page_size, limit or 1000)
    for invitation in site.counts:
        cursor: dict[str, str] = {}
        cursors = set()
        while True:
            params = {"invitation": invitation, "details": "replies", "sort": "id", **cursor}
            notes, _, seen_at = session.connection.items(
                site.api, "/notes", {**params, "limit": size}
            )
            if not notes:
                break
            cursor = {"after": notes[-1]["id"]}
            if cursor["after"] in cursors:
                raise CrawlStoppedError("OpenReview keeps sending the same page of notes.")
            cursors.add(cursor["after"])
            yield notes, seen_at


def _one_ahead(pages: Iterator[Page]) -> Iterator[Page]:
    """Ask for the next page while this one is stored. There is still one request at a time.

    The thread is a daemon, which an executor's isn't: Ctrl-C must not wait out a quota.
    """

    def start() -> "Future[Page | None]":
        coming: Future[Page | None] = Future()

        def fetch() -> None:
            try:
                coming.set_result(next(pages, None))
            except BaseException as error:
                coming.set_exception(error)

        Thread(target=fetch, daemon=True).start()
        return coming

    coming = start()
    while page := coming.result():
        coming = start()
        yield page


def _forum(session: Session, site: Site, paper: str) -> Page:
    try:
        notes, _, seen_at = session.connection.items(
            site.api, "/notes", {"id": paper, "details": "replies"}
        )
    except RefusedError:
        return [], 0
    return [note for note in notes if note["id"] == paper], seen_at


def _public_forum(submission: Payload) -> tuple[list[Payload], int]:
    """Return the notes of a forum that everyone may read, and the number of the others."""
    replies: Iterable[Payload] | None = (submission.get("details") or {}).get("replies")
    if replies is None:  # Taken for an empty thread, it would mark every reply as vanished.
        raise CrawlStoppedError(f"OpenReview sent {submission['id']} without its thread.")
    shown = [submission, *replies]
    public = list(filter(None, map(public_part, shown))) if public_part(submission) else []
    return public, len(shown) - len(public)


def _store(batch: Batch, swept: Swept, page: Page) -> None:
    submissions, seen_at = page
    for raw in submissions:
        public, private = _public_forum(raw)
        swept.private += private
        kept = []
        for note in public:
            content, written_at = version_of(note)
            where = (SOURCE, swept.site.venue, raw["id"], note["id"])
            if batch.add(Sighting(Kind.NOTE, content, *where, written_at, seen_at), once=True):
                kept.append(note)
        swept.listed.update(note["id"] for note in kept)
        swept.notes = len(swept.listed)
        if kept:
            swept.survey.add_forum(kept)
