"""The journal of the last crawls and jobs. If it is lost, work is repeated but no data is lost."""

import datetime as dt
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from peerscope.core import atomic, clock
from peerscope.core.workspace import Workspace

Entry = TypeVar("Entry", bound=BaseModel)
State = Literal["owed", "running", "done", "skipped", "failed"]
UNFINISHED = "It did not finish."


class VenueEntry(BaseModel):
    """A `VenueEntry` holds the outcome of a venue's last crawl."""

    looked_at: dt.datetime | None = None
    """The last time that a crawl found the venue not public yet."""
    error: str | None = None
    """Why the last crawl failed."""
    pdfs_owed: int | None = None
    """The number of PDFs still to download."""
    new_pdfs: int = 0
    papers: int = 0
    decisions: str | None = None
    """A fingerprint of the decisions, once most papers have one."""
    decisions_since: dt.datetime | None = None
    """The time of the first complete crawl that showed the current `decisions`."""


class JobEntry(BaseModel):
    """A `JobEntry` holds a job's state, the time of that state, and how often it was killed."""

    state: State
    at: dt.datetime
    note: str = ""
    """The reason that the job failed or was skipped."""
    kills: int = 0

    @property
    def is_over(self) -> bool:
        """Return whether the job needs no run now. A failed job is tried again after a day."""
        failed_recently = self.state == "failed" and clock.now() < self.at + dt.timedelta(days=1)
        return failed_recently or self.state in ("done", "skipped")


class Journal:
    """A `Journal` keeps one JSON file for each venue and each job in the workspace."""

    def __init__(self, workspace: Workspace) -> None:
        self._venues, self._jobs = workspace.cycle / "venues", workspace.cycle / "jobs"

    def venues(self) -> list[str]:
        return sorted(path.stem for path in self._venues.glob("*.json"))

    def venue(self, name: str) -> VenueEntry:
        return _read(self._venues / f"{name}.json", VenueEntry) or VenueEntry()

    def update_venue(self, name: str, **changes: Any) -> None:
        _write(self._venues / f"{name}.json", self.venue(name).model_copy(update=changes))

    def job(self, key: str) -> JobEntry | None:
        return _read(self._jobs / f"{key}.json", JobEntry)

    def update_job(self, key: str, state: State, note: str = "", *, killed: bool = False) -> None:
        kills = (before.kills if (before := self.job(key)) else 0) + killed
        entry = JobEntry(state=state, at=clock.now(), note=note, kills=kills)
        _write(self._jobs / f"{key}.json", entry)


def _read(path: Path, kind: type[Entry]) -> Entry | None:
    try:
        return kind.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def _write(path: Path, entry: BaseModel) -> None:
    atomic.write_bytes(path, entry.model_dump_json().encode(), durable=True)
