"""A rating is read on its year's scale, and compared across years by its place."""

import numpy as np
import pandas as pd
import pytest

from helpers import decision, review, submission, write, write_notes
from peerscope import Corpus, PeerscopeError, RebuttalsConfig, ReviewsConfig
from peerscope.core.settings import Settings
from peerscope.corpus.families import describe_venue
from peerscope.corpus.review_fields import REVIEW_PARTS
from peerscope.features.ratings import RATINGS, RatingScale
from peerscope.features.score_classes import classify_ratings
from peerscope.models.rise import READS_PLACES
from peerscope.models.rise.model import RiseModel
from peerscope.reports.corpus_plots import rating_plots
from peerscope.studies.rebuttals import first_scores
from peerscope.studies.rebuttals.dataset import select_threads
from peerscope.studies.rebuttals.threads import thread_rows
from peerscope.studies.reviews.dataset import prepare
from peerscope.studies.venue_scales import NO_SCALE, rescale_scores
from peerscope.tools.advise.forum import read_forum
from rebuttal_helpers import comment_note

PAPERS = 20
FOUR_POINTS = (
    "scale = [1, 2, 3, 4]\naccept_from = 3\nform.review_scores.confidence = [1, 2, 3, 4]\n"
)


def get_scale(venue):
    return RatingScale.from_facts(describe_venue(venue, Settings()))


def import_year(corpus, folder, venue, ratings, raised_to=None):
    """Each paper gets the same first ratings, and its first reviewer may then raise theirs."""
    first, last = [], []
    for at in range(PAPERS):
        paper = f"{venue}-{at}"
        last += [submission(paper), decision(paper, "Accept" if at % 2 else "Reject")]
        for number, rating in enumerate(ratings, 1):
            name = f"{paper}-{number}"
            first.append(review(name, paper, rating, number=number))
            last.append(comment_note(f"answer-{name}", paper, name, "2020-11-15", "Our answer."))
            raises = number == 1 and raised_to
            last.append(review(name, paper, raised_to, "2020-11-21") if raises else first[-1])
    group = f"{venue[:-4].upper()}.cc/{venue[-4:]}"
    for notes, seen in ((first, "2020-11-10"), (last, "2021-03-01")):
        path = write_notes(folder / f"{venue}-{seen}.jsonl", *notes)
        write(path, path.read_text().replace("ICLR.cc/2021", group))
        corpus.import_paths(path, seen=seen)


@pytest.fixture(scope="module")
def years(tmp_path_factory):
    """The venue tide2022 states a scale of four points, and kite2022 states none."""
    folder = tmp_path_factory.mktemp("years")
    dates = "review = 2020-11-10\ndiscussion = 2020-11-11\ndecision = 2021-01-12\n"
    settings = f"[venues.tide2022]\n{dates}{FOUR_POINTS}[venues.kite2022]\n{dates}"
    write(folder / "workspace" / "peerscope.toml", settings)
    corpus = Corpus(folder / "workspace")
    import_year(corpus, folder, "iclr2021", (3, 4, 8), raised_to=5)
    import_year(corpus, folder, "tide2022", (2, 3, 4), raised_to=3)
    import_year(corpus, folder, "kite2022", (2, 3, 4), raised_to=3)
    return corpus


@pytest.mark.parametrize(
    ("venue", "classes"),
    [
        ("iclr2019", [0, 0, 0, 0, 1, 2, 3, 3, 3, 3]),
        ("iclr2020", [0, 0, 2, 3]),
        ("iclr2024", [0, 0, 1, 2, 3, 3]),
        ("iclr2026", [0, 0, 1, 2, 3, 3]),
        ("iclr2027", [0, 1, 2, 3]),
        ("neurips2024", [0, 0, 0, 1, 2, 3, 3, 3, 3, 3]),
        ("icml2025", [0, 1, 2, 3, 3]),
    ],
)
def test_the_classes_follow_from_the_scale_and_its_line(venue, classes):
    scale = get_scale(venue)
    assert classify_ratings(scale, scale.values).tolist() == classes
    assert np.isnan(classify_ratings(scale, [scale.values[-1] + 1, np.nan])).all()


def test_ratings_with_the_same_place_in_their_years_are_read_alike():
    borderline = {"iclr2021": 5, "iclr2024": 5, "iclr2026": 4, "iclr2027": 2}
    for venue, rating in borderline.items():
        assert get_scale(venue).on_reference(rating) == pytest.approx(5, abs=0.1)
    assert get_scale("iclr2021").on_reference(range(1, 11)).tolist() == list(range(1, 11))


@pytest.mark.parametrize("venue", ["iclr2025", "neurips2024", "neurips2025", "icml2025", "arr2025"])
def test_without_counts_the_line_is_the_anchor(venue):
    scale = get_scale(venue)
    places = scale.on_reference(scale.values)
    assert (np.diff(places) > 0).all()
    assert ((places > 5.5) == (np.array(scale.values) >= scale.accept_from)).all()


def test_ratings_that_nobody_gave_keep_their_order():
    scale = RatingScale((1, 2, 3, 4, 5), 3, {1: 90_000, 2: 30_000})
    assert (np.diff(scale.on_reference(scale.values)) > 0).all()


