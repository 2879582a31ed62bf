"""Run the rebuttal study: predict rating increases, test dependence, estimate effects, audit."""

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
from peerscope.studies.custom import Features
from peerscope.studies.rebuttals.advice_model import fit_advice_model
from peerscope.studies.rebuttals.audit import (
    audit_rises,
    check_custom,
    check_design,
    leaking_choices,
)
from peerscope.studies.rebuttals.config import RebuttalsConfig
from peerscope.studies.rebuttals.custom import with_custom
from peerscope.studies.rebuttals.dataset import (
    ThreadDataset,
    has_train_extra,
    prepare,
    thread_subset,
)
from peerscope.studies.rebuttals.dependence import (
    OUTCOMES,
    SAMPLES,
    dependence_tables,
    takeaway_table,
)
from peerscope.studies.rebuttals.effects import ALL, effect_tables
from peerscope.studies.rebuttals.rises import RiseFitter, estimate_auc, replication_table
from peerscope.studies.result import StudyResult
from peerscope.studies.sampling import with_training_keys
from peerscope.studies.study import Fitted

TOP_RATING = 8
"""Ratings that round to this or more on the reference scale hardly rise, which inflates an AUC."""


def study_rebuttals(
    corpus: Corpus,
    config: RebuttalsConfig | None = None,
    *,
    choices: Features | None = None,
    features: Features | None = None,
) -> StudyResult:
    """Find which ratings rise after a rebuttal, in this process, without Prefect or MLflow.

    Args:
        corpus: The workspace. It needs discussions, and ratings from before and after them.
        config: The options. By default, the study chooses the venues.
        choices: Your own choices of the authors, whose effects are estimated like the others':
            functions from the rebuttal's text to True or False by name, or a DataFrame by id.
        features: Further numbers for the model that predicts rises, in the same two forms.

    Example:
        >>> result = study_rebuttals(corpus, RebuttalsConfig(train="iclr2024"))
        >>> result.metrics["rise_auc"], result.tables["effects"]
        >>> study_rebuttals(corpus, choices={"thanks": lambda text: "thank" in text.lower()})
    """
    dataset = with_custom(prepare(corpus, config or RebuttalsConfig()), choices, features)
    return FittedThreads(dataset).result()


class FittedThreads(Fitted):
    """`FittedThreads` holds the out-of-fold predictions of rating increases."""

    def __init__(self, dataset: ThreadDataset) -> None:
        progress.say("Fitting the model of rises")
        self._dataset, self._fitter = dataset, RiseFitter(dataset)
        self._predictions = self._fitter.predict_out_of_fold(dataset.studied, dataset.inputs)

    def measure(self) -> StudyResult:
        return _measure(self._dataset, self._fitter, self._predictions)

    def audit(self, result: StudyResult) -> Audit:
        return audit_rises(self._dataset, self._fitter, result.metrics.get("rise_auc_over_ratings"))


def _measure(dataset: ThreadDataset, fitter: RiseFitter, predictions: pd.DataFrame) -> StudyResult:
    """Score the predictions, test for dependence, and estimate the effects."""
    config, studied = dataset.config, dataset.studied
    baseline = fitter.predict_out_of_fold(studied, ["ratings"]) if config.trains else None
    metrics, splits = _rise_metrics(predictions, baseline, config.seed), fitter.splits(studied)
    if dataset.features:
        built_in = fitter.predict_out_of_fold(studied, [g for g in dataset.inputs if g in INPUTS])
        metrics["rise_features_gain"] = estimate_auc(predictions, config.seed, built_in)
    train = studied.iloc[splits[0][0]] if config.has_test_set else studied
    model, counts = fitter.fit(train, dataset.inputs), _count_splits(train, predictions)
    described = dataset.answered
    if described["venue"].nunique() <= 1:  # Tables of one venue show ratings on its own scale.
        first, final = described["given_initial"], described["given_final"]
        ratings = {"rating_initial": first, "rating_final": final, "rating_change": final - first}
        described = described.assign(**ratings)
    tables = {"samples": _sample_table(dataset), "distributions": _distribution_table(described)}
    if config.trains:
        model.card = with_training_keys(model.card, train, dataset.provenance)
        if config.holdout and (advice := fit_advice_model(dataset, ~config.is_test(dataset.rows))):
            model.card.details[ADVICE] = advice.model_dump(mode="json")
        tables["leaks"] = _leak_table(dataset, fitter, metrics)
        if len(unthreaded := dataset.unthreaded):
            ratings_model = fitter.fit(train, ["ratings"])
            tables["replication"] = replication_table(unthreaded, ratings_model, config.seed)
    tables |= dependence_tables(described, config.seed)
    custom, leaking = dataset.choices.values if dataset.choices else None, leaking_choices(dataset)
    tables |= effect_tables(
        dataset.rows, dataset.answered, config.seed, custom=custom, leaking=leaking
    )
    metrics |= _effect_metrics(tables["effects"])
    notes = [
        f"{row['wording']} is {row['verdict']}."
        for row in tables["effects"][tables["effects"]["venue"] == ALL].to_dict("records")
        if custom is not None and row["choice"] in custom and row["verdict"].startswith("refused")
    ]
    if config.representation and has_train_extra():
        from peerscope.studies.rebuttals.representation import learn_representation

        representation = learn_representation(dataset)
        tables, metrics = tables | representation.tables, metrics | representation.metrics
        counts, notes = counts | representation.counts, [*notes, representation.note]
    tables["takeaways"] = takeaway_table(tables, by_proxies=config.labeller == PROXIES)
    papers = [[tuple(studied["paper_id"].iloc[idx].unique()) for idx in split] for split in splits]
    how = config.describe_splits(len(splits))
    return dataset.result(
        {name: estimate for name, estimate in metrics.items() if estimate},
        Audit(()),
        counts=counts,
        tables=tables | {"inputs": pd.DataFrame({"input": dataset.inputs})},
        predictions=Predictions(predictions.reset_index(drop=True)),
        splits=[Split(train_ids, test_ids, how) for train_ids, test_ids in papers],
        notes=notes,
        predictor=model,
    )


