"""`peerscope.toml`: the settings of a workspace."""

import datetime as dt
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from peerscope.core.config import Config
from peerscope.core.extraction_settings import ExtractionSettings
from peerscope.core.study_names import STUDY_NAMES, StudyName


def _in_utc(moment: dt.datetime) -> dt.datetime:
    return moment.astimezone(dt.UTC) if moment.tzinfo else moment.replace(tzinfo=dt.UTC)


def _parse_moment(value: Any, time_of_day: dt.time) -> dt.datetime:
    if isinstance(value, str):
        text = value.strip()
        try:
            value = (dt.date if len(text) <= 10 else dt.datetime).fromisoformat(text)
        except ValueError:
            value = text
    if isinstance(value, dt.datetime):
        return value
    if isinstance(value, dt.date):
        return dt.datetime.combine(value, time_of_day)
    raise ValueError(f"'{value}' is not a date like 2024-11-12 or 2024-11-12T08:30:00Z")


StartsAt = Annotated[
    dt.datetime, BeforeValidator(lambda v: _parse_moment(v, dt.time.min)), AfterValidator(_in_utc)
]
"""A moment in UTC. A bare date stands for the start of that day."""

SeenBy = Annotated[
    dt.datetime,
    BeforeValidator(lambda v: _parse_moment(v, dt.time(23, 59, 59))),
    AfterValidator(_in_utc),
]
"""A moment in UTC. A bare date stands for its last second: no earlier time is certain."""


class VenueFacts(Config):
    """When a venue's phases start, and the ratings that its reviewers can give."""

    review: StartsAt | None = None
    discussion: StartsAt | None = None
    decision: StartsAt | None = None
    scale: tuple[float, ...] = ()
    synthetic: bool = False
    double_blind: bool = False
    """Only then do named authors make a file late."""
    scores_frozen: bool = False
    """Reviewers could not change their ratings, so these say nothing about rebuttals."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        dates = [date for date in (self.review, self.discussion, self.decision) if date]
        if dates != sorted(dates):
            raise ValueError("the dates must be in the order review, discussion, decision")
        return self


class CrawlSettings(Config):
    page_size: int = Field(default=200, ge=1, le=1000)
    """Submissions in one reply, each with its whole thread."""
    timeout_seconds: float = Field(default=120, gt=0)
    retries: int = Field(default=6, ge=0)
    backoff_seconds: float = Field(default=2, gt=0)
    """The pause after a first failure. It doubles with each further one."""
    max_wait_minutes: float = Field(default=90, ge=0)
    """A longer wait for a quota stops the crawl instead."""
    min_free_gb: float = Field(default=5, ge=0)


class CycleSettings(Config):
    series: str = "ICLR.cc/{year}/Conference"
    tick_minutes: float = Field(default=60, gt=0, le=180)
    """How often the calendar is consulted."""
    pdfs: bool = True
    downloads_per_tick: int = Field(default=30, ge=1)
    """So that days of downloading never hold a snapshot up."""
    discussion_days: float = Field(default=21, ge=0, le=365)
    settle_days: float = Field(default=3, ge=0, le=365)
    """For how long decisions must stand before retraining."""
    retrain: tuple[StudyName, ...] = STUDY_NAMES
    recipes: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _has_a_year(self) -> Self:
        if "{year}" not in self.series:
            raise ValueError("series needs {year} in it, like ICLR.cc/{year}/Conference")
        return self

    def group(self, year: int) -> str:
        return self.series.replace("{year}", str(year))


class Settings(Config):
    mlflow_tracking_uri: str | None = None
    prefect_api_url: str | None = None
    domains: Path | None = None
    """A table of domains and title keywords, relative to the workspace."""
    lock_wait_seconds: float = Field(default=600, ge=0)
    crawl: CrawlSettings = CrawlSettings()
    cycle: CycleSettings = CycleSettings()
    extraction: ExtractionSettings = ExtractionSettings()
    venues: dict[str, VenueFacts] = Field(default_factory=dict)
