"""The benchmark's tasks: the rule that selects each one's rows, and what those rows must be.

A released version never changes. If a change of code or of a rule gives other rows, raise the
task's `version`, and take its new `Content` from `peerscope benchmark export --json`. Each rule
selects only rows that both `peerscope fetch` and the smaller copy of docs/data.md hold.
"""

import datetime as dt
from dataclasses import dataclass

from peerscope.core.digests import BUCKETS
from peerscope.core.errors import InputError

BASELINE_PREFIX = "baseline: "
"""On a leaderboard, the names of our own models start with this."""
AUC, SPEARMAN = "auc", "rating_spearman"
METRIC_LABELS = {AUC: "AUC", SPEARMAN: "Spearman's rho"}


@dataclass(frozen=True)
class Part:
    """A `Part` takes some venues' rows from named imports, and splits them by their buckets."""

    venues: tuple[str, ...]
    sources: tuple[str, ...]
    """These name the imports, both as `fetch` and as benchmarks/shared-data.toml do."""
    train: tuple[int, ...] = ()
    test: tuple[int, ...] = ()
    before: dt.datetime | None = None
    """Only versions written by then count, since other imports can move a later one's phase."""


@dataclass(frozen=True)
class Content:
    """A `Content` identifies a task's rows, with their labels, whatever file holds them."""

    n_train: int
    n_test: int
    checksum: str


@dataclass(frozen=True)
class Task:
    """A `Task` is one question of the benchmark, in its current version."""

    name: str
    version: int
    question: str
    item: str
    """Each row is one `paper` or one `review`."""
    phase: str
    inputs: dict[str, str]
    """This maps each input column to its description."""
    label: str
    metric: str
    too_good: float
    """The audit takes a higher value of the metric for a leak."""
    selection: str
    """This says in words what `parts` select."""
    parts: tuple[Part, ...]
    fetch: tuple[str, ...]
    """`peerscope fetch` gets the inputs and the labels from these public sources."""
    content: Content


_ALL = tuple(range(BUCKETS))
_ACCEPTED = "1 if the paper was accepted, and 0 if not, even if it was withdrawn before a decision"
_FETCH_2026 = ("forums-2026", "accepted-2024-2026")
_TEXTS = ("texts-2017-2023",)
_FIRST_REVIEWS = Part(
    ("iclr2026",),
    ("forums-2026", "first-reviews-2026"),
    train=(0,),
    test=(1,),
    before=dt.datetime(2025, 11, 12, 12, tzinfo=dt.UTC),  # The release of the reviews had ended.
)
_FIRST_REVIEWS_IN_WORDS = (
    "The reviews of ICLR 2026 as they were released, before any rebuttal. One fifth of the papers "
    "is the train split, and another the test split."
)
_PARTS = "`summary`, `strengths`, `weaknesses` and `questions`"

