"""Which ratings rise, what goes with that, and what an author can do about it."""

from typing import Any

import pandas as pd

from peerscope.core import progress
from peerscope.corpus.corpus import Corpus
from peerscope.evaluation.audit.findings import Audit
from peerscope.evaluation.cross_validation import Predictions, Split
from peerscope.evaluation.intervals import Estimate
from peerscope.features.subscores import PROXIES, SUBSCORES
from peerscope.models.advice_model import ADVICE
from peerscope.models.rise import INPUTS
from peerscope.studies.rebuttals.advice_model import advice_model_of
from peerscope.studies.rebuttals.audit import audit_rises, check_design
from peerscope.studies.rebuttals.config import RebuttalsConfig
from peerscope.studies.rebuttals.dataset import (
    ThreadDataset,
    can_learn,
    columns_of,
    prepare,
    selected,
)
from peerscope.studies.rebuttals.dependence import OUTCOMES, SAMPLES, dependence_tables
from peerscope.studies.rebuttals.effects import ALL, effect_tables
from peerscope.studies.rebuttals.replication import replication_table
from peerscope.studies.rebuttals.rises import RiseFitter, auc_of
from peerscope.studies.rebuttals.takeaways import takeaway_table
from peerscope.studies.rebuttals.threads import in_readers_numbers
from peerscope.studies.result import StudyResult
from peerscope.studies.sampling import with_training_keys

LOW = 8
"""Ratings that round to this or more on the reference scale hardly ever rise.

They flatter an AUC that includes them.
"""


def study_rebuttals(corpus: Corpus, config: RebuttalsConfig | None = None) -> StudyResult:
    """Run the study in this process, without Prefect or MLflow."""
    return evaluate(prepare(corpus, config or RebuttalsConfig()))


def evaluate(dataset: ThreadDataset) -> StudyResult:
    config, studied, rises = dataset.config, dataset.studied, RiseFitter(dataset.config)
    progress.say("Fitting the model of rises")
    said, sides = rises.predict_out_of_fold(studied, dataset.inputs), rises.splits(studied)
    plain = rises.predict_out_of_fold(studied, ["ratings"]) if config.trains else None
    metrics = _rise_metrics(said, plain, config.seed)
    train = studied.iloc[sides[0][0]] if config.has_test_set else studied
    model, counts = rises.fit(train, dataset.inputs), _counts(train, said)
    described = in_readers_numbers(dataset.answered)
    tables = {"samples": _samples(dataset), "distributions": _distributions(described)}
    if config.trains:
        model.card = with_training_keys(model.card, train, dataset.provenance)
        if config.holdout and (advice := advice_model_of(dataset, ~config.is_test(dataset.rows))):
            model.card.details[ADVICE] = advice.model_dump(mode="json")
        tables["leaks"] = _leaks(dataset, rises, metrics)
        if len(dataset.unthreaded):
            of_ratings = rises.fit(train, ["ratings"])
            tables["replication"] = replication_table(dataset.unthreaded, of_ratings, config.seed)
    tables |= dependence_tables(described, config.seed)
    tables |= effect_tables(dataset.rows, dataset.answered, config.seed)
    metrics |= _effect_metrics(tables["effects"])
    notes = []
    if config.representation and can_learn():
        from peerscope.studies.rebuttals.representation import learn_representation

        learnt = learn_representation(dataset)
        tables, metrics = tables | learnt.tables, metrics | learnt.metrics
        counts, notes = counts | learnt.counts, [learnt.note]
    tables["takeaways"] = takeaway_table(tables, by_proxies=config.labeller == PROXIES)
    progress.say("Auditing the result")
    papers = [[tuple(studied["paper_id"].iloc[own].unique()) for own in side] for side in sides]
    return dataset.result(
        {name: estimate for name, estimate in metrics.items() if estimate},
        audit_rises(dataset, rises, metrics.get("rise_auc_over_ratings")),
        counts=counts,
        tables=tables | {"inputs": pd.DataFrame({"input": dataset.inputs})},
        predictions=Predictions(said.reset_index(drop=True)),
        splits=tuple(Split(fit, held, config.describe_splits(len(sides))) for fit, held in papers),
        notes=notes,
        predictor=model,
    )


