"""The simulator's front: what OpenReview would show on any day, and the truth behind it."""

import datetime as dt

from peerscope.corpus.phases import milliseconds
from peerscope.simulator import manuscript
from peerscope.simulator.config import Cycle, DemoConfig
from peerscope.simulator.timeline import RawNote, Timeline, camera_ready_leaks
from peerscope.simulator.truth import PaperTruth, simulate_paper
from peerscope.simulator.typeset import typeset


class Conference:
    def __init__(self, config: DemoConfig | None = None) -> None:
        self.config = config or DemoConfig()
        self._leaks = frozenset(self.config.leaks)

    def papers(self, year: int) -> list[PaperTruth]:
        numbers = range(1, self.config.papers_per_year + 1)
        return [simulate_paper(self.config, year, number) for number in numbers]

    def revisions(self, paper: PaperTruth, at: dt.datetime) -> list[RawNote]:
        """Every version of the forum's notes that had been shown by then, oldest first."""
        versions = Timeline(Cycle(paper.year), paper, self._leaks).versions
        return [note for note in versions if note["tmdate"] <= milliseconds(at)]

    def forum(self, paper: PaperTruth, at: dt.datetime) -> list[RawNote]:
        """The notes as they stood, the submission first; none before the deadline."""
        return list({note["id"]: note for note in self.revisions(paper, at)}.values())

    def pdf(self, paper: PaperTruth, at: dt.datetime) -> bytes:
        """The file that a download at that time gives."""
        late = at >= Cycle(paper.year).camera_ready
        leaks = camera_ready_leaks(paper, self._leaks) if late else frozenset()
        return typeset(manuscript.write(paper, leaks))
