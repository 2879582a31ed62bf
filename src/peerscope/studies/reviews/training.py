"""Describe how the review study's networks did in validation, while they were trained."""

import pandas as pd

from peerscope.studies.reviews.fits import ReviewFold

_FIGURES = ["step", "loss", "validation_loss", "validation_spearman"]


def training_table(folds: list[ReviewFold]) -> pd.DataFrame:
    """Return a row for each validation of each network. `loss` is the mean since the last one."""
    tables = []
    for fold in folds:
        for task, history in fold.model.histories.items():
            steps = pd.DataFrame(history.steps)[_FIGURES]
            is_check = steps["validation_loss"].notna()
            losses = steps["loss"].groupby(is_check.shift(fill_value=False).cumsum())
            checks = steps.assign(loss=losses.transform("mean"))[is_check].astype({"step": int})
            is_kept = checks["step"] == history.best.step
            tables.append(checks.assign(task=task, fold=fold.number, kept=is_kept))
    return pd.concat(tables, ignore_index=True)[["task", "fold", *_FIGURES, "kept"]]


def chance_notes(folds: list[ReviewFold]) -> list[str]:
    """Return a note for each task whose network ended no better than chance in some fold."""
    notes = []
    for task in folds[0].model.histories:
        results = [fold.model.histories[task].best for fold in folds]
        if failed := [result for result in results if not result.beats_chance]:
            where = f" in {len(failed)} of the {len(folds)} folds" if len(folds) > 1 else ""
            notes.append(
                f"The network for the {task} ended no better than chance{where}: its rank "
                f"correlation in validation is {failed[0].spearman:.2f}, on "
                f"{len(failed[0].scores):,} examples. Train on more papers, or change --epochs or "
                "--learning-rate."
            )
    return notes
