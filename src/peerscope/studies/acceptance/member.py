"""Let a neural model from `peerscope train` join the model `best`, and report what it adds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from peerscope.evaluation.bootstrap import Bootstrap
from peerscope.evaluation.cross_validation import Predictions
from peerscope.evaluation.metrics import auc
from peerscope.models.blend import Blend, Member, with_member
from peerscope.models.stack import Stack
from peerscope.studies.acceptance.dataset import PaperDataset
from peerscope.studies.acceptance.folds import PaperFold, main_model
from peerscope.studies.result import StudyResult


def add_member(dataset: PaperDataset) -> PaperDataset:
    """Return the dataset with a fit function that offers the config's member to the stack."""
    if not dataset.config.member:
        return dataset
    member, fit_stack = Member(dataset.config.member), dataset.fits[0]
    return replace(
        dataset, fits=[lambda train: with_member(cast(Stack, fit_stack(train)), member, train)]
    )


def report_member(result: StudyResult, folds: Sequence[PaperFold], seed: int) -> StudyResult:
    """Add the AUC that the member adds on the test papers, and a note on whether it joined."""
    models = [main_model(fold) for fold in folds]
    stacks = [model.stack if isinstance(model, Blend) else model for model in models]
    without = [stack.predict(fold.test) for stack, fold in zip(stacks, folds, strict=True)]
    paired: pd.DataFrame = result.predictions.frame.assign(without=np.concatenate(without))
    gain = Bootstrap(Predictions(paired), seed).difference(auc, "score", "without")
    joined = sum(isinstance(model, Blend) for model in models)
    is_saved = isinstance(result.predictor, Blend)
    if joined == len(folds) * is_saved:
        note = "The member helped in validation, so it joined the stack."
        note = note if joined else "The member didn't help in validation, so it was left out."
    else:
        note = (
            f"The member helped in validation in {joined} of the {len(folds)} folds. The saved "
            f"model is {'with' if is_saved else 'without'} it."
        )
    return replace(
        result, metrics=result.metrics | {"member_gain": gain}, notes=(*result.notes, note)
    )
