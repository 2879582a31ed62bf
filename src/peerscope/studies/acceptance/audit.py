"""The leakage audit of an acceptance result, with checks of saved and pretrained models."""

from collections.abc import Iterable
from functools import partial

import pandas as pd

from peerscope.corpus.phases import Phase
from peerscope.corpus.venues import get_year
from peerscope.corpus.view import unusable_reasons
from peerscope.evaluation.audit.custom import check_custom_columns, check_table_origin
from peerscope.evaluation.audit.findings import Audit, Finding, Verdict
from peerscope.evaluation.audit.model_checks import (
    check_overlap,
    check_pretraining,
)
from peerscope.evaluation.audit.provenance import check_left_out
from peerscope.evaluation.audit.run import build_audit, check_inputs, check_model
from peerscope.evaluation.metrics import Floats
from peerscope.features.embeddings import Embedder
from peerscope.models import neural
from peerscope.models.neural.weights import RANDOM_PREFIX
from peerscope.models.predictor import Card, Predictor
from peerscope.models.specs import BLEND, embedding_column
from peerscope.models.targets import MEAN_RATINGS, STANDARD_RATING
from peerscope.studies.acceptance.dataset import PaperDataset
from peerscope.studies.acceptance.folds import PaperFold, main_model
from peerscope.studies.acceptance.inputs import MISSING_INPUT_REASONS


def audit_study(dataset: PaperDataset, folds: list[PaperFold], predictions: pd.DataFrame) -> Audit:
    """Run every check. Refits reuse the tuned hyperparameters, which costs less than tuning."""
    config, papers, seed = dataset.config, dataset.rows, dataset.config.seed
    positions, card = papers.index.get_indexer, main_model(folds[0]).card
    splits = [(positions(fold.train.index), positions(fold.test.index)) for fold in folds]
    findings = check_inputs(papers, dataset.columns)
    findings += _check_custom(dataset)
    unusable = [*unusable_reasons(str(config.phase)), *MISSING_INPUT_REASONS.values()]
    findings += check_left_out(papers, dataset.dropped, unusable)
    findings += [check_overlap(papers, splits)] if config.trains else check_saved_model(card)
    if member := config.member_card:
        card = member  # The stack has no base model, and reads the papers that are checked above.
        findings += check_saved_model(member)
    if card.pretraining_ids:
        findings.append(check_pretraining(papers, splits, card.pretraining_ids))
    if not dataset.provenance.synthetic:
        findings += check_base_model(card, predictions["venue"])
    can_refit = config.trains and all(main_model(fold).can_refit for fold in folds)
    refits = [
        partial(_refit_and_predict, main_model(fold), dataset)
        if can_refit
        else partial(_predict_edited, fold, dataset)
        for fold in folds
    ]
    predictions = predictions.assign(cues=[cues for fold in folds for cues in fold.test["cues"]])
    text = "abstract" if config.input == "abstract" else None  # The body is anonymised already.
    findings += check_model(papers, splits, predictions, refits, text, seed, can_refit=can_refit)
    return build_audit(papers, findings)


def _check_custom(dataset: PaperDataset) -> list[Finding]:
    """Check the user's features against the target. `check_inputs` has their gaps by decision."""
    if not (own := dataset.features):
        return []
    papers, findings = dataset.rows, [check_table_origin(own.names)] if own.is_table else []
    if not dataset.config.predicts_rating:
        probes = check_custom_columns(papers, own.values, is_table=own.is_table)
        return findings + [probe for probe in probes if probe.check != "missing"]
    ratings = papers[STANDARD_RATING]
    halves = papers.assign(label=ratings > ratings.groupby(papers["venue"]).transform("mean"))
    classes = ("the papers rated above average", "the others")
    return findings + check_custom_columns(
        halves, own.values, is_table=own.is_table, classes=classes
    )


def check_saved_model(card: Card) -> list[Finding]:
    """Return a finding if the model was not trained on papers known to be as submitted."""
    if card.phase == Phase.SUBMISSION:
        return []
    verdict = Verdict.LEAKS if card.phase == Phase.DECISION else Verdict.UNVERIFIED
    message = f"The saved model was trained on inputs of the phase '{card.phase}'."
    return [Finding("model_phase", verdict, message, remedy="Train it on first versions.")]


def check_base_model(card: Card, test_venues: Iterable[str]) -> list[Finding]:
    """Check for contamination: the base model may have been pretrained on the test papers."""
    settings = card.details["settings"] if card.kind in (neural.KIND, BLEND) else None
    if not settings or settings["model"].startswith(RANDOM_PREFIX):
        return []
    name, released = settings["model"], settings["released"]
    # No cycle has opened before the September of the year before its conference.
    if released and released < f"{min(map(get_year, test_venues)) - 1}-09-01":
        message = f"{name} was released on {released}, before the test papers were submitted."
        return [Finding("base_model", Verdict.CLEAN, message)]
    when = f"was released on {released}" if released else "has no date of release in the recipe"
    message = f"{name} {when}, so it may have read the test papers and their decisions."
    remedy = "Test on a cycle that opened after its release."
    return [Finding("base_model", Verdict.UNVERIFIED, message, remedy=remedy)]


def _refit_and_predict(
    model: Predictor, dataset: PaperDataset, train: pd.DataFrame, test: pd.DataFrame
) -> Floats:
    if (train["label"] != dataset.rows["label"][train.index]).any():
        # The model must learn the shuffled labels, and no rating.
        train = train.drop(columns=list(MEAN_RATINGS)).assign(**{STANDARD_RATING: train["label"]})
    train, test = (_with_fresh_embeddings(papers, dataset) for papers in (train, test))
    return model.fit_copy(train).predict(test)


def _predict_edited(
    fold: PaperFold, dataset: PaperDataset, train: pd.DataFrame, test: pd.DataFrame
) -> Floats:
    """Return the fold's scores, predicted anew only for abstracts that the audit has edited."""
    model = main_model(fold)
    scores = fold.predictions[model.card.method].copy()
    if (is_edited := (test["abstract"] != fold.test["abstract"]).to_numpy()).any():
        scores[is_edited] = model.predict(_with_fresh_embeddings(test[is_edited], dataset))
    return scores


def _with_fresh_embeddings(papers: pd.DataFrame, dataset: PaperDataset) -> pd.DataFrame:
    """Return the papers with new embeddings for the abstracts that the audit has edited."""
    column = embedding_column("abstract")
    if column not in papers:
        return papers
    changed = papers.index[papers["abstract"] != dataset.rows["abstract"][papers.index]]
    vectors = Embedder(dataset.corpus.workspace).embed(list(papers["abstract"][changed]))
    embeddings = dict(papers[column]) | dict(zip(changed, vectors, strict=True))
    return papers.assign(**{column: pd.Series(embeddings)})
