"""Build a task's train and test splits from a workspace, and compare them with the frozen ones."""

import hashlib
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import pandas as pd

from peerscope.benchmark.catalogue import Content, Part, Task
from peerscope.benchmark.inputs import READERS, opaque_id
from peerscope.core.digests import bucket, canonical_json
from peerscope.core.dropped import Dropped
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
    dropped: Dropped
    """These papers left the train split, since the test split has the same work."""
    is_demo: bool

    @property
    def columns(self) -> list[str]:
        paper = [] if self.task.item == "paper" else ["paper"]
        return ["id", *paper, "venue", *self.task.inputs]

    @property
    def counts(self) -> dict[str, int]:
        return {"n_train": len(self.train), "n_test": len(self.test)}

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
    def description(self) -> dict[str, object]:
        """Return what identifies these rows, in an export and in a run."""
        names = {"task": self.task.name, "version": self.task.version, "edition": self.edition}
        return names | {"official": self.is_official, **asdict(self.content)}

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
            cause = (
                f"To get the missing ones, run {_fetch_command(task)}. Items that `peerscope "
                "forget` has erased stay missing."
            )
        else:
            cause = (
                "Their content differs: a source may be missing, or another import or a setting "
                f"may contradict one. Run {_fetch_command(task)}, and if that doesn't help, run "
                "it in a new workspace."
            )
        return (
            f"This is not version {task.version} of {task.name}. The workspace gives "
            f"{found.n_train:,} train rows and {found.n_test:,} test rows, and that version has "
            f"{frozen.n_train:,} and {frozen.n_test:,}. {cause} Results on these rows can't be "
            "compared with official ones, and have a leaderboard of their own.",
        )


def load_task(corpus: Corpus, task: Task, *, demo: bool = False) -> TaskData:
    """Return a task's rows from the public data, or from the demo if there are none or if asked."""
    corpus = corpus.with_private(False)
    parts = {} if demo else _read_parts(corpus, task, _public_parts(corpus, task))
    if is_demo := not parts:
        parts = _read_parts(corpus, task, _demo_parts(corpus))
    if not parts:
        demo_hint = "`peerscope run --demo` adds simulated venues"
        raise NotEnoughDataError(
            f"The workspace has no demo; {demo_hint}."
            if demo
            else f"The workspace has none of the rows of {task.name}. Run {_fetch_command(task)}. "
            f"To try the task without a download, {demo_hint}."
        )
    rows = pd.concat(parts.values())
    rows = rows.assign(
        id=[opaque_id(task, item_id) for item_id in rows["item_id"]],
        paper=[opaque_id(task, paper_id) for paper_id in rows["paper_id"]],
    ).sort_values("id", ignore_index=True)
    rows["group"] = _same_work(task, rows)
    test = rows[rows["is_test"]].reset_index(drop=True)
    is_tested = rows["group"].isin(test["group"])
    train, twins = rows[~is_tested].reset_index(drop=True), rows[is_tested & ~rows["is_test"]]
    if train["label"].nunique() < 2 or test["label"].nunique() < 2:
        remedy = "The demo is too small" if is_demo else f"Run {_fetch_command(task)}"
        raise NotEnoughDataError(
            f"The workspace has {len(train):,} train rows and {len(test):,} test rows of "
            f"{task.name} with a label, and each split needs two different labels. {remedy}."
        )
    classes = twins["label"].map({0: "reject", 1: "accept"})
    dropped = Dropped.from_items("the same work is in the test split", twins["paper_id"], classes)
    return TaskData(task, corpus, tuple(parts), train, test, dropped, is_demo)


def _public_parts(corpus: Corpus, task: Task) -> list[Part]:
    """Return the task's parts, cut down to the workspace's venues.

    A part whose imports are all absent reads any others, such as a crawl or the same files under
    another name. The checksum then tells whether those give the frozen rows.
    """
    parts = []
    sources = corpus.visible("sources")
    for part in task.parts:
        held = sources[sources["venue"].isin(part.venues)]
        if (is_named := held["source"].isin(part.sources)).any():
            held = held[is_named]
        venues, names = (tuple(sorted(set(held[column]))) for column in ("venue", "source"))
        parts.append(replace(part, venues=venues, sources=names))
    return parts


def _demo_parts(corpus: Corpus) -> list[Part]:
    venues = tuple(corpus.venue_facts().query("synthetic")["venue"])
    sources = tuple(corpus.visible("sources", venues)["source"].unique())
    return [Part(venues, sources, _DEMO_TRAIN, _DEMO_TEST)]


def _read_parts(corpus: Corpus, task: Task, parts: list[Part]) -> dict[Part, pd.DataFrame]:
    """Return the rows of each part that has any."""
    found = {}
    for part in (part for part in parts if part.venues):
        rows = READERS[task.name](corpus.select_sources(part.sources), part)
        if len(rows):
            found[part] = rows.assign(is_test=rows["paper_id"].map(bucket).isin(part.test))
    return found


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
