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
"""Two cores allow these numbers of papers and settings. XLNet is tiny, with random weights."""


def review_study(scratch: Path) -> None:
    _import_data(scratch)
    command = (PEERSCOPE, "study", "reviews", "--train", YEARS, "--workspace", scratch)
    cost = run(*command)
    output = subprocess.check_output([*command, "--json"], stderr=subprocess.DEVNULL)
    metrics = json.loads(output)["metrics"]
    score, decision = metrics["score_accuracy"], metrics["decision_accuracy"]
    report(
        f"The whole review study on {YEARS}: {cost.seconds:.0f} s, {cost.gigabytes:.2f} GB; "
        f"score {score:.1%}, decision {decision:.1%}",
        "under 5 minutes and 3 GB; 49% and 77%",
        cost.seconds < 300 and cost.gigabytes < 3 and score >= 0.49 and decision >= 0.77,
    )


def review_models(scratch: Path) -> None:
    """Train each model on a sample of 2019, and test it on a sample of 2021."""
    from peerscope import Corpus, ReviewsConfig
    from peerscope.studies.reviews.dataset import prepare
    from peerscope.studies.reviews.fits import Fitter
    from peerscope.studies.reviews.metrics import TASKS, TaskPredictions

    _import_data(scratch)
    corpus, venues, baseline = Corpus(scratch), {"train": "iclr2019", "test": "iclr2021"}, None
    test = prepare(corpus, ReviewsConfig(**venues, sample=TEST_PAPERS, model="best")).rows
    test = test[test["venue"] == venues["test"]]
    warm_up = prepare(corpus, ReviewsConfig(**venues, sample=50))
    Fitter(warm_up).fit(warm_up.rows)
    for method, (papers, settings) in SIZES.items():
        dataset = prepare(corpus, ReviewsConfig(**venues, sample=papers, model=method, **settings))
        train = dataset.rows[dataset.rows["venue"] == venues["train"]]
        start = time.perf_counter()
        model = Fitter(dataset).fit(train)
        seconds, probabilities = time.perf_counter() - start, model.score_chances(test)
        baseline = baseline or seconds
        table = test.assign(fold=0, acceptance=model.predict(test, probabilities))
        table = table.assign(**{f"chance_{k}": column for k, column in enumerate(probabilities.T)})
        by_task = {task: TaskPredictions.from_table(task, table, 0) for task in TASKS}
        figures = "; ".join(
            f"{task} {predictions.accuracy}, AUC {predictions.auc.value:.3f}, "
            f"commonest of {len(predictions)} {predictions.accuracy.baseline:.3f}"
            for task, predictions in by_task.items()
        )
        cost = f"{len(train):,} reviews in {seconds:.1f} s ({seconds / baseline:.0f} times words)"
        print(f"{method}: {cost}; {figures}", flush=True)


def _import_data(scratch: Path) -> None:
    data.require()
    if not (scratch / "record").exists():
        run(PEERSCOPE, "import", data.MANIFEST, "--workspace", scratch)
