"""Building the acceptance study's dataset: choose venues and a phase, then load and drop papers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from peerscope.core.digests import fingerprint
from peerscope.core.dropped import Dropped
from peerscope.core.errors import InputError, NotEnoughDataError, missing_extra_message
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST, Phase
from peerscope.documents.input_names import PICTURES
from peerscope.evaluation.cross_validation import group_same_work
from peerscope.features.domains import UNTITLED
from peerscope.features.sketches import near_duplicates
from peerscope.models.blend import CAN_WEIGH
from peerscope.models.predictor import Card
from peerscope.models.targets import STANDARD_RATING
from peerscope.studies.acceptance.config import AcceptanceConfig
from peerscope.studies.acceptance.folds import Fit, fit_functions
from peerscope.studies.acceptance.inputs import Inputs
from peerscope.studies.custom import CustomColumns
from peerscope.studies.dataset import Dataset, Remaining, drop_overlap, drop_papers
from peerscope.studies.result import Provenance, table_digest
from peerscope.studies.splitting import (
    CLASSES,
    MIN_PER_CLASS,
    choose_venues,
    class_counts,
    is_outside_sample,
    venue_pool,
)

_NO_DECISION_REASONS = {
    "undecided": "no decision",
    "withdrawn": "withdrawn before a decision",
    "desk_reject": "desk-rejected",
    "workshop": "invited to the workshop track",
}
_NON_INPUT_COLUMNS = ["title", "final_title", "tier", "withdrawn", "decision_source"]


@dataclass(frozen=True, eq=False)
class PaperDataset(Dataset[AcceptanceConfig]):
    """Each row is a paper with its inputs and `label` (1 is accepted).

    `keys` identify the paper, `group` joins its resubmissions, `cues` are signs of a leaked
    decision, and `testable` is false if class balancing keeps it out of test sets.
    """

    columns: tuple[str, ...]
    """The models read these columns."""
    rates: pd.DataFrame
    """Each venue has a count of `decided` papers, studied or not, and an `acceptance_rate`."""
    fits: Sequence[Fit]
    """These fit the config's models, or the user's custom one. A trained model needs none."""
    features: CustomColumns | None = None
    """These are the user's own features, which are among `columns`."""


def prepare(
    corpus: Corpus, config: AcceptanceConfig, venues: Sequence[str] | None = None
) -> PaperDataset:
    """Choose the study's papers and read their inputs."""
    corpus, card = corpus.with_private(config.include_private), config.card
    config, notes = resolve_config(corpus, config, venues)
    columns = config.columns
    inputs = Inputs(corpus, config.input, config.named_venues, config.source)
    papers, dropped = inputs.load(str(config.phase), columns)
    for label, reason in _NO_DECISION_REASONS.items():
        papers, dropped = drop_papers(papers, papers["label"] == label, reason, dropped)
    if config.predicts_rating:
        papers, dropped = _with_mean_ratings(corpus, config, papers, dropped)
    if config.domain:
        papers, dropped = _filter_domain(papers, config.domain, dropped)
    papers["domain"] = papers["domain"].fillna(UNTITLED)
    papers["group"] = group_papers(papers)
    was_trained_on = is_training_paper(card, papers) if card else None
    papers, dropped = drop_overlap(papers, config, was_trained_on, dropped, drop_papers)
    papers, dropped = inputs.add_excerpts(papers, set(columns) & set(PICTURES), dropped)
    is_unsampled = is_outside_sample(papers, config, config.seed)
    papers, dropped = drop_papers(papers, is_unsampled, "not in the sample", dropped)
    papers, dropped = inputs.add_excerpts(papers, set(columns) - set(PICTURES), dropped)
    papers, dropped = _balance_classes(papers, config, dropped)
    if member := config.member_card:
        papers, dropped = _keep_member_out_of_tests(papers, config, member, dropped)
    for split_venues in filter(None, (config.train, config.test)):
        if set(papers["label"][papers["venue"].isin(split_venues)]) != set(CLASSES):
            names = ", ".join(split_venues)
            raise NotEnoughDataError(
                f"One class is empty in {names} once papers are left out ({dropped!s})."
            )
    papers["label"] = (papers["label"] == "accept").astype(int)
    papers = papers.drop(columns=[*_NON_INPUT_COLUMNS, "cut_after_references"], errors="ignore")
    view = corpus.view(str(config.phase), inputs.venues)
    content = fingerprint([_papers_digest(papers), dropped, columns])
    provenance = Provenance.from_view(content, corpus, view, card or member)
    notes = (*provenance.notes, *notes, *_dataset_notes(papers, config, inputs))
    papers, rates = inputs.add_embeddings(papers, columns), acceptance_rates(view.outcomes)
    return PaperDataset(
        config, corpus, papers, dropped, provenance, notes, columns, rates, fit_functions(config)
    )


