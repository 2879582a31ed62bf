"""Where each watched venue stands, and the work that the record calls for."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal

from peerscope.core import clock
from peerscope.core.digests import fingerprint
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.cycle.calendar import DAY, Watched, watched
from peerscope.corpus.cycle.journal import Journal

Kind = Literal["papers", "rebuttals", "retrain", "train"]
STUDIES, TRAINING = "studies", "training"
"""Two queues. Each takes one job at a time, so that memory is that of the largest."""
_MOST = 0.5


@dataclass(frozen=True)
class Job:
    kind: Kind
    venue: str
    target: str = ""
    """The study or the recipe to train."""
    cause: str = ""
    """A hash of what calls for it, so that news makes a new job."""

    @property
    def key(self) -> str:
        return f"{self.kind}-{self.venue}-{fingerprint([self.target, self.cause])[:12]}"

    def __str__(self) -> str:
        return {
            "papers": f"extraction of {self.venue}",
            "rebuttals": f"the rebuttal study of {self.venue}",
        }.get(self.kind, f"retraining of {self.target} after {self.venue}")


class Watch:
    """As of the moment at which it is made."""

    def __init__(self, corpus: Corpus) -> None:
        self.now, self.journal = clock.now(), Journal(corpus.workspace)
        self._corpus, self._settings = corpus, corpus.workspace.settings.cycle
        self.tick = dt.timedelta(minutes=self._settings.tick_minutes)
        with corpus.record.snapshot() as snapshot:
            self.venues = watched(snapshot, corpus.workspace.settings, self.now)

    def next_crawl(self, own: Watched) -> dt.datetime:
        """At once after a failure, or while PDFs are coming in. One not yet public: daily."""
        entry = self.journal.venue(own.venue)
        if entry.error or (entry.pdfs_owed and entry.new_pdfs):
            return self.now
        if not own.sweeps:
            return entry.looked_at + DAY - self.tick / 2 if entry.looked_at else self.now
        return own.next_after(own.sweeps[-1], settled=self.is_settled(own)) - self.tick / 2

    def is_settled(self, own: Watched) -> bool:
        since = self.journal.venue(own.venue).decisions_since
        return bool(
            since and own.sweeps and own.sweeps[-1] >= since + self._settings.settle_days * DAY
        )

    def note_decisions(self) -> None:
        for own in (own for own in self.venues if own.sweeps):
            papers = self._corpus.table("papers", own.venue, ["paper_id", "decision", "withdrawn"])
            papers = papers[papers["decision"].notna() | ~papers["withdrawn"].fillna(False)]
            decided = papers.dropna(subset="decision").sort_values("paper_id")
            mark = None
            if len(decided) > _MOST * len(papers):
                mark = fingerprint([list(decided["paper_id"]), list(decided["decision"])])
            if mark != self.journal.venue(own.venue).decisions:
                since = own.sweeps[-1] if mark else None
                self.journal.note_venue(own.venue, decisions=mark, decisions_since=since)

    def jobs(self) -> list[Job]:
        """Done or not."""
        return [job for own in self.venues if own.sweeps for job in self._jobs_of(own)]

    def _jobs_of(self, own: Watched) -> list[Job]:
        settings, entry, jobs = self._settings, self.journal.venue(own.venue), []
        if files := sorted(set(self._corpus.table("files", own.venue, ["sha256"])["sha256"])):
            jobs.append(Job("papers", own.venue, cause=fingerprint(files)))
        opened = own.facts.discussion
        if opened and own.sweeps[-1] >= opened + settings.discussion_days * DAY:
            jobs += [Job("rebuttals", own.venue)] * (not own.facts.scores_frozen)
        if self.is_settled(own) and not (entry.pdfs_owed and (entry.new_pdfs or entry.error)):
            cause = entry.decisions or ""
            jobs += [Job("retrain", own.venue, study, cause) for study in settings.retrain]
            jobs += [Job("train", own.venue, recipe, cause) for recipe in settings.recipes]
        return jobs