def _rise_metrics(
    predictions: pd.DataFrame, baseline: pd.DataFrame | None, seed: int
) -> dict[str, Estimate | None]:
    """Return the AUCs of the model and of the `baseline`, which reads the ratings alone."""
    metrics, below_top = {}, predictions["rating_initial"].round() < TOP_RATING
    for prefix, rows in (("", predictions), ("ratings_", baseline)):
        if rows is not None:
            metrics[f"{prefix}rise_auc"] = estimate_auc(rows, seed)
            metrics[f"{prefix}rise_auc_below_{TOP_RATING}"] = estimate_auc(rows[below_top], seed)
    if baseline is not None:
        metrics["rise_auc_over_ratings"] = estimate_auc(predictions, seed, baseline)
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


def _leak_table(
    dataset: ThreadDataset, fitter: RiseFitter, metrics: dict[str, Estimate | None]
) -> pd.DataFrame:
    """Refit with each further input and on each other subset. List the AUCs and audit verdicts."""
    config, answered, inputs = dataset.config, dataset.answered, dataset.inputs
    studied, rows = dataset.studied, list[dict[str, Any]]()
    own_findings = check_custom(studied, dataset.features)

    def add(name: str, subset: pd.DataFrame, groups: tuple[str, ...], auc: Estimate | None) -> None:
        figures = auc.columns("auc") if auc else {}
        own = own_findings if set(groups) - set(INPUTS) else []
        verdict = Audit((*check_design(answered, subset, groups), *own)).verdict
        rows.append({"change": name, "n": len(subset), **figures, "audit": verdict.value})

    add("ratings alone", studied, ("ratings",), metrics["ratings_rise_auc"])
    add("as studied", studied, inputs, metrics["rise_auc"])
    train = studied.iloc[fitter.splits(studied)[0][0]]  # A model ignores what it never saw.
    trials = {
        f"with {group}": (studied, (*inputs, group))
        for group, columns in INPUTS.items()
        if group not in inputs and train[list(columns)].notna().to_numpy().any()
    }
    for name in ("answered", "replied", "unedited"):
        if name != config.threads and len(subset := thread_subset(answered, name)):
            trials[f"{name} threads"] = subset, inputs
    with progress.bar("Measuring each possible leak", len(trials)) as advance:
        for name, (subset, groups) in trials.items():
            auc = None
            if fitter.can_fit(subset):
                auc = estimate_auc(fitter.predict_out_of_fold(subset, groups), config.seed)
            add(name, subset, groups, auc)
            advance(1)
    return pd.DataFrame(rows)


def _sample_table(dataset: ThreadDataset) -> pd.DataFrame:
    """Return the size of each subset of threads, and the proportions whose rating rose and fell."""
    threads, answered = dataset.rows, dataset.answered
    samples = {
        "unanswered": threads[~threads["answered"]],
        "answered": answered,
        "replied": thread_subset(answered, "replied"),
        "answered, no reply": answered[~answered["reviewer_replied"]],
    }
    rows = [
        (name, len(sample), sample["label"].mean(), (sample["rating_change"] < 0).mean())
        for name, sample in samples.items()
    ]
    return pd.DataFrame(rows, columns=["sample", "n", "rose", "fell"])


def _distribution_table(answered: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for sample in SAMPLES:
        for name in (*OUTCOMES, *SUBSCORES):
            counts = thread_subset(answered, sample)[name].round(2).value_counts().sort_index()
            rows += [(sample, name, value, n) for value, n in counts.items()]
    return pd.DataFrame(rows, columns=["sample", "variable", "value", "n"])


def _count_splits(train: pd.DataFrame, test: pd.DataFrame) -> dict[str, int]:
    counts: dict[str, int] = {}
    for split, threads in (("train", train), ("test", test)):
        counts |= {f"n_{split}": len(threads), f"n_{split}_rose": int(threads["label"].sum())}
        counts[f"n_{split}_papers"] = threads["paper_id"].nunique()
    return counts
