"""The probability of acceptance that `advise` gives."""

from itertools import combinations_with_replacement

import pytest

from helpers import write
from peerscope import advise
from peerscope.studies.rebuttals.advice_model import fit_acceptance_model


@pytest.fixture
def advice(tmp_path):
    def get_advice(ratings, venue, **options):
        text = "".join(f"Reviewer {n}\nRating: {r}\n\n" for n, r in enumerate(ratings, 1))
        return advise(write(tmp_path / "r.txt", text), tmp_path / "none", venue=venue, **options)

    return get_advice


@pytest.mark.parametrize(("ratings", "share"), [((4, 4, 6, 6), 0.52), ((4, 6, 6, 6), 0.80)])
def test_a_panel_of_2026_gets_the_share_that_was_accepted(advice, ratings, share):
    result = advice(ratings, "iclr2026")
    assert result.acceptance == pytest.approx(share, abs=0.04) and result.ratings == "first"


def test_final_ratings_have_no_rises_to_come(advice):
    first, final = (advice((5, 5, 6, 6), "iclr2024", final=flag) for flag in (False, True))
    assert final.ratings == "final" and final.acceptance < first.acceptance - 0.15
    assert advice((2, 2, 3), "iclr2027", final=True).acceptance < 0.8 * (
        advice((2, 2, 3), "iclr2027").acceptance
    )


@pytest.mark.parametrize(
    ("ratings", "venue", "basis"),
    [
        ((2, 3, 3), "iclr2027", "40,458 rated papers of iclr2027. The model has no decisions"),
        ((5, 6, 6), "iclr2025", "of iclr2025 are not known, so it is taken to be like iclr2024"),
        ((4, 4, 5), "neurips2025", "of neurips2025 are not known, so this is only a rough guide"),
    ],
)
def test_a_venue_without_outcomes_says_what_its_figure_rests_on(advice, ratings, venue, basis):
    assert basis in advice(ratings, venue).acceptance_basis


def test_a_higher_rating_never_lowers_the_probability(advice):
    for ratings in combinations_with_replacement((1, 2, 3), 3):
        result = advice(ratings, "iclr2027")
        assert all(review.acceptance_if_it_rises > result.acceptance for review in result.reviews)


def test_a_withdrawn_paper_counts_as_not_accepted_and_a_rank_carries_over(corpus, tmp_path):
    """In both years the better half stands at one set of ratings, and half of it withdraws."""
    for year, low, high in ((2019, "3;3;3", "5;5;5"), (2021, "4;4;4", "5;5;5")):
        ratings = [f"p{year}-{n},{high if n % 2 else low}" for n in range(200)]
        verdicts = ("Reject", "Accept", "Reject", "Withdraw")
        outcomes = [f"p{year}-{n},{verdicts[n % 4]}" for n in range(200)]
        for header, rows, phase in (("ratings", ratings, "review"), ("status", outcomes, None)):
            table = write(tmp_path / f"{header}{year}.csv", "\n".join([f"forum,{header}", *rows]))
            corpus.import_paths(table, venue=f"iclr{year}", **({"phase": phase} if phase else {}))
    fitted = fit_acceptance_model(corpus, corpus.venues(), ["iclr2019"])
    later = fitted.cycles["iclr2021"].distributions["first"]
    assert fitted.curves["first"].venues == ("iclr2019",) and later.papers == 200
    assert fitted.curves["first"].predict_proba(later.design((5, 5, 5), 6)) == pytest.approx(
        0.5, abs=0.02
    )