def resolve_config(
    corpus: Corpus, config: AcceptanceConfig, allowed: Sequence[str] | None = None
) -> tuple[AcceptanceConfig, tuple[str, ...]]:
    """Fill in `train`, `test` and `phase` from the `allowed` venues. Also return any notes."""
    config, named = config.with_models_input(), config.named_venues
    input_name = "abstracts" if config.input == "abstract" else "full texts"
    pool = venue_pool(corpus, named, allowed)
    if config.train and not config.trains:
        raise InputError("A trained model is only tested: name its venues with --test alone.")
    venues = named if config.train or (named and not config.trains) else [*pool, *named]
    phase, counts, notes = _choose_phase(corpus, config, venues)
    train, test = choose_venues(config, counts, trains=config.trains)
    if not train and not test:
        hint = "" if config.input == "abstract" else " With abstracts alone, use --input abstract."
        raise NotEnoughDataError(
            f"The acceptance study needs {input_name} of accepted and of rejected papers, and no "
            f"venue has both{_filter_phrase(config)}. Crawl a venue after its decisions, or "
            f"import a folder of PDFs, Markdown or plain text with a labels.csv.{hint}"
        )
    for split, names, minimum in (("train", train, MIN_PER_CLASS), ("test", test, 1)):
        accepted, rejected = counts.loc[list(names)].sum()
        if names and min(accepted, rejected) < minimum:
            raise NotEnoughDataError(
                f"The {split} set ({', '.join(names)}) has {input_name} of {accepted} accepted and "
                f"{rejected} rejected papers{_filter_phrase(config)}. It needs {minimum} of each."
            )
    if config.trains and not train:
        raise NotEnoughDataError(
            f"No venue before {', '.join(test)} has both classes to train on. Name some with "
            "--train, or give --train alone for folds."
        )
    return config.model_copy(update={"train": train, "test": test, "phase": phase}), notes


def _choose_phase(
    corpus: Corpus, config: AcceptanceConfig, venues: Sequence[str]
) -> tuple[str, pd.DataFrame, tuple[str, ...]]:
    """Return the phase to read papers in, the class counts in it, and a note if it is late."""
    phase = config.phase or Phase.SUBMISSION.value
    inputs = Inputs(corpus, config.input, venues, config.source)
    counts, named = class_counts(inputs.available(phase), inputs.venues), config.named_venues
    if config.phase or (not named and (counts >= MIN_PER_CLASS).all(axis=1).any()):
        return phase, counts, ()
    latest = class_counts(inputs.available(LATEST), inputs.venues)
    minimum = 1 if named else MIN_PER_CLASS
    needs_latest = ((latest >= minimum) & (counts < minimum)).any(axis=1)
    lacking = [venue for venue in named or counts.index if needs_latest[venue]]
    if not lacking:
        return phase, counts, ()
    note = (
        f"In {', '.join(lacking)}, accepted or rejected papers lack versions known to be from "
        "before the reviews. This study therefore reads the last version of every paper."
    )
    return LATEST, latest, (note,)


def _filter_phrase(config: AcceptanceConfig) -> str:
    phase = f" by the {config.phase} phase" if config.phase not in (None, LATEST) else ""
    return phase + (f" in the source '{config.source}'" if config.source else "")


def group_papers(papers: pd.DataFrame) -> list[int]:
    """Return a group number for each paper. Submissions of the same work share one."""
    return group_same_work(papers["keys"], near_duplicates(list(papers["sketch"])))


def is_training_paper(card: Card, papers: pd.DataFrame) -> "pd.Series[bool]":
    """Flag the papers that the card's model was trained on, by their id, file, title or text."""
    training_keys = {*card.training_ids, *card.training_keys}
    sketches = [[int(digits, 16) for digits in line.split()] for line in card.training_sketches]
    pairs, n_train = near_duplicates([*sketches, *papers["sketch"]]), len(sketches)
    duplicates = [second - n_train for first, second, _ in pairs if first < n_train <= second]
    has_same_text = np.isin(np.arange(len(papers)), duplicates)
    return papers["keys"].map(training_keys.intersection).astype(bool) | has_same_text


def acceptance_rates(outcomes: pd.DataFrame) -> pd.DataFrame:
    decided = outcomes[outcomes["label"].isin(CLASSES)]
    accepted = (decided["label"] == "accept").groupby(decided["venue"])
    return pd.DataFrame({"decided": accepted.size(), "acceptance_rate": accepted.mean()})


