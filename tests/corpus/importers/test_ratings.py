import pytest

from helpers import DISCUSSED, column, ms, review, write, write_notes
from peerscope.corpus.scores import parse_scores


@pytest.mark.parametrize(
    ("cells", "scores"),
    [
        (["6, 10, 0"], [6, 10, 0]),
        (["[6, 10]"], [6, 10]),
        (["6;;10"], [6, None, 10]),
        (["8: accept, good paper; 10: strong accept"], [8, 10]),
        (["6.0", "", "7,0", ""], [6, None, 7]),
        ([""], []),
    ],
)
def test_lists_of_scores(cells, scores):
    assert parse_scores(cells) == scores


def import_list(corpus, tmp_path, ratings, options, seen="2020-11-11"):
    """Two reviews, of which the first was raised to 7 during the discussion."""
    notes = [review("first", "a", 7, DISCUSSED), review("second", "a", 3, number=2)]
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *notes), seen="2021-03-01")
    write(tmp_path / "s.csv", f"forum,ratings\na,{ratings}")
    source = f'path = "s.csv"\nvenue = "iclr2021"\nphase = "review"\nseen = {seen}'
    corpus.import_paths(
        write(tmp_path / "m.toml", f"[[source]]\n{source}\nscores = [{{ {options} }}]")
    )
    return column(corpus.table("threads"), "review_id", "rating_initial")


@pytest.mark.parametrize(
    ("ratings", "order", "first"),
    [
        ("5;3", "ascending", 5),
        ("3;5", "descending", 5),
        ("3;5", "unknown", None),
        ("5;3;8", "ascending", None),
    ],
)
def test_only_a_known_order_and_a_fitting_length_tie_a_list_to_reviews(
    corpus, tmp_path, ratings, order, first
):
    assert import_list(corpus, tmp_path, ratings, f'order = "{order}"') == {
        "first": first,
        "second": 3,
    }
    assert (corpus.table("ratings")["kind"] == "score_list").sum() == len(ratings.split(";"))


def test_a_list_that_contradicts_an_unedited_review_is_not_tied_to_any(corpus, tmp_path):
    initial = import_list(corpus, tmp_path, "3;5", 'order = "ascending"')
    assert initial == {"first": None, "second": 3}
    assert corpus.table("notices")["kind"].tolist() == ["score list contradicts a review"]


def test_a_review_posted_after_the_list_is_not_in_it(corpus, tmp_path):
    late = review("third", "a", 9, DISCUSSED, number=3, tcdate=ms(DISCUSSED))
    corpus.import_paths(write_notes(tmp_path / "late.jsonl", late))
    initial = import_list(corpus, tmp_path, "3;5", 'order = "descending"')
    assert initial == {"first": 5, "second": 3, "third": None}


def test_lost_tens_are_restored_from_the_review_or_left_open(corpus, tmp_path):
    notes = [review(f"r{n}", "a", rating, number=n) for n, rating in enumerate([10, 2, 8])]
    write(tmp_path / "s.csv", "forum,ratings\na,1;1;1")
    options = 'scores = [{ order = "ascending", stored_as = { 10 = 1 } }]'
    manifest = write(
        tmp_path / "m.toml", f'[[source]]\npath = "s.csv"\nseen = 2020-12-14\n{options}'
    )
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *notes), manifest, venue="iclr2021")
    assert corpus.table("threads")["rating_latest"].tolist() == [10, 1, 8]
    assert corpus.table("notices")["kind"].tolist() == ["doubtful rating"]


def test_a_source_that_never_uses_a_rating_or_leaves_the_scale_is_reported(corpus, tmp_path):
    rows = "".join(f"p{n},1;3;5;6;8\n" for n in range(30))
    corpus.import_paths(write(tmp_path / "s.csv", f"id,ratings\n{rows}q,7"), venue="iclr2024")
    assert column(corpus.table("notices"), "kind", "detail") == {
        "unused rating": "never uses 10 in 151 ratings",
        "rating off the scale": "uses 7 in 1 of 151 ratings",
    }


def test_paper_copilots_files_import_as_they_are(corpus, tmp_path):
    paper = {
        "id": "a",
        "title": "T",
        "status": "Top-25%",
        "recommendation": "3;8",
        "confidence": "4;2",
        "corr": float("nan"),
    }
    assert corpus.import_paths(write_notes(tmp_path / "iclr2023.init.jsonl", paper)).problems == []
    assert column(corpus.table("ratings"), "rating", "confidence") == {3: 4, 8: 2}
    assert corpus.table("ratings")["review_id"].isna().all()
    assert corpus.table("papers")[["venue", "tier"]].values.tolist() == [["iclr2023", "spotlight"]]


def test_one_row_for_each_review_needs_the_reviews_id(corpus, tmp_path):
    (problem,) = corpus.import_paths(
        write(tmp_path / "iclr2021.csv", "forum,rating\na,5\na,5")
    ).problems
    assert "add a review_id column" in problem.message
    corpus.undo()
    corpus.import_paths(write(tmp_path / "iclr2021.csv", "forum,review_id,rating\na,r,5\na,s,5"))
    assert column(corpus.table("threads"), "review_id", "rating_latest") == {"r": 5, "s": 5}


def test_a_decimal_comma_is_not_guessed_to_be_two_ratings(corpus, tmp_path):
    (problem,) = corpus.import_paths(write(tmp_path / "iclr2021.csv", 'id,score\na,"5,5"')).problems
    assert "a decimal or two ratings" in problem.message and corpus.table("ratings").empty


def test_a_reviews_title_is_not_its_papers(corpus, tmp_path):
    corpus.import_paths(
        write(tmp_path / "iclr2021.csv", "forum,review_id,title,rating\na,r,Weak,3")
    )
    assert corpus.table("papers")["title"].isna().all()
