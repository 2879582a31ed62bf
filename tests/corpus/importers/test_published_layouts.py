"""The layouts in which people publish data: lists of addresses, databases, archives, names."""

import io
import json
import tarfile

import pytest

from helpers import column, decision, markdown, ms, submission, write, write_notes
from mirrors import database
from peerscope import PeerscopeError

FORUM = "https://openreview.net/forum?id="
IDS = ["Paper00001", "Paper00002", "Paper00003"]


def decisions(corpus):
    return column(corpus.table("papers"), "paper_id", "decision")


def archive(path, members):
    with tarfile.open(path, "w:gz") as tar:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if content is None:
                info.type, info.linkname = tarfile.SYMTYPE, str(path.with_name("outside.md"))
            else:
                info.size = len(content)
            tar.addfile(info, io.BytesIO((content or "").encode()))
    return path


@pytest.mark.parametrize("list_first", [True, False])
@pytest.mark.parametrize(
    "text",
    [
        f"{FORUM}Paper00001\n",
        f"\ufeff\r\n{FORUM}Paper00001&noteId=x \r\n\r\n",
        "forum_id\nPaper00001\n",
    ],
)
def test_a_complete_list_marks_the_others_as_not_accepted(corpus, tmp_path, text, list_first):
    steps = [
        (write(tmp_path / "list.txt", text), {"venue": "iclr2021", "all_accepted": True}),
        (write_notes(tmp_path / "n.jsonl", *map(submission, IDS), decision(IDS[2], "Reject")), {}),
    ]
    for path, options in steps if list_first else reversed(steps):
        assert corpus.import_paths(path, **options).problems == []
    assert decisions(corpus) == dict(zip(IDS, ["accept", "not_accepted", "reject"], strict=True))
    assert list(corpus.table("papers")["decision_inferred"]) == [False, True, False]
    corpus.undo(1 if list_first else 2)
    assert decisions(corpus)[IDS[1]] is None


def test_a_complete_list_stands_over_a_title_but_leaves_ones_own_papers_alone(corpus, tmp_path):
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *map(submission, IDS)))
    labels = "id,title,label\n,The paper Paper00002,accept\nPaper00003,,accept\n17,Mine,\n"
    drafts = write(tmp_path / "labels.csv", labels), write(tmp_path / "my_draft_1.md", markdown())
    corpus.import_paths(*drafts, venue="iclr2021")
    listed = write(tmp_path / "list.txt", FORUM + IDS[0])
    corpus.import_paths(listed, venue="iclr2021", all_accepted=True)
    expected = dict(zip(IDS, ["accept", "not_accepted", "accept"], strict=True))
    assert decisions(corpus) == expected | {"17": None, "my_draft_1": None}
    assert column(corpus.table("notices"), "item", "kind") == {IDS[1]: "decision conflict"}


def test_a_list_is_complete_only_if_the_user_says_so_and_all_of_it_is_read(corpus, tmp_path):
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *map(submission, IDS)))
    listed = write(tmp_path / "list.txt", f"{FORUM}{IDS[0]}\nhttps://openreview.net/for")
    with pytest.raises(PeerscopeError, match="add --all-accepted"):
        corpus.import_paths(listed, venue="iclr2021")
    result = corpus.import_paths(listed, venue="iclr2021", all_accepted=True)
    assert result.problems[0].place == "line 2" and "not taken as complete" in result.remarks[0]
    assert decisions(corpus) == dict(zip(IDS, ["accept", None, None], strict=True))


def test_a_database_is_a_table_if_it_is_named(corpus, tmp_path):
    path = write(tmp_path / "data" / "labels.csv", "id,label\nPaper00002,reject\n").with_name(
        "a b.db"
    )
    path.write_bytes(database([{"url": FORUM + IDS[0], "ratings": "6, 8", "decision": "Oral"}]))
    assert "a b.db" in corpus.import_paths(path.parent, venue="iclr2021").remarks[0]
    assert corpus.import_paths(path, venue="iclr2021").problems == []
    assert list(corpus.table("ratings")["rating"]) == [6, 8]
    assert decisions(corpus) == {IDS[0]: "accept", IDS[1]: "reject"}
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(PeerscopeError, match="the database is damaged"):
        corpus.import_paths(path, venue="iclr2021")


