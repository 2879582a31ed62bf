"""The audit of an acceptance result."""

from collections.abc import Iterable, Sequence
from functools import partial

import pandas as pd

from peerscope.corpus.phases import Phase
from peerscope.corpus.venues import get_year
from peerscope.corpus.view import unusable_reasons
from peerscope.evaluation.audit.findings import Audit, Finding, Verdict
from peerscope.evaluation.audit.model_checks import (
    check_overlap,
    check_pretraining,
    check_single_features,
)
from peerscope.evaluation.audit.provenance import check_left_out
from peerscope.evaluation.audit.run import build_audit, check_inputs, check_model
from peerscope.evaluation.metrics import Floats
from peerscope.features.embeddings import Embedder
from peerscope.models import neural
from peerscope.models.neural.weights import RANDOM_PREFIX
from peerscope.models.predictor import Card, Predictor
from peerscope.models.specs import embedding_column
from peerscope.models.targets import MEAN_RATINGS
from peerscope.studies.acceptance.dataset import PaperDataset
from peerscope.studies.acceptance.folds import PaperFold, main_model, paper_splits
from peerscope.studies.acceptance.inputs import LACKING


def audit_study(dataset: PaperDataset, folds: Sequence[PaperFold], tested: pd.DataFrame) -> Audit:
    """Models are fitted again with the settings that they chose, which costs less than choosing."""
    config, papers = dataset.config, dataset.rows
    sides, card = paper_splits(papers, config)[: len(folds)], main_model(folds[0]).card
    findings = check_inputs(papers, dataset.columns)
    if own := [name for name in dataset.columns if name not in config.columns]:
        findings += check_single_features(papers, own, from_the_paper=True)
    unusable = [*unusable_reasons(str(config.phase)), *LACKING.values()]
    findings += check_left_out(papers, dataset.dropped, unusable)
    findings += [check_overlap(papers, sides)] if config.trains else check_saved_model(card)
    if card.pretraining_ids:
        findings.append(check_pretraining(papers, sides, card.pretraining_ids))
    if not dataset.provenance.synthetic:
        findings += check_base_model(card, tested["venue"])
    learns = config.trains and main_model(folds[0]).can_refit
    refits = [partial(_again, main_model(fold), learns, dataset) for fold in folds]
    tested = tested.assign(cues=[cues for fold in folds for cues in fold.test["cues"]])
    text = "abstract" if config.input == "abstract" else None  # The body is anonymised already.
    findings += check_model(papers, sides, tested, refits, text, config.seed, can_refit=learns)
    return build_audit(papers, findings)


def check_saved_model(card: Card) -> list[Finding]:
    if card.phase == Phase.SUBMISSION:
        return []
    verdict = Verdict.LEAKS if card.phase == Phase.DECISION else Verdict.UNVERIFIED
    message = f"The saved model learnt from inputs of the phase '{card.phase}'."
    return [Finding("model_phase", verdict, message, remedy="Train it on first versions.")]


def check_base_model(card: Card, tested_venues: Iterable[str]) -> list[Finding]:
    """Weights from elsewhere have read the web, and perhaps the test papers with their fate."""
    if card.kind != neural.KIND or (settings := card.details["settings"])["model"].startswith(
        RANDOM_PREFIX
    ):
        return []
    name, released = settings["model"], settings["released"]
    # No cycle has opened before the September of the year before its conference.
    if released and released < f"{min(map(get_year, tested_venues)) - 1}-09-01":
        message = f"{name} was released on {released}, before the test papers were submitted."
        return [Finding("base_model", Verdict.CLEAN, message)]
    when = f"was released on {released}" if released else "has no date of release in the recipe"
    message = f"{name} {when}, so it may have read the test papers and their decisions."
    remedy = "Test on a cycle that opened after its release."
    return [Finding("base_model", Verdict.UNVERIFIED, message, remedy=remedy)]


def _again(
    model: Predictor, learns: bool, dataset: PaperDataset, train: pd.DataFrame, test: pd.DataFrame
) -> Floats:
    if (train["label"] != dataset.rows["label"][train.index]).any():
        train = train.drop(columns=list(MEAN_RATINGS))  # The model must learn the shuffled labels.
    train, test = (_with_fresh_embeddings(side, dataset) for side in (train, test))
    return (model.fit_copy(train) if learns else model).predict(test)


def _with_fresh_embeddings(papers: pd.DataFrame, dataset: PaperDataset) -> pd.DataFrame:
    column = embedding_column("abstract")
    if column not in papers:
        return papers
    changed = papers.index[papers["abstract"] != dataset.rows["abstract"][papers.index]]
    vectors = Embedder(dataset.corpus.workspace).embed(list(papers["abstract"][changed]))
    fresh = dict(papers[column]) | dict(zip(changed, vectors, strict=True))
    return papers.assign(**{column: pd.Series(fresh)})
