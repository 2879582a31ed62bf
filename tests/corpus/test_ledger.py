"""Tables that are brought up to date paper by paper equal those derived from nothing."""

import random
import shutil

import pytest

from helpers import (
    DECIDED,
    DISCUSSED,
    REVIEWED,
    SUBMITTED,
    all_tables,
    assert_same_tables,
    comment,
    decision,
    review,
    submission,
    write,
    write_notes,
)
from peerscope import Corpus
from peerscope.corpus.derive import venue

PAPERS = "abcdef"


@pytest.fixture
def derived(monkeypatch):
    """The papers whose sightings were read."""
    papers, read = [], venue._read_paper

    def counted(context, forum, sightings, rows):
        papers.append(sightings[0].paper)
        return read(context, forum, sightings, rows)

    monkeypatch.setattr(venue, "_read_paper", counted)
    return papers


@pytest.fixture
def forums(corpus, tmp_path):
    notes = [note for p in PAPERS for note in (submission(p), review(f"r{p}", p, 5))]
    corpus.import_paths(write_notes(tmp_path / "all.jsonl", *notes))
    return notes


def derive_from_scratch(corpus, folder):
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(corpus.workspace.root, folder, ignore=shutil.ignore_patterns("tables"))
    return all_tables(Corpus(folder))


def test_a_batch_and_its_undoing_cost_only_their_papers(corpus, forums, derived, tmp_path):
    corpus.import_paths(write_notes(tmp_path / "day.jsonl", comment("cc", "c", "rc")))
    assert list(corpus.table("threads")["n_author_replies"]) == [0, 0, 1, 0, 0, 0]
    corpus.undo()
    assert corpus.table("threads")["n_author_replies"].isna().all()
    assert derived == ["c", "c"]


def test_only_a_sweep_has_every_papers_sightings_compared(corpus, forums, tmp_path):
    def touched_by(change):
        with corpus.record.snapshot() as snapshot:
            before = snapshot.tokens("iclr2021")
        change()
        with corpus.record.snapshot() as snapshot:
            return snapshot.changed_papers("iclr2021", before)

    day = write_notes(tmp_path / "day.jsonl", comment("cc", "c", "rc"), review("re", "e", 8))
    assert touched_by(lambda: corpus.import_paths(day)) == {"c", "e"}
    assert touched_by(corpus.undo) == {"c", "e"}
    assert touched_by(lambda: corpus.import_paths(day, complete=True, seen="2021-03-01")) is None
    assert touched_by(corpus.undo) is None


def test_tables_from_after_a_restored_backup_are_not_trusted(corpus, forums, tmp_path):
    shutil.copytree(record := corpus.workspace.record, tmp_path / "backup")
    corpus.import_paths(write_notes(tmp_path / "day.jsonl", review("ra", "a", 8, DISCUSSED)))
    shutil.rmtree(record)
    shutil.copytree(tmp_path / "backup", record)
    corpus.import_paths(write_notes(tmp_path / "day.jsonl", review("rb", "b", 3, DISCUSSED)))
    assert list(corpus.table("reviews")["rating"]) == [5, 3, 5, 5, 5, 5]


def test_new_dates_reach_every_paper(corpus, forums, derived):
    dates = "[venues.iclr2021]\nreview = 2020-10-28\ndiscussion = 2020-11-01"
    write(corpus.workspace.root / "peerscope.toml", dates)
    assert set(Corpus(corpus.workspace.root).table("reviews")["phase"]) == {"discussion"}
    assert derived == list(PAPERS)


def test_tables_that_were_not_written_together_are_not_built_on(corpus, forums, tmp_path):
    old = (file := corpus.workspace.tables / "reviews" / "iclr2021.parquet").read_bytes()
    corpus.import_paths(write_notes(tmp_path / "day.jsonl", review("ra", "a", 8, DISCUSSED)))
    file.write_bytes(old)
    assert list(corpus.table("reviews")["rating"]) == [8, 5, 5, 5, 5, 5]


@pytest.mark.long
@pytest.mark.parametrize("seed", range(8))
def test_any_history_gives_the_tables_of_a_whole_derivation(corpus, forums, tmp_path, seed):
    rng = random.Random(seed)
    for step in range(12):
        paper, day = rng.choice(PAPERS + "g"), rng.choice([SUBMITTED, REVIEWED, DISCUSSED, DECIDED])
        options = {"name": rng.choice("xy"), "seen": f"2021-03-{step + 1:02}", "venue": "iclr2021"}
        note = rng.choice(
            [
                submission(paper, day, title=rng.choice(["One title", "Another title"])),
                review(f"r{paper}", paper, rng.randint(1, 9), day),
                comment(f"c{paper}", paper, f"r{paper}", day),
                decision(paper, rng.choice(["Reject", "Accept (Poster)", "Who knows"]), day),
            ]
        )
        table = rng.choice(
            [
                f"forum,ratings\n{paper},{rng.choice([3, 17])}",
                f"forum,decision\n{paper},accept",
                f"title,decision\nThe paper {paper},reject",
            ]
        )
        match rng.choice(["note", "note", "table", "sweep", "undo"]):
            case "note":
                corpus.import_paths(write_notes(tmp_path / "notes.jsonl", note), **options)
            case "table":
                corpus.import_paths(write(tmp_path / "table.csv", table), **options)
            case "sweep":
                sample = write_notes(tmp_path / "some.jsonl", *rng.sample(forums, 4))
                corpus.import_paths(sample, complete=True, **options)
            case "undo" if corpus.refresh().batch > 1:
                corpus.undo()
        assert_same_tables(all_tables(corpus), derive_from_scratch(corpus, tmp_path / "copy"))
