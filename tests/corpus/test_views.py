import pandas as pd
import pytest

from helpers import (
    DECIDED,
    DISCUSSED,
    REVIEWED,
    column,
    comment,
    decision,
    markdown,
    note,
    review,
    submission,
    write,
    write_notes,
)
from peerscope import Corpus, PeerscopeError


@pytest.fixture
def cycle(corpus, tmp_path):
    """`a` was recorded throughout; `b` only after its decision."""
    notes = write_notes(
        tmp_path / "notes.jsonl",
        *(submission("a"), submission("a", DECIDED, abstract="With a link to the code.")),
        *(review("r", "a", 5), review("r", "a", 7, DISCUSSED, text="Update: I raise my score.")),
        *(comment("c", "a", "r"), comment("e", "a", "c", signer="AnonReviewer1")),
        *(submission("b", DECIDED), review("s", "b", 3, DISCUSSED)),
        *(decision("a", "Accept (Poster)"), decision("b", "Reject")),
    )
    corpus.import_paths(notes)
    return corpus


def test_a_view_shows_the_last_version_that_existed_by_its_phase(cycle):
    assert column(cycle.view("submission").papers, "paper_id", "abstract") == {"a": "As submitted."}
    assert cycle.view("submission").reviews.empty
    assert column(cycle.view("review").reviews, "review_id", "rating") == {"r": 5}
    assert column(cycle.view("discussion").reviews, "review_id", "rating") == {"r": 7, "s": 3}
    assert cycle.view("latest").papers["abstract"][0] == "With a link to the code."


def test_a_view_counts_what_it_leaves_out_by_class(cycle):
    view = cycle.view("review")
    assert view.dropped("reviews").counts() == {"no version by the review phase": {"reject": 1}}
    assert view.dropped("papers").drops[0].ids == ("b",)
    assert view.dropped("documents").counts() == {"no full text": {"accept": 1, "reject": 1}}
    assert cycle.view("latest").dropped("comments").total == 0


def test_no_input_of_an_early_view_holds_the_outcome(cycle):
    view = cycle.view("discussion")
    assert set(view.comments["kind"]) == {"comment"}
    assert not {"decision", "accepted", "withdrawn"} & set(view.papers)
    assert column(view.outcomes, "paper_id", "label") == {"a": "accept", "b": "reject"}
    assert cycle.view("review").threads["rating_latest"].tolist() == [5]


def test_threads_have_both_ratings_and_count_replies_at_any_depth(cycle):
    r, s = cycle.table("threads").to_dict("records")
    assert (r["rating_initial"], r["rating_latest"]) == (5, 7)
    assert (r["n_author_replies"], r["n_reviewer_replies"]) == (1, 1)
    assert pd.isna(s["rating_initial"]) and s["n_author_replies"] == 0


def test_a_touched_but_unchanged_note_keeps_its_early_phase(corpus, tmp_path):
    corpus.import_paths(
        write_notes(tmp_path / "n.jsonl", review("r", "a", 5), review("r", "a", 5, DECIDED))
    )
    assert corpus.table("reviews")["phase"].tolist() == ["review"]
    assert corpus.table("earlier_reviews").empty


def test_an_edit_after_a_quick_rebuttal_is_no_longer_of_the_review_phase(corpus, tmp_path):
    notes = [comment("c", "a", "r", f"{REVIEWED}T18:00"), review("r", "a", 7, f"{REVIEWED}T20:00")]
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *notes))
    assert corpus.view("review").reviews.empty and corpus.view("review").comments.empty


@pytest.mark.parametrize(
    ("options", "phase", "basis"),
    [
        ({}, "unknown", "none"),
        ({"seen": "2020-11-09"}, "submission", "timestamp"),
        ({"seen": "2020-11-10"}, "review", "timestamp"),
        ({"seen": "2020-11-09T23:00:00-05:00"}, "review", "timestamp"),
        ({"seen": "2026-01-01"}, "decision", "timestamp"),
        ({"seen": "2020-10-20", "phase": "Decision"}, "decision", "importer"),
        ({"seen": "2026-01-01", "phase": "submission"}, "submission", "importer"),
    ],
)
def test_the_phase_of_a_file_and_how_it_is_known(corpus, tmp_path, options, phase, basis):
    corpus.import_paths(write(tmp_path / "a.md", markdown()), venue="iclr2021", **options)
    assert corpus.table("documents")[["phase", "phase_basis"]].values.tolist() == [[phase, basis]]
    assert len(corpus.view("decision").documents) == (phase != "unknown")
    assert len(corpus.view("latest").documents) == 1


def test_a_timestamp_and_a_cue_both_overrule_the_importers_word(corpus, tmp_path):
    late = write(tmp_path / "a.md", "Published as a conference paper at ICLR 2021\n\n" + markdown())
    notes = write_notes(tmp_path / "n.jsonl", submission("a", DECIDED))
    corpus.import_paths(late, notes, venue="iclr2021", phase="submission")
    assert corpus.view("submission").documents.empty and corpus.view("submission").papers.empty
    assert corpus.table("documents")["phase_basis"].tolist() == ["cue"]