def test_an_archive_imports_as_its_folder_without_its_links(corpus, tmp_path):
    write(tmp_path / "outside.md", markdown())
    members = {f"papers/{name}.md": markdown(name) for name in IDS}
    members |= {"papers/link.md": None, "papers/broken.json": '{"a'}
    result = corpus.import_paths(archive(tmp_path / "iclr2021.tar.gz", members))
    assert list(corpus.table("files", "iclr2021")["paper_id"]) == IDS
    assert [p.file.rpartition(".tar.gz")[2] for p in result.problems] == ["/papers/broken.json"]


def test_a_cut_archive_and_one_that_leaves_its_folder_are_refused(corpus, tmp_path):
    escaping = archive(tmp_path / "a.tar.gz", {"../../../../out.md": markdown()})
    with pytest.raises(PeerscopeError, match="lies outside the archive"):
        corpus.import_paths(escaping, venue="iclr2021")
    cut = archive(tmp_path / "b.tar.gz", {f"{n}.md": markdown(str(n), n) for n in range(200)})
    cut.write_bytes(cut.read_bytes()[:-900])
    with pytest.raises(PeerscopeError, match="cut short"):
        corpus.import_paths(cut, venue="iclr2021")
    assert not list(tmp_path.rglob("out.md")) and corpus.venues() == []


def test_a_pattern_reads_ids_from_paths_and_names_the_files_that_do_not_fit(corpus, tmp_path):
    write(tmp_path / "d" / IDS[0] / "r1.json", json.dumps({"rating": "6: fine", "review": "Good."}))
    write(tmp_path / "d" / "index.json", json.dumps({"rating": "1"}))
    options = {"venue": "iclr2021", "file_names": "{paper_id}/{review_id}.json"}
    assert (
        "skipped 1 file not named like" in corpus.import_paths(tmp_path / "d", **options).remarks[0]
    )
    assert corpus.table("reviews")[["paper_id", "review_id", "text"]].values.tolist() == [
        [IDS[0], "r1", "Good."]
    ]
    with pytest.raises(PeerscopeError, match=r"needs \{paper_id\}"):
        corpus.import_paths(tmp_path / "d", file_names="{forum}.json")


def test_a_labels_file_may_name_any_text_file(corpus, tmp_path):
    write(tmp_path / "d" / "a.txt", "Kites\ntitle\nWe fly, and measure, a kite.\n")
    write(tmp_path / "d" / "labels.csv", "file,forum_id,label\na.txt,Paper00001,accept\n")
    assert corpus.import_paths(tmp_path / "d", venue="iclr2021").problems == []
    assert list(corpus.table("files")["format"]) == ["text"]


def test_rows_for_each_version_of_a_review_are_dated_by_their_own_time(corpus, tmp_path):
    rows = [f"Paper00001,r1,{ms(day)},{r}" for day, r in (("2020-11-20", 7), ("2020-11-10", 5))]
    path = write(tmp_path / "s.csv", "\n".join(["forum,review_id,tmdate,rating", *rows]))
    assert corpus.import_paths(path, venue="iclr2021", seen="2020-11-22").problems == []
    thread = corpus.table("threads").iloc[0]
    assert (thread["rating_initial"], thread["rating_latest"]) == (5, 7)


def test_a_time_that_dates_no_review_stays_in_the_record(corpus, tmp_path):
    path = write(tmp_path / "t.csv", "forum,label,tmdate\nPaper00001,accept,last Monday\n")
    corpus.import_paths(path, venue="iclr2021")
    with corpus.record.snapshot() as snapshot:
        [row] = snapshot.sightings("iclr2021")
    assert row.payload["other"] == {"tmdate": "last Monday"}
