"""The review study: its cost, and each model's accuracy against its training time."""

import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import data
from measure import PEERSCOPE, report, run

YEARS = "iclr2019,iclr2021"
METHODS = ("words", "deepsentipeer", "cnn_gru", "c_lstm", "habnet", "minilm")
"""One core can train these at full size. BERT, RoBERTa and XLNet need a GPU."""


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
    """Train each model with its defaults, on first reviews of 2026 and on the thesis's years."""
    _import_data(scratch)
    compare_models(scratch, "iclr2026", METHODS)
    compare_models(scratch, YEARS, METHODS)


def compare_models(workspace: Path, venues: str, methods: Sequence[str]) -> None:
    """Test on part 1 of 2026, or else on the hold-out of the venues' reviews as stored."""
    from peerscope import Corpus, ReviewsConfig
    from peerscope.evaluation.bootstrap import rank_correlation
    from peerscope.studies.reviews.dataset import prepare
    from peerscope.studies.reviews.fits import Fitter, prediction_table
    from peerscope.studies.reviews.metrics import DECISION, SCORE, TaskPredictions
    from peerscope.studies.reviews.table import MASKED

    is_thesis = venues == YEARS
    config = ReviewsConfig(train=venues, holdout=is_thesis, stored=is_thesis)
    dataset = prepare(Corpus(workspace), config)
    for method in methods:
        fitter = Fitter(
            replace(dataset, config=dataset.config.model_copy(update={"model": method}))
        )
        if not is_thesis:
            fitter.splits = [_split_by_part(dataset.rows)]
        start = _processor_seconds()
        forms = {dataset.form: (folds := fitter.run(f"Fitting {method}"))}
        seconds = _processor_seconds() - start
        sizes = f"{len(folds[0].train):,} and tested on {len(folds[0].test):,} reviews"
        print(f"{method}, {venues}: trained on {sizes} in {seconds:.0f} s of processor time")
        for task, history in folds[0].model.histories.items():
            print(f"    {task}: Spearman {history.best.spearman:.3f} in validation")
        if is_thesis:
            forms[MASKED] = fitter.retest(folds, MASKED)
        for form, tested in forms.items():
            score, decision = (
                TaskPredictions.from_table(task, prediction_table(tested), 0)
                for task in (SCORE, DECISION)
            )
            print(
                f"    {form}: Spearman {rank_correlation(score.frame, 'rating', 0)}; score "
                f"{score.accuracy}, commonest {score.accuracy.baseline:.3f}; decision "
                f"{decision.accuracy}, commonest {decision.accuracy.baseline:.3f}, "
                f"AUC {decision.auc}",
                flush=True,
            )


def _split_by_part(reviews: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows of the source's part 0, without duplicates of part 1, and those of part 1."""
    papers = pd.read_csv(data.ROOT / "more/iclr2026/decisions.csv.gz")
    is_test = reviews["paper_id"].isin(papers["forum"][papers["part"] == 1])
    return np.flatnonzero(~reviews["group"].isin(reviews["group"][is_test])), np.flatnonzero(
        is_test
    )


def _processor_seconds() -> float:
    """Return the user and system time of this process, and of the ranks that have ended."""
    return sum(os.times()[:4])


def _import_data(scratch: Path) -> None:
    data.require()
    if not (scratch / "record").exists():
        run(PEERSCOPE, "import", data.MANIFEST, "--workspace", scratch)
