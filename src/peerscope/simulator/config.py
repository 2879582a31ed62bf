"""The knobs of the simulated conference, and its calendar."""

import datetime as dt
from enum import StrEnum

from pydantic import Field

from peerscope.core.config import Config
from peerscope.core.venue_facts import VenueFacts
from peerscope.simulator.forms import form_of

FIRST_YEAR_ON_V2 = 2023


class Leak(StrEnum):
    """Ways in which a later version gives the outcome away. First versions never do."""

    PUBLISHED_HEADER = "published_header"
    AUTHOR_NAMES = "author_names"
    LONGER_CAMERA_READY = "longer_camera_ready"
    CODE_LINK = "code_link"
    REVIEW_UPDATES = "review_updates"


class Effects(Config):
    """The true effects. Those of a rebuttal add to the probability that a rating rises."""

    quality_in_paper: float = Field(default=0.55, ge=0, le=1)
    """The correlation of a paper's quality with its length, figures, tables and citations."""
    answering: float = Field(default=0.10, ge=0, le=0.25)
    new_results: float = Field(default=0.12, ge=0, le=0.25)
    long_reply: float = Field(default=0.0, ge=0, le=0.25)
    """Good papers write longer replies, so length goes with rises even where this is 0."""


class DemoConfig(Config):
    seed: int = 0
    years: tuple[int, ...] = (2021, 2022, 2023, 2024)
    papers_per_year: int = Field(default=120, ge=1)
    effects: Effects = Effects()
    leaks: tuple[Leak, ...] = tuple(Leak)


class Cycle:
    """One year's review form and its dates, in UTC."""

    def __init__(self, year: int) -> None:
        self.year = year
        self.venue = f"demo{year}"
        self.group = f"Demo.example/{year}/Conference"
        self.api = 2 if year >= FIRST_YEAR_ON_V2 else 1
        self.form = form_of(year)
        self.deadline = dt.datetime(year - 1, 10, 1, tzinfo=dt.UTC)
        self.reviews = self._day(40)
        self.discussion = self._day(42)
        self.discussion_ends = self._day(56)
        self.decisions = self._day(110)
        self.camera_ready = self._day(150)

    def facts(self) -> VenueFacts:
        return VenueFacts(
            review=self.reviews,
            discussion=self.discussion,
            decision=self.decisions,
            scale=self.form.scale,
            accept_from=self.form.accept_from,
            synthetic=True,
        )

    def snapshot_times(self) -> tuple[dt.datetime, ...]:
        """One moment in each phase, by which all of that phase has happened."""
        return (self._day(2), self._day(41), self._day(60), self._day(160))

    def _day(self, day: int) -> dt.datetime:
        return self.deadline + dt.timedelta(days=day)