TASKS = (
    Task(
        name="acceptance-text",
        version=1,
        question="Is the paper accepted, given its text as submitted?",
        item="paper",
        phase="submission",
        inputs={"text": "The anonymised title, abstract and body, without references or appendix"},
        label=_ACCEPTED,
        metric=AUC,
        too_good=0.9,
        selection="The train split has all texts of ICLR 2018 and 300 a year of 2019 to 2021, and "
        "the test split 300 a year of 2022 and 2023. Those samples are spread evenly over the "
        "ratings, so clear cases are over-represented, and the texts have no dates of their own.",
        parts=(
            Part(("iclr2018",), ("submissions-2018", "texts-2018"), train=_ALL),
            Part(("iclr2019", "iclr2020", "iclr2021"), _TEXTS, train=_ALL),
            Part(("iclr2022", "iclr2023"), _TEXTS, test=_ALL),
        ),
        fetch=("submissions-2018", "texts-2017-2025", "decisions-2017-2022", "decisions-2023"),
        content=Content(
            1_893, 599, "c0a155390047d585a59420470b3ac37059d39c55f981118e69ac4c3a97b36419"
        ),
    ),
    Task(
        name="acceptance-abstract",
        version=1,
        question="Is the paper accepted, given its abstract as submitted?",
        item="paper",
        phase="submission",
        inputs={
            "title": "The title",
            "abstract": "The abstract",
            "keywords": "The authors' keywords, separated by semicolons",
            "area": "The area that the authors chose",
        },
        label=_ACCEPTED,
        metric=AUC,
        too_good=0.8,
        selection="The submissions to ICLR 2026 that nobody had touched between the release of "
        "the reviews and the day on which they were saved. Three fifths of the papers are the "
        "train split, and one fifth the test split.",
        parts=(
            Part(
                ("iclr2026",),
                ("forums-2026", "abstracts-2026"),
                train=(0, 2, 3),
                test=(1,),
                before=dt.datetime(2025, 11, 11, tzinfo=dt.UTC),
            ),
        ),
        fetch=_FETCH_2026,
        content=Content(
            10_438, 3_541, "72a3108ba2107560239b7ad1bcd5fd9a651f3ff2c7d99c32340d1f782fc6bc74"
        ),
    ),
    Task(
        name="review-rating",
        version=1,
        question="Which rating does a first review give, given its text?",
        item="review",
        phase="review",
        inputs={
            "text": "The whole review, without the sentences that state a rating or a verdict",
            "summary": "Its summary of the paper, masked likewise",
            "strengths": "Its strengths",
            "weaknesses": "Its weaknesses",
            "questions": "Its questions",
        },
        label="The review's first rating, on its venue's scale",
        metric=SPEARMAN,
        too_good=0.9,
        selection=_FIRST_REVIEWS_IN_WORDS,
        parts=(_FIRST_REVIEWS,),
        fetch=("forums-2026",),
        content=Content(
            14_885, 15_137, "a7f49cae1dcd1a3ab2c48b76fe8ed6707965927b39cf4828a72167f365a8893c"
        ),
    ),
    Task(
        name="review-decision",
        version=1,
        question="Is the paper accepted, given the texts of its first reviews?",
        item="paper",
        phase="review",
        inputs={
            "reviews": f"A list of its reviews, each with `text`, {_PARTS}, without the sentences "
            "that state a rating or a verdict"
        },
        label=_ACCEPTED,
        metric=AUC,
        too_good=0.9,
        selection=_FIRST_REVIEWS_IN_WORDS,
        parts=(_FIRST_REVIEWS,),
        fetch=_FETCH_2026,
        content=Content(
            3_839, 3_903, "1e1bdc350483dc7673449b1054ab90e6ac2f8a257e7cf76c631cb7e28e7396d9"
        ),
    ),
    Task(
        name="rating-rise",
        version=1,
        question="Does a rating rise, given the first ratings and the rebuttal?",
        item="review",
        phase="discussion",
        inputs={
            "rating": "The review's first rating, on its venue's scale",
            "other_ratings": "The first ratings of the paper's other reviews, in ascending order",
            "rebuttal": "What the authors posted under the review within a day of their first "
            "note there, and before its reviewer replied or edited",
            "rebuttal_notes": "The number of those notes",
            "days_to_answer": "The days from the venue's earliest rebuttals to this one",
        },
        label="1 if the rating was higher at the end of the discussion, and 0 if not",
        metric=AUC,
        too_good=0.85,
        selection="The answered reviews of ICLR 2024, except those whose rebuttal is known only "
        "from after its reviewer reacted. Four fifths of the papers are the train split, and one "
        "fifth the test split. The reviews' texts are left out: edits overwrote the first ones.",
        parts=(
            Part(
                ("iclr2024",),
                (
                    *("threads-2024", "ratings-2024", "final-ratings-2024"),
                    *("scores-2024-three-dates", "scores-2024-december"),
                ),
                train=(0, 2, 3, 4),
                test=(1,),
            ),
        ),
        fetch=("threads-2024", "ratings-2024", "final-ratings-2024"),
        content=Content(
            17_126, 4_405, "0084bf5baecc3c81b8dfbce8b79baf2246806f0e34a17e6487187320e95b90ba"
        ),
    ),
)


def get_task(name: str) -> Task:
    if task := next((task for task in TASKS if task.name == name), None):
        return task
    names = ", ".join(task.name for task in TASKS)
    raise InputError(f"No task is named '{name}'. There are: {names}.")
