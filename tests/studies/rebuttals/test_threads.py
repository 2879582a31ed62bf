import pandas as pd
import pytest

from helpers import column, decision, ms, review, submission, write, write_notes
from peerscope import PeerscopeError, RebuttalsConfig, study_rebuttals
from peerscope.studies.rebuttals.threads import thread_rows
from rebuttal_helpers import comment_note

FIRST = [review(f"r{n}", "p", rating, number=n) for n, rating in ((1, 3), (2, 5), (3, 10))]
RAISED = review("r1", "p", 5, "2020-11-21", text="Update: better.")


def import_and_read(corpus, folder, *notes, first=FIRST):
    if first:
        corpus.import_paths(write_notes(folder / "first.jsonl", *first), seen="2020-11-10")
    last = [submission("p"), decision("p", "Reject"), RAISED, *FIRST[1:], *notes]
    corpus.import_paths(write_notes(folder / "last.jsonl", *last), seen="2021-03-01")
    threads, dropped = thread_rows(corpus, ["iclr2021"])
    return threads.set_index("review_id"), dropped


def test_a_thread_has_both_ratings_and_its_papers_other_ratings(corpus, tmp_path):
    threads, _ = import_and_read(
        corpus, tmp_path, comment_note("a", "p", "r1", "2020-11-15", "Answer.")
    )
    names = ["rating_initial", "rating_final", "label", "step", "others_mean", "others_change"]
    assert threads.loc["r1", names].tolist() == [3, 5, 1, 1, 7.5, 0]
    assert threads.loc["r3", names].tolist() == [10, 10, 0, 0, 4, 1]
    assert threads["answered"].tolist() == threads["edited"].tolist() == [True, False, False]
    assert threads.loc["r1", ["first_text", "stored_text"]].tolist() == [
        "Sound work.",
        "Update: better.",
    ]


def test_the_rebuttal_is_the_first_round_and_ends_where_the_reviewer_reacts(corpus, tmp_path):
    threads, _ = import_and_read(
        corpus,
        tmp_path,
        comment_note("more", "p", "r1", "2020-11-11", "My references.", "AnonReviewer1"),
        comment_note("a1", "p", "r1", "2020-11-15T10:00", "Part one."),
        comment_note("a2", "p", "a1", "2020-11-15T11:00", "Part two."),
        comment_note("a3", "p", "r1", "2020-11-19", "A reminder."),
        comment_note("b1", "p", "r2", "2020-11-15T10:00", "Answer."),
        comment_note("b2", "p", "p", "2020-11-15T12:00", "Convinced.", "AnonReviewer2"),
        comment_note("b3", "p", "r2", "2020-11-15T13:00", "Thanks for raising the score."),
        comment_note("other", "p", "a1", "2020-11-16", "I agree with them.", "AnonReviewer3"),
    )
    rows = threads.reset_index()
    rebuttals = {"r1": "Part one.\n\nPart two.", "r2": "Answer.", "r3": None}
    assert column(rows, "review_id", "rebuttal") == rebuttals
    assert column(rows, "review_id", "reply") == {"r1": None, "r2": "Convinced.", "r3": None}
    assert column(rows, "review_id", "n_interactions") == {"r1": 3, "r2": 3, "r3": None}


def test_a_rebuttal_is_read_as_first_recorded(corpus, tmp_path):
    early = comment_note("a", "p", "r1", "2020-11-15", "As written.")
    corpus.import_paths(write_notes(tmp_path / "early.jsonl", early), seen="2020-11-16")
    late = comment_note("a", "p", "r1", "2020-11-25", "Thanks!", tcdate=ms("2020-11-15"))
    edited_unseen = comment_note("b", "p", "r2", "2020-11-25", "Late.", tcdate=ms("2020-11-15"))
    reply = comment_note("c", "p", "b", "2020-11-20", "Fine.", "AnonReviewer2")
    threads, _ = import_and_read(corpus, tmp_path, late, edited_unseen, reply)
    assert threads["rebuttal"]["r1"] == "As written."
    assert threads["rebuttal_edited_late"].tolist() == [False, True, False]


def test_a_rating_that_rose_before_the_answer_counts_as_edited_and_its_answer_as_late(
    corpus, tmp_path
):
    threads, _ = import_and_read(
        corpus, tmp_path, comment_note("a", "p", "r1", "2020-11-23", "Thank you!")
    )
    assert threads.loc["r1", ["edited", "rebuttal_edited_late"]].all()