def _with_mean_ratings(
    corpus: Corpus, config: AcceptanceConfig, papers: pd.DataFrame, dropped: Dropped
) -> Remaining:
    """Add each paper's last `mean_rating`, also standardised among all its venue's rated papers."""
    reviews = corpus.view(LATEST, config.named_venues).review_ratings
    last = reviews["rating_final"].fillna(reviews["rating_first"]).astype(float)
    means = last.groupby([reviews["venue"], reviews["paper_id"]]).mean()
    venues = means.groupby("venue").agg(venue_mean="mean", venue_sd="std")
    papers = papers.join(means.rename("mean_rating"), on=["venue", "paper_id"])
    papers = papers.join(venues[venues["venue_sd"] > 0], on="venue")
    papers[STANDARD_RATING] = (papers["mean_rating"] - papers["venue_mean"]) / papers["venue_sd"]
    rated = papers["venue"][papers[STANDARD_RATING].notna()]
    for names in filter(None, (config.train, config.test)):
        if not rated.isin(names).any():
            raise NotEnoughDataError(
                f"The papers of {', '.join(names)} have no ratings, or all the same. Import their "
                "reviews or a score list, or name other venues with --train and --test."
            )
    return drop_papers(papers, papers[STANDARD_RATING].isna(), "no ratings", dropped)


def _filter_domain(papers: pd.DataFrame, domain: str, dropped: Dropped) -> Remaining:
    is_in_domain = papers["domain"].fillna("").str.casefold() == domain.casefold()
    if not is_in_domain.any():
        known = ", ".join(sorted(papers["domain"].dropna().unique()))
        raise InputError(f"No paper is of the domain '{domain}'. There are: {known}.")
    return drop_papers(papers, ~is_in_domain, f"not of the domain {domain}", dropped)


def _balance_classes(papers: pd.DataFrame, config: AcceptanceConfig, dropped: Dropped) -> Remaining:
    """Undersample the larger class in each venue, and with `by_domain` in each of its domains."""
    if config.balance == "natural":
        return papers.assign(testable=True), dropped
    strata = [papers["venue"], papers["domain"]] if config.by_domain else [papers["venue"]]
    random_key = pd.Series(np.random.default_rng(config.seed).random(len(papers)))
    accepted = (papers["label"] == "accept").groupby(strata)
    n_accepted = accepted.transform("sum")
    n_minority = np.minimum(n_accepted, accepted.transform("size") - n_accepted)
    ranks = random_key.groupby([*strata, papers["label"]]).rank()
    papers = papers.assign(testable=ranks <= n_minority)
    # In folds, a paper that is never tested still trains.
    must_balance = config.is_test(papers) | (config.balance == "balanced")
    is_surplus = must_balance & ~papers["testable"]
    return drop_papers(papers, is_surplus, "to balance the classes", dropped)


def _keep_member_out_of_tests(
    papers: pd.DataFrame, config: AcceptanceConfig, member: Card, dropped: Dropped
) -> Remaining:
    """Test only on papers that the member has not seen, and flag those that can weigh it.

    Its validation papers can weigh it, but they chose its checkpoint, so they can't test it.
    """
    was_seen = is_training_paper(member, papers).groupby(papers["group"]).transform("any")
    was_validated = papers["paper_id"].isin(member.details.get("validation_ids", ()))
    flags = {"testable": papers["testable"] & ~was_seen, CAN_WEIGH: ~was_seen | was_validated}
    papers, is_test = papers.assign(**flags), config.is_test(papers)
    if papers["label"][papers["testable"] & (is_test | (not config.has_test_set))].nunique() < 2:
        raise NotEnoughDataError(
            "The member was trained on all the accepted or all the rejected test papers. Name a "
            "venue that it has not seen with --test."
        )
    return drop_papers(papers, was_seen & is_test, "the member was trained on it", dropped)


def _papers_digest(papers: pd.DataFrame) -> str:
    hashable = papers.drop(columns=["sketch", *PICTURES], errors="ignore")  # Paths move.
    hashable = hashable.assign(cues=papers["cues"].map(lambda cues: " ".join(sorted(cues))))
    hashable["keys"] = hashable["keys"].map(" ".join)
    return table_digest(hashable)


def _dataset_notes(papers: pd.DataFrame, config: AcceptanceConfig, inputs: Inputs) -> list[str]:
    notes = []
    if inputs.ignores_appendices and config.input == "features":
        notes.append(
            "Some texts were cut after their references, so every paper is measured without its "
            "appendix and its number of pages."
        )
    is_test = config.is_test(papers)
    is_new_format = is_test & ~papers["format"].isin(papers["format"][~is_test])
    if config.train and config.input != "abstract" and is_new_format.any():
        formats = " or ".join(sorted(set(papers["format"][is_new_format])))
        notes.append(
            f"{is_new_format.sum():,} test papers come as {formats}, which no training paper does. "
            "Formats count differently, so read the AUC of each venue too."
        )
    if inferred := int(papers["decision_inferred"].sum()):
        notes.append(f"{inferred:,} of the decisions were inferred by their source, not recorded.")
    if config.member and not config.has_test_set and not papers["testable"].all():
        notes.append(f"Only {papers['testable'].sum():,} papers are tested: the member saw others.")
    if config.lacks_embeddings:
        notes.append(missing_extra_message("embeddings", "One member of the stack is left out: it"))
    return notes
