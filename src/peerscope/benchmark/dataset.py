"""Build a task's train and test splits from a workspace, and compare them with the frozen ones."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from peerscope.benchmark.catalogue import Content, Part, Task
from peerscope.benchmark.inputs import READERS, bucket, opaque_id
from peerscope.core.digests import canonical_json
from peerscope.core.errors import NotEnoughDataError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.titles import normalise_title
from peerscope.evaluation.cross_validation import group_same_work
from peerscope.features.sketches import near_duplicates, sketch
from peerscope.studies.result import Provenance

_DEMO_TRAIN, _DEMO_TEST = (0, 2, 3), (1, 4)
_SAME_WORK_BY = {"acceptance-text": "text", "acceptance-abstract": "abstract"}
"""These tasks find a resubmission by this column and the title. The others have one year each."""


@dataclass(frozen=True, eq=False)
class TaskData:
    """A `TaskData` holds the rows of a task that one workspace has, each split sorted by `id`.

    Both splits have their labels and OpenReview's ids. `exported` gives what others may see.
    """

    task: Task
    corpus: Corpus
    parts: tuple[Part, ...]
    train: pd.DataFrame
    test: pd.DataFrame
    is_demo: bool

    @property
    def columns(self) -> list[str]:
        paper = [] if self.task.item == "paper" else ["paper"]
        return ["id", *paper, "venue", *self.task.inputs]

    def exported(self) -> dict[str, pd.DataFrame]:
        return {"train": self.train[[*self.columns, "label"]], "test": self.test[self.columns]}

    @cached_property
    def content(self) -> Content:
        """The counts, and a SHA-256 of each row as JSON. The test labels count too."""
        digest = hashlib.sha256()
        for name, split in (("train", self.train), ("test", self.test)):
            for row in split[[*self.columns, "label"]].to_dict("records"):
                digest.update(canonical_json([name, row]))
        return Content(len(self.train), len(self.test), digest.hexdigest())

    @property
    def is_official(self) -> bool:
        return self.content == self.task.content

    @property
    def edition(self) -> str:
        """Return the name of these very rows. Only the frozen ones get the version's plain name."""
        name = f"{self.task.name}-v{self.task.version}"
        kind = "demo" if self.is_demo else "unofficial"
        return name if self.is_official else f"{name}-{kind}-{self.content.checksum[:8]}"

    @property
    def provenance(self) -> Provenance:
        view = self.corpus.view(self.task.phase, [v for part in self.parts for v in part.venues])
        return Provenance.from_view(self.content.checksum, self.corpus, view)

    @property
    def notes(self) -> tuple[str, ...]:
        """Return what a reader must know if these are not the frozen rows."""
        task, found, frozen = self.task, self.content, self.task.content
        if self.is_official:
            return ()
        if self.is_demo:
            return (
                "These rows are from the demo's simulated venues, and say nothing about real peer "
                f"review. For the real task, run {_fetch_command(task)}.",
            )
        if found.n_train < frozen.n_train or found.n_test < frozen.n_test:
            cause = f"To get the missing ones, run {_fetch_command(task)}."
        else:
            cause = (
                "But their inputs or labels differ. A source may be incomplete, which "
                f"{_fetch_command(task)} mends, or another import or a setting may contradict it, "
                "which a new workspace avoids."
            )
        return (
            f"This is not version {task.version} of {task.name}. The workspace gives "
            f"{found.n_train:,} of its {frozen.n_train:,} train rows and {found.n_test:,} of its "
            f"{frozen.n_test:,} test rows. {cause} Results on these rows can't be compared with "
            "official ones, and have a leaderboard of their own.",
        )


def load_task(corpus: Corpus, task: Task, *, demo: bool = False) -> TaskData:
    """Return a task's rows from the public data, or from the demo if there are none or if asked."""
    corpus = corpus.with_private(False)
    parts = [] if demo else _public_parts(corpus, task)
    if is_demo := not parts:
        parts = _demo_parts(corpus)
    if not parts:
        demo_hint = "`peerscope run --demo` adds simulated venues"
        raise NotEnoughDataError(
            f"The workspace has no demo; {demo_hint}."
            if demo
            else f"The workspace has none of the rows of {task.name}. Run {_fetch_command(task)}. "
            f"To try the task without a download, {demo_hint}."
        )
    rows = pd.concat([_read_part(corpus, task, part) for part in parts])
    rows = rows.assign(
        id=[opaque_id(task.item, item_id) for item_id in rows["item_id"]],
        paper=[opaque_id("paper", paper_id) for paper_id in rows["paper_id"]],
    ).sort_values("id", ignore_index=True)
    rows["group"] = _same_work(task, rows)
    test = rows[rows["is_test"]].reset_index(drop=True)
    train = rows[~rows["group"].isin(test["group"])].reset_index(drop=True)
    if train["label"].nunique() < 2 or test["label"].nunique() < 2:
        remedy = "Make a larger demo" if is_demo else f"Run {_fetch_command(task)}"
        raise NotEnoughDataError(
            f"The workspace has {len(train):,} train rows and {len(test):,} test rows of "
            f"{task.name} with a label, and each split needs two different labels. {remedy}."
        )
    return TaskData(task, corpus, tuple(parts), train, test, is_demo)


def _public_parts(corpus: Corpus, task: Task) -> list[Part]:
    """Return the task's parts, each cut down to the venues in which the workspace has a source."""
    held = corpus.visible("sources")
    parts = []
    for part in task.parts:
        venues = set(held["venue"][held["source"].isin(part.sources)])
        parts.append(replace(part, venues=tuple(v for v in part.venues if v in venues)))
    return [part for part in parts if part.venues]


def _demo_parts(corpus: Corpus) -> list[Part]:
    venues = tuple(corpus.venue_facts().query("synthetic")["venue"])
    sources = tuple(corpus.visible("sources", venues)["source"].unique())
    return [Part(venues, sources, _DEMO_TRAIN, _DEMO_TEST)] if venues else []


def _read_part(corpus: Corpus, task: Task, part: Part) -> pd.DataFrame:
    rows = READERS[task.name](corpus.select_sources(part.sources), part)
    return rows.assign(is_test=rows["paper_id"].map(bucket).isin(part.test))


def _same_work(task: Task, rows: pd.DataFrame) -> list[int]:
    """Number the rows' papers, giving resubmissions one number. It reads only the task's rows."""
    if task.name not in _SAME_WORK_BY:
        return group_same_work([paper] for paper in rows["paper_id"])
    titles = rows["title"].fillna("").map(normalise_title)
    keys = [filter(None, pair) for pair in zip(rows["paper_id"], titles, strict=True)]
    sketches = [sketch(text) for text in rows[_SAME_WORK_BY[task.name]]]
    return group_same_work(keys, near_duplicates(sketches))


def _fetch_command(task: Task) -> str:
    return f"`peerscope fetch {' '.join(task.fetch)}`"
