"""Where a panel stands: its percentile, how such panels moved, and the papers behind its chance."""

import datetime as dt

import pytest

from helpers import write
from peerscope import PeerscopeError, advise
from peerscope.core.settings import Settings
from peerscope.corpus.families import describe_venue
from peerscope.models.advice_model import MIN_PAPERS_IN_GROUP, OutcomeCounts
from peerscope.reports.advice import describe_standing
from peerscope.studies.rebuttals.advice_model import fit_acceptance_model
from peerscope.tools.advise.standing import open_cycles


@pytest.fixture
def advice(tmp_path):
    def get_advice(ratings, venue="iclr2027", **options):
        return advise(workspace=tmp_path / "none", ratings=ratings, venue=venue, **options)

    return get_advice


def in_words(advice):
    return " ".join(" ".join(vars(figure).values()) for figure in describe_standing(advice))


def test_the_percentile_counts_ties_as_half(advice):
    rank = advice([3, 3, 2]).rank
    assert (rank.venue, rank.papers, rank.below, rank.tied) == ("iclr2027", 40458, 34323, 4231)
    assert rank.percentile == pytest.approx(100 * (34323 + 4231 / 2) / 40458)


def test_a_count_from_mid_discussion_is_dated_and_set_beside_a_whole_discussion(advice):
    so_far, whole = (result := advice([2, 3, 3])).changes
    assert (so_far.venue, so_far.match) == ("iclr2027", "same ratings")
    assert (so_far.papers, so_far.compared, so_far.rose, so_far.fell) == (3733, 3713, 516, 31)
    assert so_far.until == dt.date(2026, 11, 16) and "Most rises came after" in in_words(result)
    assert (whole.venue, whole.match, whole.until) == ("iclr2024", "like rank", None)
    assert whole.rose / whole.compared > 0.5


def test_rises_are_a_share_of_the_papers_that_stayed(advice):
    result = advice([2, 2, 1])
    assert (result.changes[0].papers, result.changes[0].withdrawn) == (6602, 1312)
    assert "1,312 (20%) were withdrawn. Of the 5,265 that stayed" in in_words(result)


@pytest.mark.parametrize(
    ("ratings", "match"),
    [([4, 1, 1], "same mean"), ([4, 4, 4], "nearest means"), ([1] * 6 + [2], "nearest means")],
)
def test_a_rare_panel_is_pooled_and_says_so(advice, ratings, match):
    changes = (result := advice(ratings)).changes[0]
    assert changes.match == match and changes.papers >= MIN_PAPERS_IN_GROUP
    assert "pooled, since few had" in in_words(result)


def test_the_chance_names_the_decided_papers_that_it_rests_on(advice):
    result = advice([3, 3, 2])
    precedents = result.precedents
    assert precedents.match == "like rank" and "iclr2027" not in precedents.venues
    assert precedents.accepted / precedents.papers == pytest.approx(result.acceptance, abs=0.05)
    assert f"the {precedents.papers:,} papers of similar rank" in in_words(result)
    own = advice([4, 4, 6, 6], "iclr2026").precedents
    assert (own.venues, own.match) == (("iclr2026",), "same ratings")


def test_frozen_ratings_are_no_evidence_that_nothing_moves(advice):
    result = advice([4, 4, 6, 6], "iclr2026")
    assert result.rank.venue == "iclr2026"
    assert [changes.venue for changes in result.changes] == ["iclr2024"]


@pytest.mark.parametrize(
    ("venue", "scale"),
    [("neurips2025", None), ("icml2025", None), ("arr", None), ("colm2025", None), (None, "1-4")],
)
def test_a_venue_without_counts_gets_no_percentile(advice, venue, scale):
    result = advice([3, 4, 4], venue, scale=scale)
    assert (result.rank, result.changes) == (None, ())
    assert "Percentile not known" in in_words(result) and "roughly" in in_words(result)


def test_another_year_of_the_conference_stands_in_under_its_own_name(advice):
    assert "Percentile in iclr2024" in in_words(advice([5, 6, 8], "iclr2025"))


