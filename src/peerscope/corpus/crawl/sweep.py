"""A sweep: one pass that lists a venue's submissions and replies, stored in one transaction."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Thread

from peerscope.core import progress
from peerscope.corpus.crawl.replies import CrawlStoppedError, RefusedError, public_part
from peerscope.corpus.crawl.session import SOURCE, Session
from peerscope.corpus.crawl.site import Site, no_submissions_error
from peerscope.corpus.crawl.survey import Survey
from peerscope.corpus.families import describe_venue
from peerscope.corpus.importers.openreview import extract_version
from peerscope.corpus.record.batch import Batch
from peerscope.corpus.record.entries import Kind, Payload, Sighting
from peerscope.corpus.venues import journals

Page = tuple[list[Payload], int]
"""A page holds submissions with `details.replies`, and the time at which they were served."""


@dataclass
class SweepResult:
    """A `SweepResult` holds the survey and the counts of one sweep."""

    site: Site
    survey: Survey
    complete: bool
    notes: int = 0
    new_notes: int = 0
    private: int = 0
    """The number of private notes that the account was shown. They are not stored."""
    vanished: int = 0
    listed: set[str] = field(default_factory=set)


def sweep(session: Session, site: Site, limit: int | None) -> SweepResult:
    """List and store a venue's forums. If `limit` cuts it short, nothing is marked as vanished."""
    swept = SweepResult(site, _new_survey(session, site), complete=True)
    with session.record.snapshot() as snapshot:
        last = snapshot.last_sweep(site.venue)
    total = min(sum(site.counts.values()), limit or float("inf"))
    with (
        session.record.batch(f"crawl of {site.venue}") as batch,
        progress.bar(f"Listing {site.venue}", int(total)) as advance,
    ):
        pages = _iter_pages(session, site, limit)
        for submissions, seen_at in pages if limit else _prefetch(pages):
            session.check_disk()
            room = limit - len(swept.survey.papers) if limit else len(submissions)
            _store(batch, swept, (submissions[:room], seen_at))
            advance(len(submissions[:room]))
            if limit and len(swept.survey.papers) >= limit:
                swept.complete = False
                break
        if swept.complete and last:
            # Paging through a changing list can skip a paper, so request each missing one by id.
            for paper in sorted(last.papers - swept.listed):
                _store(batch, swept, _fetch_forum(session, site, paper))
        if not swept.survey.papers:
            raise no_submissions_error(site.group, site.api)
        facts: Payload = {"form": site.form.model_dump(mode="json", exclude_defaults=True)}
        if swept.complete:
            batch.mark_sweep(site.venue, site.found_at)
            facts |= _observed_dates(swept)
            swept.vanished = len(last.notes - swept.listed) if last else 0
        swept.new_notes = batch.new[Kind.NOTE]
        batch.add(Sighting(Kind.VENUE, facts, SOURCE, site.venue, paper="", item=""))
    return swept


def _new_survey(session: Session, site: Site) -> Survey:
    """Return an empty survey that reads notes by the field names of the site and the settings."""
    site_names = {"form": site.form.model_dump(exclude_defaults=True)}
    return Survey(describe_venue(site.venue, session.workspace.settings, [site_names]).form)


def survey_first_page(session: Session, site: Site) -> Survey:
    """Survey the first page of submissions, storing nothing. Random ids make it a fair sample."""
    survey = _new_survey(session, site)
    submissions, _ = next(_iter_pages(session, site, None), ([], 0))
    for raw in submissions:
        if public := _public_forum(raw)[0]:
            survey.add_forum(public)
    return survey


def _observed_dates(swept: SweepResult) -> Payload:
    """Return the phase dates that the sweep saw. A journal's papers share no such dates."""
    if swept.site.venue in journals():
        return {}
    release = swept.survey.release()
    return {"observed": swept.survey.observed} | ({"release": list(release)} if release else {})


def _iter_pages(session: Session, site: Site, limit: int | None) -> Iterator[Page]:
    """Yield pages by the cursor `after`: an offset skips or repeats notes if the list changes."""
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


def _prefetch(pages: Iterator[Page]) -> Iterator[Page]:
    """Ask for the next page while this one is stored. There is still one request at a time.

    It uses a daemon thread, not an executor, so that Ctrl-C doesn't wait for a quota to reset.
    """

    def start() -> "Future[Page | None]":
        next_page: Future[Page | None] = Future()

        def fetch() -> None:
            try:
                next_page.set_result(next(pages, None))
            except BaseException as error:
                next_page.set_exception(error)

        Thread(target=fetch, daemon=True).start()
        return next_page

    next_page = start()
    while page := next_page.result():
        next_page = start()
        yield page


def _fetch_forum(session: Session, site: Site, paper: str) -> Page:
    params = {"id": paper, "details": "replies"}
    try:
        notes, _, seen_at = session.connection.items(site.api, "/notes", params)
    except RefusedError:
        return [], 0
    return [note for note in notes if note["id"] == paper], seen_at


def _public_forum(submission: Payload) -> tuple[list[Payload], int]:
    """Return the notes of a forum that everyone may read, and the number of the others."""
    replies: Iterable[Payload] | None = (submission.get("details") or {}).get("replies")
    if replies is None:  # Treating this as an empty thread would mark every reply as vanished.
        raise CrawlStoppedError(f"OpenReview sent {submission['id']} without its thread.")
    shown = [submission, *replies]
    public = list(filter(None, map(public_part, shown))) if public_part(submission) else []
    return public, len(shown) - len(public)


def _store(batch: Batch, swept: SweepResult, page: Page) -> None:
    submissions, seen_at = page
    for raw in submissions:
        public, private = _public_forum(raw)
        swept.private += private
        stored = []
        for note in public:
            content, written_at = extract_version(note)
            where = (SOURCE, swept.site.venue, raw["id"], note["id"])
            if batch.add(Sighting(Kind.NOTE, content, *where, written_at, seen_at), once=True):
                stored.append(note)
        swept.listed.update(note["id"] for note in stored)
        swept.notes = len(swept.listed)
        if stored:
            swept.survey.add_forum(stored)
