"""Finding the PDFs that the record (the raw data store) lacks, and downloading them on a budget."""

import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

from peerscope.core import progress
from peerscope.core.cache import StageCache
from peerscope.core.chunks import chunks
from peerscope.core.errors import Problem
from peerscope.corpus.crawl import replies
from peerscope.corpus.crawl.session import SOURCE, Session
from peerscope.corpus.crawl.spool import Download, PendingPdf
from peerscope.corpus.crawl.survey import Urgency
from peerscope.corpus.crawl.sweep import SweepResult
from peerscope.corpus.notes import pdf_field
from peerscope.corpus.phases import Calendar, Phase
from peerscope.corpus.record.entries import Kind, Payload, Sighting
from peerscope.documents.formats import Format

FILES_PER_ZIP = 50
_CRAWLS_TO_TRY = 3
_RETRY_AFTER_MS = 7 * 24 * 3600 * 1000
_MAX_FAILURES_IN_A_ROW = 3
_MAX_ZIP_FAILURES = 8
"""After this many failed zips in a row, PDFs are fetched singly. A bad PDF fails at most 5 zips."""


class Downloader:
    """A `Downloader` fetches PDFs into the record, in at most `budget` requests over all venues."""

    def __init__(self, session: Session, budget: int | None) -> None:
        self.stored: Counter[str] = Counter()
        """The number of new files stored for each venue."""
        self._session = session
        self._budget = budget
        self._folder = session.workspace.incoming
        self._zip_failures = 0
        self._failures = 0

    def resume(self) -> None:
        """Add to the record what an interrupted crawl had downloaded."""
        downloads = sorted(Download.find_leftovers(self._folder), key=lambda d: d.files[0].venue)
        for _, group in groupby(downloads, lambda d: d.files[0].venue):
            self._store(list(group))

    def fetch(self, files: list[PendingPdf], label: str, now: int) -> None:
        """Download the files in zip-sized groups, and store each group in one transaction."""
        groups = list(_zip_groups(files)) if self._budget != 0 else []
        for group in progress.in_batches(label, groups):
            downloads: list[Download] = []
            try:
                self._fetch_group(group, downloads, now)
            except replies.CrawlStoppedError:
                with suppress(replies.CrawlStoppedError):  # On failure, the next crawl stores them.
                    self._store(downloads)
                raise
            self._store(downloads)

    def _fetch_group(self, group: list[PendingPdf], downloads: list[Download], now: int) -> None:
        first = group[0]
        use_zip = first.api == 2 and not first.revision and not first.failed_before
        arrived = self._fetch_zips(group, downloads) if use_zip else set()
        for file in group:
            if file not in arrived:
                self._fetch_single(file, downloads, now)

    def _fetch_zips(self, files: list[PendingPdf], downloads: list[Download]) -> set[PendingPdf]:
        """Download the files as a zip, and return those that arrived.

        One unreadable paper may spoil a zip. Bisecting finds it in far fewer than 50 requests.
        """
        if len(files) < 2 or self._zip_failures >= _MAX_ZIP_FAILURES:
            return set()
        try:
            arrived = self._download(files, downloads)
        except replies.UnavailableError:
            self._zip_failures += 1
            return set()
        except replies.RefusedError:
            self._zip_failures += 1
            halves = files[: len(files) // 2], files[len(files) // 2 :]
            return {file for half in halves for file in self._fetch_zips(half, downloads)}
        # A zip whose members can't be matched to papers is a wasted download.
        self._zip_failures = 0 if arrived else self._zip_failures + _MAX_ZIP_FAILURES // 2
        return arrived

    def _fetch_single(self, file: PendingPdf, downloads: list[Download], now: int) -> None:
        if self._budget == 0:
            return
        try:
            if self._download([file], downloads):
                self._failures = 0
            else:
                self._give_up(file, now, "what came is not a whole PDF")
        except replies.RefusedError as error:
            self._give_up(file, now, f"OpenReview refused it ({error})", refused=True)
        except replies.UnavailableError as error:
            self._give_up(file, now, str(error))
            self._failures += not file.failed_before
            if self._failures == _MAX_FAILURES_IN_A_ROW:
                raise

    def _download(self, files: list[PendingPdf], downloads: list[Download]) -> set[PendingPdf]:
        """Return the files that arrived whole. A damaged reply is retried once."""
        for _ in range(2):
            if self._budget == 0:
                break
            self._session.check_disk()
            self._budget = self._budget and self._budget - 1
            downloads.append(download := Download.new(self._folder, files))
            request = (files[0].api, *_build_request(files))
            self._session.connection.download(*request, download.path, download.write_manifest)
            arrived = {file for file, _ in download.pdfs()}
            if arrived or zipfile.is_zipfile(download.path):
                return arrived
        return set()

    def _store(self, downloads: list[Download]) -> None:
        """Move the downloaded PDFs from the spool into the record.

        A PDF counts as the listed version only if its submission still names that file. Otherwise
        it is dated by its download time alone, and the newer upload stays pending. If the
        submission is no longer public, the PDF is dropped, since it may never have been public.
        """
        arrived = [file for download in downloads for file, _ in download.pdfs()]
        if arrived:
            venue = arrived[0].venue
            pdf_fields = self._public_pdf_fields([f for f in arrived if not f.revision])
            with self._session.record.batch(f"crawl of {venue}: PDFs") as batch:
                for download in downloads:
                    for file, content in download.pdfs():
                        if pdf_fields.get(file.paper, "not listed") is None:
                            continue
                        payload: Payload = {"format": Format.PDF}
                        if file.revision or pdf_fields.get(file.paper) == file.pdf:
                            payload["pdf"] = file.pdf
                        facts = (SOURCE, venue, file.paper, file.paper, None, download.served_at)
                        batch.add(Sighting(Kind.FILE, payload, *facts), content)
            self.stored[venue] += batch.new[Kind.FILE]
        for download in downloads:
            download.discard()

    def _public_pdf_fields(self, files: list[PendingPdf]) -> dict[str, str | None]:
        """Fetch each paper's current `pdf` field, which is None if the note is not public."""
        fields: dict[str, str | None] = {}

        def fetch_fields(**params: str) -> None:
            with suppress(replies.RefusedError):
                notes, _, _ = self._session.connection.items(files[0].api, "/notes", params)
                for note in notes:
                    fields[note["id"]] = pdf_field(replies.public_part(note) or {})

        for group in chunks(files, FILES_PER_ZIP):
            fetch_fields(ids=",".join(file.paper for file in group))
        for file in files:
            if file.paper not in fields:
                fetch_fields(id=file.paper)
        return fields

    def _give_up(self, file: PendingPdf, now: int, reason: str, *, refused: bool = False) -> None:
        """Remember a failure, so that a bad file neither blocks others nor costs quota daily."""
        failures = _failures(self._session)
        _, crawls = failures.get([file.key]).get(file.key, (0, 0))
        failures.put({file.key: (now, _CRAWLS_TO_TRY if refused else crawls + 1)})
        self._session.problems.append(Problem(f"The PDF of {file.paper} in {file.venue}", reason))


def _zip_groups(files: list[PendingPdf]) -> Iterator[list[PendingPdf]]:
    """Yield zip-sized groups of one venue's files. Earlier failures get their own groups, last."""
    ordered = sorted(files, key=lambda file: file.failed_before)
    for _, run in groupby(ordered, lambda file: (file.venue, file.failed_before)):
        yield from chunks(list(run), FILES_PER_ZIP)


def _build_request(files: list[PendingPdf]) -> tuple[str, dict[str, str]]:
    """Return the path and the parameters of the request that downloads these files."""
    first = files[0]
    if len(files) > 1:
        return "/attachment", {"ids": ",".join(file.paper for file in files), "name": "pdf"}
    if not first.revision:
        return "/pdf", {"id": first.paper}
    if first.api == 1:
        return "/references/pdf", {"id": first.revision}
    return "/notes/edits/attachment", {"id": first.revision, "name": "pdf"}


def _failures(session: Session) -> StageCache:
    """Return the cache of when each file last failed, and in how many crawls."""
    return StageCache(session.workspace, "failed-downloads", 1)


def pending_current_pdfs(
    session: Session, sweeps: list[SweepResult], urgency: Urgency
) -> list[PendingPdf]:
    """Return the missing current PDFs of this urgency in all venues, papers with no file first."""
    new_papers: list[PendingPdf] = []
    new_uploads: list[PendingPdf] = []
    for swept in sweeps:
        site, stored = swept.site, stored_pdfs(session, swept.site.venue)
        files = [
            PendingPdf(site.venue, site.api, paper, listed.pdf, None, listed.number, listed.title)
            for paper, listed in swept.survey.papers.items()
            if listed.urgency == urgency and listed.pdf and listed.pdf not in stored.get(paper, ())
        ]
        for file in _drop_failing(session, swept, files):
            (new_uploads if file.paper in stored else new_papers).append(file)
    return new_papers + new_uploads


def pending_first_pdfs(
    session: Session, swept: SweepResult, calendar: Calendar
) -> list[PendingPdf]:
    """Return the missing PDFs of each paper's last public revision from before the reviews."""
    site, stored = swept.site, stored_pdfs(session, swept.site.venue)
    last: dict[str, PendingPdf] = {}
    with session.record.snapshot() as snapshot:
        revisions = [
            s for s in snapshot.sightings(site.venue, kind=Kind.REVISION) if s.item == s.paper
        ]
    for revision in sorted(revisions, key=lambda s: s.written_at or 0):
        pdf, paper = pdf_field(revision.payload), revision.paper
        early = revision.written_at and calendar.phase_at(revision.written_at) == Phase.SUBMISSION
        if early and pdf and paper in swept.survey.papers:
            last[paper] = PendingPdf(site.venue, site.api, paper, pdf, revision.payload.get("id"))
    missing = [
        file
        for paper, file in sorted(last.items())
        if file.pdf not in (swept.survey.papers[paper].pdf, *stored.get(paper, ()))
    ]
    return _drop_failing(session, swept, missing)


def stored_pdfs(session: Session, venue: str) -> dict[str, set[str]]:
    """Return, for each paper, the `pdf` fields of the files that the record has."""
    stored: dict[str, set[str]] = {}
    with session.record.snapshot() as snapshot:
        for file in snapshot.sightings(venue, kind=Kind.FILE):
            if "pdf" in file.payload:
                stored.setdefault(file.paper, set()).add(file.payload["pdf"])
    return stored


def _drop_failing(
    session: Session, swept: SweepResult, files: list[PendingPdf]
) -> list[PendingPdf]:
    """Skip for a week the files that keep failing, except current PDFs of papers under review."""
    failed, to_request = _failures(session).get(file.key for file in files), []
    for file in files:
        failed_at, crawls = failed.get(file.key, (0, 0))
        urgency = swept.survey.papers[file.paper].urgency
        urgent = urgency == Urgency.UNDER_REVIEW and not file.revision
        if urgent or crawls < _CRAWLS_TO_TRY or swept.site.found_at - failed_at > _RETRY_AFTER_MS:
            to_request.append(replace(file, failed_before=crawls > 0))
    return to_request