def test_final_ratings_have_nothing_left_to_move(advice):
    result = advice([3, 3, 2], final=True)
    assert result.changes == () and "Those are first ratings" in in_words(result)
    assert advice([6, 6, 6], "iclr2024", final=True).rank.ratings == "final"


def test_a_file_stands_where_its_ratings_do(advice, tmp_path):
    text = "Reviewer A\nRating: 2\nReviewer B\nRating: 3\nReviewer C\nRating: 3"
    from_file = advise(write(tmp_path / "r.txt", text), tmp_path / "none", venue="iclr2027")
    assert describe_standing(from_file) == describe_standing(advice("3,3,2"))


def test_the_counts_of_an_open_cycle_agree_with_its_description():
    for venue, cycle in open_cycles().items():
        papers = {mean: counts.papers for mean, counts in cycle.by_mean.items()}
        assert papers == describe_venue(venue, Settings()).mean_rating_counts


@pytest.mark.parametrize(
    "typed", ["3,3,2", " 3, 3 ,2, ", "3 3  2", "3/3/2", "3;3;2", "[3.0, 3, 2]", (3, 3, 2.0)]
)
def test_the_usual_ways_to_type_ratings(advice, typed):
    assert [review.rating for review in advice(typed).reviews] == [3, 3, 2]


def test_halves_count_where_the_scale_has_them(advice):
    assert [review.next_rating for review in advice("3.5,3,5", "arr2025").reviews] == [4, 3.5, None]


@pytest.mark.parametrize(
    ("typed", "options", "message"),
    [
        (" ", {}, "is empty"),
        ([], {}, "is empty"),
        ("3,5,2", {}, "5 is not on the scale 1 to 4"),
        ("3.5,3", {}, "3.5 is not on the scale"),
        ("3,,2", {}, "not a plain list"),
        ("3,nan", {}, "not a plain list"),
        ("3/4, 2/4", {}, "not a plain list"),
        ("3,5 4", {"venue": "arr"}, "not a plain list"),
        ("3/4", {}, "two ratings, or one out of 4"),
        ("2," * 13, {}, "too many for one paper"),
        ("6,6,8", {"venue": None}, "don't show their scale"),
        ("3,3", {"paper": "reviews.txt"}, "either --ratings or 'reviews.txt'"),
        ("3,3", {"draft": "rebuttal.md"}, "--draft is checked against the reviews"),
        (None, {}, "Give a file of reviews"),
    ],
)
def test_ratings_that_cannot_be_used_say_why(advice, typed, options, message):
    with pytest.raises(PeerscopeError, match=message):
        advice(typed, **options)


def test_a_refit_counts_what_became_of_each_panel(corpus, tmp_path):
    """Every paper starts at 5, 5, 5. A fifth each rises, falls, stays, gains a review or leaves."""
    fates = [
        ("5;5;6", "Accept"),
        ("3;5;5", "Reject"),
        ("5;5;5", "Reject"),
        ("5;5;5;8", "Accept"),
        ("5;5;5", "Withdraw"),
    ]
    first = "\n".join(["forum,ratings", *(f"p{n},5;5;5" for n in range(200))])
    final = "\n".join(
        ["forum,ratings,status", *(f"p{n},{','.join(fates[n % 5])}" for n in range(200))]
    )
    corpus.import_paths(write(tmp_path / "first.csv", first), venue="iclr2021", phase="review")
    corpus.import_paths(write(tmp_path / "final.csv", final), venue="iclr2021", phase="decision")
    outcomes = fit_acceptance_model(corpus, ["iclr2021"], ["iclr2021"]).cycles["iclr2021"].outcomes
    expected = OutcomeCounts(papers=200, withdrawn=40, compared=120, rose=40, fell=40, accepted=80)
    assert outcomes["first"].by_panel == {"5,5,5": expected}
    assert outcomes["final"].by_panel == {} and outcomes["final"].by_mean[5.33].accepted == 40
