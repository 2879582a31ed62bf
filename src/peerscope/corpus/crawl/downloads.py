"""Fetching PDFs under one budget, and adding each group of them to the record at once."""

import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby

from peerscope.core import progress
from peerscope.core.chunks import chunks
from peerscope.core.errors import Problem
from peerscope.corpus.crawl.public import public_part
from peerscope.corpus.crawl.replies import CrawlStoppedError, RefusedError, UnavailableError
from peerscope.corpus.crawl.session import SOURCE, Session
from peerscope.corpus.crawl.spool import Parcel
from peerscope.corpus.crawl.wanted import Wanted, remember_failure
from peerscope.corpus.notes import pdf_field
from peerscope.corpus.record.entries import Kind, Payload, Sighting
from peerscope.documents.formats import Format

FILES_IN_A_ZIP = 50
_FAILURES_IN_A_ROW = 3
_DOUBTS_ABOUT_ZIPS = 8
"""After this many failed zips in a row, files come singly. One bad paper causes five at most."""


class Downloader:
    def __init__(self, session: Session, budget: int | None) -> None:
        """`budget` is the most download requests to make, over all venues."""
        self.stored: Counter[str] = Counter()
        """Files by venue."""
        self._session = session
        self._budget = budget
        self._folder = session.workspace.incoming
        self._doubts = 0
        self._failures = 0

    def resume(self) -> None:
        """Take in what an interrupted crawl had downloaded."""
        parcels = sorted(Parcel.left_in(self._folder), key=lambda parcel: parcel.files[0].venue)
        for _, of_venue in groupby(parcels, lambda parcel: parcel.files[0].venue):
            self._take_in(list(of_venue))

    def fetch(self, files: Sequence[Wanted], label: str, now: int) -> None:
        for group in progress.in_batches(label, list(_groups(files)) if self._budget != 0 else []):
            parcels: list[Parcel] = []
            try:
                self._fetch_group(group, parcels, now)
            except CrawlStoppedError:
                with suppress(CrawlStoppedError):  # Or else the next crawl takes them in.
                    self._take_in(parcels)
                raise
            self._take_in(parcels)

    def _fetch_group(self, group: Sequence[Wanted], parcels: list[Parcel], now: int) -> None:
        first = group[0]
        zipping = first.api == 2 and not first.revision and not first.failed_before
        arrived = self._fetch_zips(group, parcels) if zipping else set()
        for file in group:
            if file not in arrived:
                self._fetch_single(file, parcels, now)

    def _fetch_zips(self, files: Sequence[Wanted], parcels: list[Parcel]) -> set[Wanted]:
        """One unreadable paper may spoil a zip. Halving finds it for far less than 50 requests."""
        if len(files) < 2 or self._doubts >= _DOUBTS_ABOUT_ZIPS:
            return set()
        try:
            arrived = self._download(files, parcels)
        except UnavailableError:
            self._doubts += 1
            return set()
        except RefusedError:
            self._doubts += 1
            halves = files[: len(files) // 2], files[len(files) // 2 :]
            return {file for half in halves for file in self._fetch_zips(half, parcels)}
        # A zip whose members can't be told apart is downloaded for nothing.
        self._doubts = 0 if arrived else self._doubts + _DOUBTS_ABOUT_ZIPS // 2
        return arrived

    def _fetch_single(self, file: Wanted, parcels: list[Parcel], now: int) -> None:
        if self._budget == 0:
            return
        try:
            if self._download([file], parcels):
                self._failures = 0
            else:
                self._give_up(file, now, "what came is not a whole PDF")
        except RefusedError as error:
            self._give_up(file, now, f"OpenReview refused it ({error})", refused=True)
        except UnavailableError as error:
            self._give_up(file, now, str(error))
            self._failures += not file.failed_before
            if self._failures == _FAILURES_IN_A_ROW:
                raise

    def _download(self, files: Sequence[Wanted], parcels: list[Parcel]) -> set[Wanted]:
        """Returns the files that arrived whole. What comes damaged is asked for once more."""
        for _ in range(2):
            if self._budget == 0:
                break
            self._session.check_disk()
            self._budget = self._budget and self._budget - 1
            parcels.append(parcel := Parcel.new(self._folder, files))
            connection = self._session.connection
            connection.download(files[0].api, *_request(files), parcel.path, parcel.label)
            if (arrived := {file for file, _ in parcel.pdfs()}) or zipfile.is_zipfile(parcel.path):
                return arrived
        return set()

    def _take_in(self, parcels: list[Parcel]) -> None:
        """A PDF counts as the version that was listed only if the note still names that file.

        Otherwise it is kept, dated by its download alone, and the new file is still owed. If the
        note is no longer public, the file may never have been, and is not kept.
        """
        arrived = [file for parcel in parcels for file, _ in parcel.pdfs()]
        if arrived:
            venue, now = (
                arrived[0].venue,
                self._public_pdf_fields([f for f in arrived if not f.revision]),
            )
            with self._session.record.batch(f"crawl of {venue}: PDFs") as batch:
                for parcel in parcels:
                    for file, content in parcel.pdfs():
                        if now.get(file.paper, "not listed") is None:
                            continue
                        payload: Payload = {"format": Format.PDF}
                        if file.revision or now.get(file.paper) == file.pdf:
                            payload["pdf"] = file.pdf
                        where = (SOURCE, venue, file.paper, file.paper)
                        batch.add(
                            Sighting(Kind.FILE, payload, *where, None, parcel.served_at), content
                        )
            self.stored[venue] += batch.new[Kind.FILE]
        for parcel in parcels:
            parcel.discard()

    def _public_pdf_fields(self, files: Sequence[Wanted]) -> dict[str, str | None]:
        fields: dict[str, str | None] = {}

        def ask(**params: str) -> None:
            with suppress(RefusedError):
                notes, _, _ = self._session.connection.items(files[0].api, "/notes", params)
                fields.update((note["id"], pdf_field(public_part(note) or {})) for note in notes)

        for group in chunks(files, FILES_IN_A_ZIP):
            ask(ids=",".join(file.paper for file in group))
        for file in files:
            if file.paper not in fields:
                ask(id=file.paper)
        return fields

    def _give_up(self, file: Wanted, now: int, why: str, *, refused: bool = False) -> None:
        remember_failure(self._session, file, now, refused=refused)
        self._session.problems.append(Problem(f"The PDF of {file.paper} in {file.venue}", why))


def _groups(files: Sequence[Wanted]) -> Iterator[list[Wanted]]:
    """Files that have failed before come last, and apart."""
    ordered = sorted(files, key=lambda file: file.failed_before)
    for _, run in groupby(ordered, lambda file: (file.venue, file.failed_before)):
        yield from chunks(list(run), FILES_IN_A_ZIP)


def _request(files: Sequence[Wanted]) -> tuple[str, dict[str, str]]:
    first = files[0]
    if len(files) > 1:
        return "/attachment", {"ids": ",".join(file.paper for file in files), "name": "pdf"}
    if not first.revision:
        return "/pdf", {"id": first.paper}
    if first.api == 1:
        return "/references/pdf", {"id": first.revision}
    return "/notes/edits/attachment", {"id": first.revision, "name": "pdf"}