def test_undated_notes_give_only_the_first_and_it_is_in_doubt(corpus, tmp_path):
    notes = [comment_note(name, "p", "r2", "2020-11-15", name) for name in ("a", "b")]
    undated = [{k: v for k, v in note.items() if not k.endswith("date")} for note in notes]
    threads, _ = import_and_read(corpus, tmp_path, *undated)
    assert threads.loc["r2", ["rebuttal", "rebuttal_edited_late"]].tolist() == ["a", True]


def test_a_review_posted_late_takes_no_first_version_from_the_others(corpus, tmp_path):
    late = review("r4", "p", 6, "2020-11-20", number=4) | {"tcdate": ms("2020-11-20")}
    threads, dropped = import_and_read(
        corpus, tmp_path, late, comment_note("a", "p", "r1", "2020-11-15", "So.")
    )
    assert threads["first_text"].count() == 3 and dropped.total == 1


def test_a_phase_may_lose_a_few_edited_reviews_and_no_more(corpus, tmp_path):
    write(tmp_path / "named.csv", 'forum,ratings\np,"3, 5, 10"')
    source = '[[source]]\nname = "first"\npath = "named.csv"\nvenue = "iclr2021"\n'
    source += 'seen = 2020-11-10\nscores = [{ order = "ascending" }]'
    corpus.import_paths(write(tmp_path / "lists.toml", source))
    notes = [submission("p"), review("r1", "p", 5, "2021-02-01"), *FIRST[1:]]
    notes.append(comment_note("a", "p", "r2", "2020-11-15", "So."))
    corpus.import_paths(write_notes(tmp_path / "last.jsonl", *notes), seen="2021-03-01")
    with pytest.raises(PeerscopeError, match="a selection on the outcome"):
        thread_rows(corpus, ["iclr2021"], "discussion")
    others = [review(f"s{n}", f"q{n}", 5) for n in range(20)]
    corpus.import_paths(write_notes(tmp_path / "more.jsonl", *others), seen="2021-03-01")
    threads, dropped = thread_rows(corpus, ["iclr2021"], "discussion")
    assert threads["others_min"].tolist() == [3, 3]
    assert dropped.counts()["only a version edited after that phase is known"].total() == 1


def test_a_first_rating_that_is_known_only_for_being_unedited_does_not_count(corpus, tmp_path):
    answer = comment_note("a", "p", "r2", "2020-11-15", "Answer.")
    threads, dropped = import_and_read(corpus, tmp_path, answer, first=[])
    assert threads.empty and dropped.total == 3
    with pytest.raises(PeerscopeError, match="rating from before the rebuttal"):
        study_rebuttals(corpus)
    with pytest.raises(
        PeerscopeError, match="3 no first rating, or one known only because it was never edited"
    ):
        study_rebuttals(corpus, RebuttalsConfig(train="iclr2021"))


def test_an_edited_reviews_first_confidence_comes_from_a_sorted_list(corpus, tmp_path):
    write(tmp_path / "named.csv", 'forum,ratings\np,"3, 5, 10"')
    write(tmp_path / "sorted.csv", "forum,ratings,confidences\np,3;5;10,2;4;4")
    sources = (
        f'[[source]]\nname = "{name}"\npath = "{name}.csv"\nvenue = "iclr2021"\n'
        f'seen = 2020-11-10\nscores = [{{ order = "{order}" }}]\n'
        for name, order in (("named", "ascending"), ("sorted", "unknown"))
    )
    corpus.import_paths(write(tmp_path / "lists.toml", "".join(sources)))
    threads, _ = import_and_read(
        corpus, tmp_path, comment_note("a", "p", "r1", "2020-11-15", "So."), first=[]
    )
    assert threads["confidence_change"].tolist() == [2, 0, 0]
    assert pd.isna(threads["first_text"]).all()


def test_a_cycle_with_frozen_scores_is_refused_with_the_reason(corpus, tmp_path):
    with pytest.raises(PeerscopeError, match=r"iclr2026 were frozen: .*identities leaked"):
        study_rebuttals(corpus, RebuttalsConfig(train="iclr2026"))
    write(corpus.workspace.root / "peerscope.toml", "[venues.iclr2021]\nscores_frozen = true")
    with pytest.raises(PeerscopeError, match="iclr2021 were frozen"):
        import_and_read(type(corpus)(corpus.workspace.root), tmp_path)