def _rise_metrics(
    said: pd.DataFrame, plain: pd.DataFrame | None, seed: int
) -> dict[str, Estimate | None]:
    """`plain` is what the ratings alone say."""
    metrics, low = {}, said["rating_initial"].round() < LOW
    for prefix, own in (("", said), ("ratings_", plain)):
        if own is not None:
            metrics[f"{prefix}rise_auc"] = auc_of(own, seed)
            metrics[f"{prefix}rise_auc_below_{LOW}"] = auc_of(own[low], seed)
    if plain is not None:
        metrics["rise_auc_over_ratings"] = auc_of(said, seed, over=plain)
    return metrics


def _effect_metrics(effects: pd.DataFrame) -> dict[str, Estimate | None]:
    return {
        f"{prefix}_{row['choice']}": Estimate(
            row[design], row[f"{design}_low"], row[f"{design}_high"], row["n"], 0.0
        )
        for row in effects[effects["venue"] == ALL].to_dict("records")
        for design, prefix in (("adjusted", "effect"), ("within", "within_effect"))
        if pd.notna(row[design])
    }


def _leaks(
    dataset: ThreadDataset, rises: RiseFitter, metrics: dict[str, Estimate | None]
) -> pd.DataFrame:
    """The study's model again with each further input, and on each other choice of threads."""
    config, answered, inputs = dataset.config, dataset.answered, dataset.inputs
    studied, rows = dataset.studied, list[dict[str, Any]]()

    def add(name: str, threads: pd.DataFrame, own: tuple[str, ...], auc: Estimate | None) -> None:
        figures = auc.columns("auc") if auc else {}
        verdict = Audit(tuple(check_design(answered, threads, own))).verdict
        rows.append({"change": name, "n": len(threads), **figures, "audit": verdict.value})

    add("ratings alone", studied, ("ratings",), metrics["ratings_rise_auc"])
    add("as studied", studied, inputs, metrics["rise_auc"])
    trials = {
        f"with {group}": (studied, (*inputs, group))
        for group in INPUTS
        if group not in inputs and studied[columns_of([group])].notna().to_numpy().any()
    }
    for name in ("answered", "replied", "unedited"):
        trials |= {f"{name} threads": (selected(answered, name), inputs)}
    del trials[f"{config.threads} threads"]
    trials = {name: trial for name, trial in trials.items() if len(trial[0])}
    with progress.bar("Trying what would leak", len(trials)) as advance:
        for name, (threads, own) in trials.items():
            said = rises.predict_out_of_fold(threads, own) if rises.can_fit(threads) else None
            add(name, threads, own, None if said is None else auc_of(said, config.seed))
            advance(1)
    return pd.DataFrame(rows)


def _samples(dataset: ThreadDataset) -> pd.DataFrame:
    threads, answered = dataset.rows, dataset.answered
    samples = {
        "unanswered": threads[~threads["answered"]],
        "answered": answered,
        "replied": selected(answered, "replied"),
        "answered, no reply": answered[~answered["reviewer_replied"]],
    }
    rows = [
        (name, len(own), own["label"].mean(), (own["rating_change"] < 0).mean())
        for name, own in samples.items()
    ]
    return pd.DataFrame(rows, columns=["sample", "n", "rose", "fell"])


def _distributions(answered: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (sample, name, value, n)
        for sample in SAMPLES
        for name in (*OUTCOMES, *SUBSCORES)
        for value, n in selected(answered, sample)[name]
        .round(2)
        .value_counts()
        .sort_index()
        .items()
    ]
    return pd.DataFrame(rows, columns=["sample", "variable", "value", "n"])


def _counts(train: pd.DataFrame, test: pd.DataFrame) -> dict[str, int]:
    counts: dict[str, int] = {}
    for side, threads in (("train", train), ("test", test)):
        counts |= {f"n_{side}": len(threads), f"n_{side}_rose": int(threads["label"].sum())}
        counts[f"n_{side}_papers"] = threads["paper_id"].nunique()
    return counts
