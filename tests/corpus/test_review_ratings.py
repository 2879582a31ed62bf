"""One row for each review, and early views that are no selection on the outcome."""

import pytest

from helpers import DISCUSSED, review, write, write_notes


def import_list(corpus, folder, name, ratings, seen, order="unknown"):
    write(folder / f"{name}.csv", f'forum,ratings\np,"{ratings}"')
    source = f'[[source]]\nname = "{name}"\npath = "{name}.csv"\nvenue = "iclr2021"\n'
    source += f'seen = {seen}\nscores = [{{ order = "{order}" }}]'
    corpus.import_paths(write(folder / f"{name}.toml", source))


def rows(corpus):
    table = corpus.table("review_ratings").drop(columns=["venue", "paper_id"])
    return [tuple(row) for row in table.astype(object).where(table.notna(), None).to_numpy()]


def test_a_rating_that_several_sources_saw_is_given_once(corpus, tmp_path):
    notes = [review("a", "p", 3), review("b", "p", 6, number=2), review("a", "p", 5, DISCUSSED)]
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *notes))
    import_list(corpus, tmp_path, "named", "3, 6", "2020-11-10", "ascending")
    import_list(corpus, tmp_path, "sorted", "6, 3", "2020-11-10")
    assert len(corpus.view("review").rating_history) == 6
    assert sorted(corpus.view("review").ratings["rating"]) == [3, 6]
    assert sorted(corpus.view("latest").ratings["rating"]) == [5, 6]
    assert rows(corpus) == [("a", 3, 5, "review_id"), ("b", 6, 6, "review_id")]


def test_a_later_list_without_names_is_paired_by_order(corpus, tmp_path):
    notes = [review("a", "p", 3), review("b", "p", 6, number=2)]
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *notes))
    import_list(corpus, tmp_path, "final", "9, 6, 4", "2021-02-01")
    assert sorted(corpus.view("latest").ratings["rating"]) == [4, 6, 9]
    assert rows(corpus) == [("a", 3, 4, "order"), ("b", 6, 6, "review_id"), (None, None, 9, None)]


def test_changes_that_were_undone_are_not_final(corpus, tmp_path):
    write(corpus.workspace.root / "peerscope.toml", "[venues.iclr2021]\nscores_frozen = true")
    notes = [review("a", "p", 3), review("a", "p", 8, DISCUSSED)]
    (corpus := type(corpus)(corpus.workspace.root)).import_paths(
        write_notes(tmp_path / "n.jsonl", *notes)
    )
    assert rows(corpus) == [("a", 3, 3, "review_id")]
    assert [corpus.view(p).ratings["rating"][0] for p in ("discussion", "latest")] == [8, 3]


def test_the_unedited_reviews_do_not_pass_for_a_venues_first_reviews(corpus, tmp_path):
    notes = [review("a", "p", 5, DISCUSSED), review("b", "p", 6, number=2)]
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *notes), seen="2021-02-01")
    view = corpus.view("review")
    with pytest.warns(UserWarning, match="iclr2021 are left out .* selection on the outcome"):
        assert view.reviews.empty
    assert view.ratings.empty and view.threads.empty and view.dropped("reviews").total == 2
    assert view.versions("reviews", ["review_id"]).empty
    assert len(corpus.view("latest").versions("reviews", ["review_id"])) == 2
    assert rows(corpus) == [("a", None, 5, None), ("b", None, 6, None)]
    import_list(corpus, tmp_path, "first", "3, 6", "2020-11-10", "ascending")
    assert corpus.view("review").ratings["rating"].tolist() == [3, 6]


def test_first_versions_of_only_some_papers_are_no_selection(corpus, tmp_path):
    notes = [review("a", "p", 3), review("a", "p", 5, DISCUSSED), review("c", "q", 5, DISCUSSED)]
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *notes))
    assert corpus.view("review").reviews["review_id"].tolist() == ["a"]
