"""The review study: its cost, and each model's accuracy against its training time."""

import json
import subprocess
import time
from pathlib import Path
from typing import Any

import data
from measure import PEERSCOPE, report, run

YEARS = "iclr2019,iclr2021"
TEST_PAPERS = 150
SIZES: dict[str, tuple[int, dict[str, Any]]] = {
    "words": (500, {}),
    "best": (500, {}),
    "c_lstm": (500, {"epochs": 4}),
    "cnn_gru": (500, {"epochs": 4}),
    "deepsentipeer": (500, {"epochs": 4}),
    "habnet": (500, {"epochs": 4}),
    "xlnet": (500, {"encoder": "random:xlnet", "epochs": 2}),
    "bert": (80, {"epochs": 1, "max_tokens": 96}),
    "roberta": (80, {"epochs": 1, "max_tokens": 96}),
}
"""Training papers and settings that two cores allow. XLNet is tiny, and starts at random."""


def review_study(scratch: Path) -> None:
    _import(scratch)
    words = (PEERSCOPE, "study", "reviews", "--train", YEARS, "--workspace", scratch)
    cost = run(*words)
    metrics = json.loads(subprocess.check_output([*words, "--json"], stderr=subprocess.DEVNULL))[
        "metrics"
    ]
    score, decision = metrics["score_accuracy"], metrics["decision_accuracy"]
    report(
        f"The whole review study on {YEARS}: {cost.seconds:.0f} s, {cost.gigabytes:.2f} GB; "
        f"score {score:.1%}, decision {decision:.1%}",
        "under 5 minutes and 3 GB; 49% and 77%",
        cost.seconds < 300 and cost.gigabytes < 3 and score >= 0.49 and decision >= 0.77,
    )


def review_models(scratch: Path) -> None:
    """Trained on a sample of 2019, and tested on one of 2021."""
    from peerscope import Corpus, ReviewsConfig
    from peerscope.studies.reviews.cells import TASKS, Answers
    from peerscope.studies.reviews.dataset import prepare
    from peerscope.studies.reviews.fits import Fitter

    _import(scratch)
    corpus, sides, first = Corpus(scratch), {"train": "iclr2019", "test": "iclr2021"}, None
    tested = prepare(corpus, ReviewsConfig(**sides, sample=TEST_PAPERS, model="best")).rows
    tested = tested[tested["venue"] == sides["test"]]
    warm_up = prepare(corpus, ReviewsConfig(**sides, sample=50))
    Fitter(warm_up).fit(warm_up.rows)
    for method, (papers, settings) in SIZES.items():
        dataset = prepare(corpus, ReviewsConfig(**sides, sample=papers, model=method, **settings))
        train, start = (
            dataset.rows[dataset.rows["venue"] == sides["train"]],
            time.perf_counter(),
        )
        model = Fitter(dataset).fit(train)
        seconds, chances = time.perf_counter() - start, model.score_chances(tested)
        first = first or seconds
        said = tested.assign(fold=0, acceptance=model.predict(tested, chances))
        said = said.assign(**{f"chance_{at}": own for at, own in enumerate(chances.T)})
        answers = {task: Answers.of(task, said, 0) for task in TASKS}
        figures = "; ".join(
            f"{task} {own.accuracy}, AUC {own.auc.value:.3f}, commonest of {len(own)} "
            f"{own.accuracy.baseline:.3f}"
            for task, own in answers.items()
        )
        cost = f"{len(train):,} reviews in {seconds:.1f} s ({seconds / first:.0f} times words)"
        print(f"{method}: {cost}; {figures}", flush=True)


def _import(scratch: Path) -> None:
    data.require()
    if not (scratch / "record").exists():
        run(PEERSCOPE, "import", data.MANIFEST, "--workspace", scratch)