def test_the_titles_in_a_labels_file_do_not_share_the_phase_of_its_files(corpus, tmp_path):
    write(tmp_path / "in" / "a.md", markdown())
    write(tmp_path / "in" / "labels.csv", "file,forum_id,title,label\na.md,a,Final title,accept")
    corpus.import_paths(tmp_path / "in", venue="iclr2021", phase="submission")
    assert corpus.view("submission").papers.empty
    assert len(corpus.view("submission").documents) == 1


def test_a_venue_without_dates_has_no_phases_until_the_settings_give_them(corpus, tmp_path):
    corpus.import_paths(write(tmp_path / "a.md", markdown()), venue="colm2024", seen="2024-04-01")
    assert corpus.view("submission").dropped("documents").counts() == {
        "phase unknown": {"undecided": 1}
    }
    write(corpus.workspace.root / "peerscope.toml", "[venues.colm2024]\nreview = 2024-05-20")
    assert len(Corpus(corpus.workspace.root).view("submission").documents) == 1


def test_a_source_limits_the_inputs_but_not_the_outcomes(cycle, tmp_path):
    cycle.import_paths(write(tmp_path / "a.md", markdown()), venue="iclr2021", name="mine")
    cycle.import_paths(write(tmp_path / "b.md", markdown("Other")), venue="iclr2021", name="theirs")
    view = cycle.view("latest", "ICLR.cc/2021/Conference", source="mine")
    assert view.documents["paper_id"].tolist() == ["a"] and len(view.outcomes) == 2
    assert view.dropped("documents").counts() == {"not in the source 'mine'": {"reject": 1}}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["final"], "not a phase"),
        (["latest", "iclr1999"], "has no iclr1999. It holds: iclr2021"),
        (["latest", None, "x"], "No import is named 'x'"),
    ],
)
def test_a_view_that_cant_be_had_says_why(cycle, arguments, message):
    with pytest.raises(PeerscopeError, match=message):
        cycle.view(*arguments)


def test_pandas_opens_a_tables_folder_directly(cycle):
    reviews = pd.read_parquet(cycle.workspace.tables / "reviews")
    assert column(reviews, "review_id", "rating") == {"r": 7, "s": 3}
    assert str(reviews["written_at"].dt.tz) == "UTC"


def test_a_note_is_never_earlier_than_its_creation_whatever_the_importer_says(corpus, tmp_path):
    late = note("r", "a", "Official_Review", DISCUSSED, {"rating": 5}, tmdate=None)
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", late), phase="review")
    assert corpus.table("reviews")["phase"].tolist() == ["discussion"]


def test_an_early_desk_rejection_stays_out_of_early_views(corpus, tmp_path):
    corpus.import_paths(
        write_notes(tmp_path / "n.jsonl", note("d", "a", "Desk_Reject", "2020-10-09", {}))
    )
    view = corpus.view("discussion")
    assert view.comments.empty and len(corpus.view("decision").comments) == 1
    assert view.dropped("comments").counts() == {"reveals the outcome": {"desk_reject": 1}}


def test_a_rebuttal_to_the_submission_itself_ends_the_review_phase_too(corpus, tmp_path):
    notes = [
        review("r", "a", 5),
        comment("c", "a", "a", f"{REVIEWED}T18:00"),
        review("r", "a", 8, f"{REVIEWED}T20:00"),
    ]
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *notes))
    assert corpus.view("review").reviews["rating"].tolist() == [5]


def test_new_content_under_an_old_time_of_writing_is_dated_by_when_it_was_seen(corpus, tmp_path):
    corpus.import_paths(write_notes(tmp_path / "1.jsonl", submission("a")), seen="2020-10-05")
    corpus.import_paths(
        write_notes(tmp_path / "2.jsonl", submission("a", abstract="Late.")), seen=DECIDED
    )
    assert corpus.view("submission").papers["abstract"].tolist() == ["As submitted."]
    assert corpus.view("latest").papers["abstract"].tolist() == ["Late."]


def test_a_reviewers_reply_counts_for_their_own_review_wherever_it_stands(corpus, tmp_path):
    notes = [
        review("r", "a", 5),
        review("s", "a", 6, number=2),
        comment("c", "a", "r", signer="AnonReviewer2"),
    ]
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *notes))
    assert column(corpus.table("threads"), "review_id", "n_reviewer_replies") == {"r": 0, "s": 1}


def test_a_mistyped_workspace_is_no_empty_one(tmp_path):
    with pytest.raises(PeerscopeError, match=r"no workspace at .*typo"):
        Corpus(tmp_path / "typo").view("review")
