"""Run the reliability study's analyses on each venue, and pool the venues into its metrics."""

import math
from collections.abc import Mapping

import pandas as pd

from peerscope.core import progress
from peerscope.corpus.corpus import Corpus
from peerscope.evaluation.intervals import Estimate
from peerscope.features.resubmissions import find_links, resubmissions
from peerscope.studies.dataset import naming_private_notes
from peerscope.studies.reliability import changes, decisions, returns
from peerscope.studies.reliability.agreement import agreement, chance_agreement, icc
from peerscope.studies.reliability.audit import audit_ratings
from peerscope.studies.reliability.caveats import caveats
from peerscope.studies.reliability.config import ALL, ReliabilityConfig
from peerscope.studies.reliability.dataset import RatingDataset, prepare
from peerscope.studies.reliability.decisions import DecidedPapers
from peerscope.studies.reliability.panels import Panels
from peerscope.studies.reliability.published import published_table
from peerscope.studies.reliability.resampling import resample
from peerscope.studies.reliability.review_habits import review_habits
from peerscope.studies.reliability.second_panel import SecondPanel
from peerscope.studies.reliability.tables import Keys, Tables
from peerscope.studies.result import StudyResult

_METRICS = {
    "agreement": (
        *("exact_agreement", "within_one_step", "reviewer_correlation"),
        *("icc", "krippendorff_alpha"),
    ),
    "second_panel": ("accepted_again", "accepted_again_published"),
}


def study_reliability(corpus: Corpus, config: ReliabilityConfig | None = None) -> StudyResult:
    """Measure how much of a decision is luck, in this process, without Prefect or MLflow.

    Args:
        corpus: The workspace. It needs papers with two or more ratings.
        config: The options. By default, the study reads the final ratings of all venues.

    Example:
        >>> result = study_reliability(corpus, ReliabilityConfig(phase="review"))
        >>> result.metrics["icc"], result.tables["agreement"]
    """
    config = config or ReliabilityConfig()
    with naming_private_notes(corpus, config.include_private):
        dataset = prepare(corpus, config)
    return evaluate(dataset)


def evaluate(dataset: RatingDataset) -> StudyResult:
    """Run every analysis on a prepared dataset, and audit it."""
    collected, seed = Tables(), dataset.config.seed
    progress.say("Measuring agreement, and simulating second panels")
    for (venue, ratings), panels in dataset.panels.items():
        keys = {"venue": venue, "ratings": ratings}
        _add_agreement(collected, keys, panels, seed)
        _add_decisions(collected, keys, panels, seed)
    for venue in dataset.changed:
        reviews = changes.paired(dataset.rows[dataset.rows["venue"] == venue])
        samples, papers = changes.rating_changes(reviews, seed), reviews["paper_id"].nunique()
        collected.add_samples("changes", {"venue": venue}, papers, samples)
        collected.add("outcome_by_change", {"venue": venue}, changes.outcome_by_change(reviews))
    for name, reviews in dataset.reviews.groupby("venue"):
        collected.add("reviews", {"venue": name}, review_habits(reviews, seed))
    tables = collected.frames() | {"outcomes": _outcome_table(dataset)}
    progress.say("Finding resubmissions")
    links = find_links(dataset.texts)
    if len(returned := resubmissions(links)):
        tables["resubmissions"] = returns.with_ratings(dataset, returned)
        tables["returns"] = returns.return_table(dataset, tables["resubmissions"])
    tables["published"] = published_table(dataset, tables)
    studied = [p for (_, ratings), p in dataset.panels.items() if ratings == dataset.config.ratings]
    counts = {
        "n_papers": sum(map(len, studied)),
        "n_ratings": sum(int(panels.counts.sum()) for panels in studied),
        "n_resubmissions": len(returned),
    }
    metrics = _metrics(dataset, tables, studied)
    return dataset.result(
        metrics,
        audit_ratings(dataset, links),
        tables={name: table for name, table in tables.items() if len(table)},
        counts=counts,
        notes=list(caveats(dataset, metrics)),
    )


def _add_agreement(tables: Tables, keys: Keys, panels: Panels, seed: int) -> None:
    for area, part in {ALL: panels, **panels.by_area()}.items():
        samples = agreement(part, seed)
        if area == ALL and len(kept := part.without_withdrawn):
            samples["icc_without_withdrawn"] = icc(*resample(kept.counts, seed), kept.values)
        tables.add_samples("agreement", {**keys, "area": area}, len(part), samples)
    totals = zip(panels.values, panels.counts.sum(axis=0), strict=True)
    tables.add("distribution", keys, [{"rating": value, "reviews": int(n)} for value, n in totals])


def _add_decisions(tables: Tables, keys: Keys, panels: Panels, seed: int) -> None:
    if not (papers := DecidedPapers.from_panels(panels, seed)):
        return
    second_panel, decided = SecondPanel(papers), papers.panels
    samples = second_panel.summary() | papers.summary()
    kept = DecidedPapers.from_panels(decided.without_withdrawn, seed)
    samples |= {"auc_without_withdrawn": kept.summary()["auc"]} if kept else {}
    tables.add_samples("second_panel", {**keys, "area": ALL}, len(decided), samples)
    for size, samples in second_panel.by_size().items():
        tables.add_samples("panel_size", {**keys, "reviewers": size}, len(decided), samples)
    for area, part in decided.by_area().items():
        if in_area := DecidedPapers.from_panels(part, seed):
            samples = SecondPanel(in_area).summary(published=False) | in_area.summary()
            tables.add_samples("second_panel", {**keys, "area": area}, len(part), samples)
    tables.add("acceptance_by_rating", keys, decisions.acceptance_by_rating(decided))
    tables.add("areas", keys, decisions.area_outcomes(decided, seed))


def _outcome_table(dataset: RatingDataset) -> pd.DataFrame:
    """Count each venue's papers, by outcome, and its reviews."""
    by_venue = dataset.papers.groupby("venue")
    labels = by_venue["label"].value_counts().unstack(fill_value=0)
    reviews = dataset.rows["venue"].value_counts().reindex(labels.index, fill_value=0)
    counts = pd.DataFrame({"papers": by_venue.size(), "reviews": reviews})
    table = counts.join(labels).assign(acceptance_rate=by_venue["accepted"].mean())
    return table.reset_index()


def _metrics(
    dataset: RatingDataset, tables: Mapping[str, pd.DataFrame], studied: list[Panels]
) -> dict[str, Estimate]:
    """Return the mean over the venues of each metric that is defined, with what chance gives."""
    sizes = pd.Series(map(len, studied))
    baselines = sizes @ pd.DataFrame(map(chance_agreement, studied)) / sizes.sum()
    metrics = {}
    for table, names in _METRICS.items():
        for row in tables[table].to_dict("records") if table in tables else ():
            if (row["venue"], row["ratings"]) != (ALL, dataset.config.ratings):
                continue
            for name in names:
                value, low, high = (row[name + end] for end in ("", "_low", "_high"))
                baseline = float(baselines.get(name, row.get("acceptance_rate")))
                if not math.isnan(value + low + high):
                    metrics[name] = Estimate(value, low, high, row["papers"], baseline)
    return metrics