@pytest.mark.parametrize(
    ("ratings", "accept_from"),
    [
        ([3, 5, 6, 8], 6),
        ([1, 2, 3, 4] * 75, 3),
        ([1, 2, 3, 4] * 10, None),
        ([6, 8, 8], None),
        (np.linspace(1, 9, 400), None),
    ],
)
def test_ratings_show_a_scale_only_beyond_doubt(ratings, accept_from):
    scale = RatingScale.from_ratings(ratings)
    assert (scale and scale.accept_from) == accept_from


def test_a_default_study_leaves_out_a_venue_without_a_scale_and_counts_it(years):
    dataset, chosen = prepare(years, ReviewsConfig()), select_threads(years, RebuttalsConfig())
    for study in (dataset, chosen):
        assert (study.config.train, study.config.test) == (("iclr2021",), ("tide2022",))
        assert study.dropped.counts()[NO_SCALE].total() == 3 * PAPERS
        assert "[venues.kite2022]" in study.notes[0]
    assert not set(REVIEW_PARTS) & set(chosen.threads)
    rated_4 = dataset.rows.query("rating == 4").groupby("venue")["score_class"].first()
    assert rated_4.to_dict() == {"iclr2021": 0, "tide2022": 3}


def test_a_venue_without_a_scale_that_is_asked_for_says_how_to_state_one(years):
    for ask in (
        lambda: prepare(years, ReviewsConfig(train="kite2022")),
        lambda: select_threads(years, RebuttalsConfig(test="kite2022")),
        lambda: read_forum(years.workspace, "kite2022-0", None, [], False),
    ):
        with pytest.raises(PeerscopeError, match=r"under \[venues.kite2022\], like scale ="):
            ask()
    forum = read_forum(years.workspace, "tide2022-0", None, [], False)
    assert (forum.scale.values, [row.rating for row in forum.reviews]) == ((1, 2, 3, 4), [3, 3, 4])


def test_the_record_gives_places_by_its_first_ratings_alone(years, monkeypatch):
    monkeypatch.setattr(first_scores, "_MIN_FIRST_RATINGS", 3 * PAPERS)
    scales = first_scores.counted_scales(years, ["iclr2021", "tide2022"])
    assert scales["tide2022"].first_counts == {1: 0, 2: PAPERS, 3: PAPERS, 4: PAPERS}
    assert scales["iclr2021"] == get_scale("iclr2021")
    raised, middle, top = thread_rows(years, ["tide2022"])[0].head(3).to_dict("records")
    assert (raised["given_initial"], raised["label"], top["step"]) == (2, 1, 0)
    assert raised["rating_final"] == middle["rating_initial"] == pytest.approx(5, abs=0.2)


def test_confidence_is_pooled_on_one_range(years):
    reviews = pd.DataFrame({"venue": ["iclr2021", "tide2022", "tide2022"], "confidence": [4, 4, 1]})
    assert rescale_scores(years, reviews)["confidence"].tolist() == [4, 5, 1]


def test_a_plot_of_several_scales_says_how_it_compares_them(years):
    plots = rating_plots(years, {venue: venue for venue in years.venues()}, flags="")
    assert len(plots) == 2
    for plot in plots:
        assert "percentile" in plot.caption and "kite2022, which is left out" in plot.caption


def test_a_saved_model_of_rises_gets_ratings_as_it_was_trained_on_them(
    years, tmp_path, monkeypatch
):
    monkeypatch.setattr(first_scores, "_MIN_FIRST_RATINGS", 0)
    monkeypatch.setattr(first_scores, "_MIN_SHARE_OF_YEAR", 0)
    model = RiseModel(RATINGS).fit(thread_rows(years, ["tide2022"])[0])

    def first_ratings_read():
        model.save(tmp_path)
        config = RebuttalsConfig(model=str(tmp_path), test="iclr2021")
        return set(select_threads(years, config).threads["rating_initial"])

    assert first_ratings_read().isdisjoint({3, 4, 8})
    del model.card.details[READS_PLACES]
    assert first_ratings_read() == {3, 4, 8}


def test_for_a_model_trained_on_numbers_a_short_scale_is_stretched_evenly(years):
    threads = thread_rows(years, ["tide2022"], by_place=False)[0]
    stretched = {1: 1, 2: 4, 3: 7, 4: 10}
    assert threads["rating_initial"].tolist() == threads["given_initial"].map(stretched).tolist()
    assert set(threads["confidence_initial"]) == {4}
    assert set(thread_rows(years, ["tide2022"])[0]["confidence_initial"]) == {5}


def test_a_model_of_rises_keeps_its_level_on_a_scale_with_wider_steps():
    rng = np.random.default_rng(0)
    first = rng.integers(2, 9, 4000).astype(float)
    rose = (rng.random(4000) < np.where(first < 6.5, 0.3, 0.03)).astype(int)
    others = dict.fromkeys(("others_mean", "others_min", "others_max"), 5.0) | {"n_others": 2}
    threads = pd.DataFrame({"rating_initial": first, "label": rose, **others})
    threads = threads.assign(venue="iclr2021", paper_id="p")
    # On the reference scale, a ten-point year's steps differ from 1 by a few hundredths.
    model = RiseModel(RATINGS).fit(threads.assign(step=np.where(first < 6.5, 1.03, 1)))
    assert model.predict(threads.assign(step=1.5)).mean() == pytest.approx(rose.mean(), abs=0.03)
