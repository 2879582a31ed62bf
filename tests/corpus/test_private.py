"""Notes that the public can't read reach no view, study, report or export unless asked for."""

import re

import pandas as pd
import pytest

from helpers import (
    DISCUSSED,
    REPOSITORY,
    all_tables,
    comment,
    decision,
    markdown,
    peerscope,
    review,
    submission,
    write,
    write_notes,
)
from peerscope import Corpus, PeerscopeError, ReviewsConfig, advise, study_reviews
from peerscope.corpus.crawl.replies import public_part
from peerscope.corpus.notes import is_public
from peerscope.corpus.schemas import FROM_RECORD
from review_helpers import import_cycle

CHAIRS = {"readers": ["ICLR.cc/2021/Conference/Program_Chairs"]}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, True),
        ({"readers": None}, True),
        ({"readers": ["everyone"], "nonreaders": []}, True),
        ({"readers": "everyone"}, True),
        ({"readers": {"delete": True}}, True),
        ({"readers": ["everyone"], "nonreaders": ["ICLR.cc/Paper1/Reviewers/Unsubmitted"]}, True),
        ({"readers": []}, False),
        (CHAIRS, False),
        ({"readers": "ICLR.cc/2021/Conference"}, False),
        ({"readers": ["everyone"], "nonreaders": ["ICLR.cc/Paper1/Authors"]}, False),
        ({"nonreaders": "ICLR.cc/Paper1/Authors"}, False),
    ],
)
def test_public_means_everyone_with_no_one_barred(fields, expected):
    assert is_public(fields) is expected
    if isinstance(fields.get("readers"), list):
        assert (public_part({"id": "a", **fields}) is not None) is expected


def test_a_chairs_copy_looks_like_the_publics(corpus, tmp_path):
    public = [submission("a"), review("r", "a", 5, DISCUSSED), comment("c", "a", "r")]
    public.append(submission("b"))
    private = [
        review("r", "a", 3, text="A draft.", **CHAIRS),
        review("s", "a", 8, number=2, nonreaders=["ICLR.cc/2021/Conference/Paper1/Authors"]),
        comment("under-s", "a", "s"),
        comment("further-down", "a", "under-s"),
        decision("b", "Accept (Oral)") | {"readers": []},
        submission("hidden") | CHAIRS,
        review("of-hidden", "hidden", 1),
    ]
    by_title = write(tmp_path / "titles.csv", "title,abstract\nThe paper hidden,Its abstract")
    paper = write(tmp_path / "hidden.md", markdown())
    for name, notes in (("public", public), ("all", public + private)):
        write_notes(tmp_path / f"{name}.jsonl", *notes)
    corpus.import_paths(tmp_path / "all.jsonl", by_title, paper, venue="iclr2021")
    (expected := Corpus(tmp_path / "other")).import_paths(tmp_path / "public.jsonl")

    for name, table in all_tables(expected).items():
        pd.testing.assert_frame_equal(corpus.visible(name), table, obj=name)
    view = corpus.view("latest")
    assert view.documents.empty
    assert view.dropped("reviews").counts() == {"private": {"undecided": 1, "unknown": 1}}
    assert {item for drop in view.private("reviews").drops for item in drop.ids} == {""}
    assert set(corpus.table("reviews")["review_id"]) == {"r", "s", "of-hidden"}
    for name in FROM_RECORD:
        assert corpus.with_private().visible(name).equals(corpus.table(name))

    corpus.import_paths(write_notes(tmp_path / "out.jsonl", review("s", "a", 8, DISCUSSED, 2)))
    assert set(corpus.view("latest").comments["comment_id"]) == {"c", "under-s", "further-down"}


def test_a_crawl_that_lacks_a_private_note_does_not_open_it(corpus, tmp_path):
    notes = [submission("a"), review("r", "a", 5, **CHAIRS)]
    corpus.import_paths(write_notes(tmp_path / "1.jsonl", *notes), seen="2020-11-11")
    later = write_notes(tmp_path / "2.jsonl", notes[0])
    corpus.import_paths(later, seen="2020-11-20", complete=True)
    assert corpus.table("reviews")["visibility"].tolist() == ["private"]
    assert corpus.view("latest").reviews.empty


def test_a_study_reads_private_reviews_only_when_asked_and_is_then_marked(corpus, tmp_path):
    import_cycle(corpus, tmp_path, papers=30, first_texts=False)
    secret_reviews = [review(f"secret{n}", f"p{n}", 6, number=9, **CHAIRS) for n in range(30)]
    corpus.import_paths(write_notes(tmp_path / "more.jsonl", *secret_reviews))
    options = {"train": "iclr2021", "folds": 2, "hard_instances": False}

    usual = study_reviews(corpus.with_private(), ReviewsConfig(**options))
    assert usual.counts["n_train_reviews"] == 75
    assert usual.dropped.counts() == {"private": {"accept": 10, "reject": 20}}
    assert "secret" not in usual.predictions.frame.to_csv() + usual.dropped_table().to_csv()
    assert (usual.data.private, usual.predictor.card.private) == (False, False)

    private = study_reviews(corpus, ReviewsConfig(**options, include_private=True))
    assert private.counts["n_train_reviews"] == 105
    assert (private.data.private, private.predictor.card.private) == (True, True)
    assert "PRIVATE" in private.notes[0]
    assert "--include-private" in private.command


def test_advise_reads_private_reviews_only_when_asked(corpus, tmp_path):
    notes = [submission("a"), review("r", "a", 5), review("s", "a", 8, number=2, **CHAIRS)]
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *notes, submission("b") | CHAIRS))
    usual, full = (advise("a", corpus.workspace, include_private=flag) for flag in (False, True))
    assert [r.rating for r in usual.reviews] == [5]
    assert "It has 1 private review, which --include-private reads." in usual.notes
    assert [r.rating for r in full.reviews] == [5, 8]
    assert any("PRIVATE" in note for note in full.notes)
    with pytest.raises(PeerscopeError, match="The forum b is private"):
        advise("b", corpus.workspace)


def test_no_study_or_report_reads_the_whole_tables():
    source = REPOSITORY / "src" / "peerscope"
    files = [*source.glob("studies/**/*.py"), *source.glob("reports/**/*.py")]
    assert files
    assert [f.name for f in files if re.search(r"(?<!pa)\.table\(", f.read_text())] == []


def test_a_workspace_and_its_backup_are_closed_to_other_users(corpus, tmp_path):
    corpus.import_paths(write(tmp_path / "a.md", markdown()), venue="iclr2021")
    root, copy = corpus.workspace.root, tmp_path / "copy"

    def open_to_others(folder):
        paths = [folder, folder / "record", *folder.glob("record/*")]
        return [path.name for path in paths if path.stat().st_mode & 0o077]

    assert open_to_others(root) == []
    for path in (root, *root.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    peerscope("backup", copy, "-w", root)
    assert open_to_others(root) == open_to_others(copy) == []
