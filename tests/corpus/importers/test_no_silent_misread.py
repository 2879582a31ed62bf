"""Tables and archives as people bring them are read rightly, or the import says what it left."""

import io
import json
import re
import sqlite3
import tarfile
import zipfile
from contextlib import closing

import pytest

from helpers import DECIDED, column, markdown, submission, write
from peerscope import PeerscopeError
from peerscope.core.text import NotTextError, decode, decode_head
from peerscope.documents.formats import detect_format
from peerscope.documents.read import read_document
from peerscope.readers import archives


def imported(corpus, tmp_path, text, name="t.csv"):
    return corpus.import_paths(write(tmp_path / name, text), venue="iclr2021")


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("0,1,2,3", "3.0,5.0,6.0,"),
        ("rating,rating_1,rating_2,rating_3", "4.67,3,5,6"),
        ("score,R1,R2,R3", "4.67,3,5,6"),
        ("R10,R2,R1", "6.00E+00,\uff15,3\n```"),
        ("rating,scores,avg_score", '4.67,"3,5,6",4.67'),
        ("recommendation,review_scores", "Weak,3;5;6"),
        ("Reviewer A,Reviewer B,Reviewer C", "3 (reject),5/10,6 - good"),
        ("score_r1,score_r2,score_r3,n_reviews", "3,5,6,3"),
        ("ratings", "3/5/6"),
        ("ratings", "[3. 5. 6.]"),
        ("ratings", '"[np.int64(3), np.float64(5.0), np.int64(6)]"'),
        ("ratings", '"c(3, 5, 6)"'),
        ("ratings", '"{3,5,6}"'),
        ("review_rating", "3;5;6"),
        ("ratings,review_lengths,soundness", '[3 5 6],"[45, 190, 25, 7]",2;3;3'),
    ],
)
def test_the_reviewers_ratings_are_found_and_their_mean_is_not(corpus, tmp_path, header, cells):
    result = imported(corpus, tmp_path, f"id,decision,{header}\na,accept,{cells}")
    assert result.problems == result.remarks == []
    assert corpus.table("ratings")["rating"].tolist() == [3, 5, 6]


def test_times_in_seconds_date_a_note_as_milliseconds_do(corpus, tmp_path):
    late = submission("a", DECIDED)
    imported(corpus, tmp_path, json.dumps(late | {"tmdate": late["tmdate"] / 1000}), "f.json")
    assert corpus.table("papers")["phase"].tolist() == ["decision"]


def test_confidences_may_have_a_column_each_too(corpus, tmp_path):
    imported(corpus, tmp_path, "id,R1 score,R1 confidence,R2 score,R2 confidence\na,3,4,8,2")
    assert column(corpus.table("ratings"), "rating", "confidence") == {3: 4, 8: 2}


@pytest.mark.parametrize(
    ("header", "cells", "names", "n_ratings", "n_reviews"),
    [
        ("first scores,final scores", "3;5,5;6", "'first_scores', 'final_scores'", 4, 0),
        ("ratings_0,ratings_1", "3;5,5;6", "'ratings_0', 'ratings_1'", 4, 0),
        ("Bewertungen", "3;5;6", "'bewertungen'", 3, 0),
        ("avg_rating", "4.5", "'avg_rating'", 1, 0),
        ("referee_report", "The proof of the lemma has a gap.", "'referee_report'", 0, 1),
    ],
)
def test_what_was_not_taken_is_named_with_a_manifest_that_takes_it(
    corpus, tmp_path, header, cells, names, n_ratings, n_reviews
):
    result = imported(corpus, tmp_path, f"id,decision,{header}\na,accept,{cells}")
    (remark,) = result.remarks
    assert names in remark and result.found.ratings == result.found.reviews == 0
    line = re.search("`(.*?)`", remark)[1].replace("DATE", "2020-11-11")
    result = imported(corpus, tmp_path, f'[[source]]\npath = "t.csv"\n{line}', "m.toml")
    assert (result.found.ratings, result.found.reviews) == (n_ratings, n_reviews)
    assert not any("not taken" in remark for remark in result.remarks)


def test_a_table_of_nothing_but_unread_ratings_is_refused_with_the_same_help(corpus, tmp_path):
    with pytest.raises(PeerscopeError, match=r"'before', 'after' look like ratings.*`scores = "):
        imported(corpus, tmp_path, "id,before,after\na,3;5,5;5")


@pytest.mark.parametrize(
    ("value", "name"),
    [
        ({"id": "a", "title": "T", "stats": {"ratings": [3, 5]}}, "'stats'"),
        ({"id": "a", "title": "T", "reviews": [{"punkte": 3}]}, "'reviews'"),
        ({"id": "a", "reviews": [{"id": "r", "punkte": 3, "text": "Fine."}]}, "'punkte'"),
        ({"id": "a", "reviews": [{"id": "r", "rating": 3, "old_rating": 5}]}, "'old_rating'"),
        ({"id": "a", "title": "T", "first reviewer": 3}, "'first_reviewer'"),
        (submission("a", reviews=[{"rating": 3}]), "'content.reviews'"),
        ({**submission("a"), "final_scores": [3, 5]}, "'final_scores'"),
    ],
)
def test_ratings_under_a_key_that_was_not_read_are_named(corpus, tmp_path, value, name):
    (remark,) = imported(corpus, tmp_path, json.dumps(value), "f.json").remarks
    assert name in remark and "not taken" in remark


@pytest.mark.parametrize(
    ("header", "good", "odd", "positions"),
    [
        ("R1,R2,R3", "3,5,6", "6,no show,8", [1, 3]),
        ("ratings", '"3,5,6"', '"6, no show, 8"', [1, 3]),
        ("ratings,confidences", "3;5,4;4", "6;8,4;no show", [1, 2]),
        ("ratings,year", "3;5,2021", "6;8,no show", [1, 2]),
    ],
)
def test_one_odd_cell_costs_that_cell(corpus, tmp_path, header, good, odd, positions):
    (problem,) = imported(corpus, tmp_path, f"id,{header}\na,{good}\nb,{odd}").problems
    assert problem.place == "line 3" and "'no show'" in problem.message
    ratings = corpus.table("ratings").query("paper_id == 'b'")
    assert column(ratings, "position", "rating") == dict(zip(positions, (6, 8), strict=True))


@pytest.mark.parametrize(
    ("text", "expected", "remark"),
    [
        ("id;scores\na;4,5\nb;7", [4.5, 7], "decimal commas"),
        ("id\trating\na\t4,33\nb\t7", [4.33, 7], "decimal commas"),
        ("id;R1;R2\na;4,5;7", [4.5, 7], ""),
        ("id;scores\na;4,5\nb;7,3,8", [4, 5, 7, 3, 8], ""),
        ('id,ratings\na,"4,5"', [4, 5], "two ratings"),
    ],
)
def test_a_comma_is_decimal_or_parts_a_list(corpus, tmp_path, text, expected, remark):
    remarks = imported(corpus, tmp_path, text).remarks
    assert corpus.table("ratings")["rating"].tolist() == expected
    assert [remark in line for line in remarks] == ([True] if remark else [])


@pytest.mark.parametrize("spoilt", ["1.2E+11", "1,23457E+17", "4E+10", "#NAME?", "12-Mar"])
def test_ids_that_a_spreadsheet_spoilt_never_merge_papers(corpus, tmp_path, spoilt):
    result = imported(corpus, tmp_path, f"id;title;label\n{spoilt};One;1\n{spoilt};Two;0")
    assert ["a spreadsheet" in problem.message for problem in result.problems] == [True, True]
    assert column(corpus.table("papers"), "title", "accepted") == {"One": True, "Two": False}


def test_an_id_loses_the_point_of_a_float_and_two_titles_under_one_are_named(corpus, tmp_path):
    (remark,) = imported(corpus, tmp_path, "id,title\n17.0,One\n17,Two\n2301.10,Three").remarks
    assert "line 3 gives the id '17' a second title" in remark
    assert corpus.table("papers")["paper_id"].tolist() == ["17", "2301.10"]


@pytest.mark.parametrize("last", ["Total,,9,1", ",Grand total:,9,1", "MEAN,2 papers,4.5,0.5"])
def test_a_row_that_sums_up_is_no_paper(corpus, tmp_path, last):
    text = f"id,title,rating,accepted\na,Average,3,0\n,Total Variation,6,1\n{last}"
    result = imported(corpus, tmp_path, text)
    assert result.problems == [] and "line 4 sums up" in result.remarks[0]
    assert (result.found.papers, result.found.ratings) == (2, 2)


@pytest.mark.parametrize(
    ("title", "encoding"),
    [
        ("The “CAFÉ” of Lévy Flights", "cp1252"),
        ("Müller", "cp1252"),
        ("基于图神经网络的分子性质预测", "gbk"),
    ],
)
def test_a_guessed_encoding_is_right_and_named(corpus, tmp_path, title, encoding):
    (tmp_path / "t.csv").write_bytes(f"id,title,label\na,{title},accept\n".encode(encoding))
    (remark,) = corpus.import_paths(tmp_path / "t.csv", venue="iclr2021").remarks
    assert corpus.table("papers")["title"].tolist() == [title] and "save it as UTF-8" in remark


@pytest.mark.parametrize("text", ["", "é", "x≤∑∫√∞≠ ∀∃", "$$ {{\\|x\\|}_{2}^{2}} $$ ± " * 40])
def test_utf8_stays_as_it_is(text):
    assert decode(text.encode()) == decode(text.encode("utf-8-sig")) == text


def test_a_head_may_end_within_a_character_and_binary_data_is_no_text():
    assert decode_head("{ é".encode("utf-8-sig")[:-1]) == "{ "
    with pytest.raises(NotTextError):
        decode(b"\x81\0\0\1\0\0\2\0\xff" * 99)


FILES = {f"texts/{name}.md": markdown(name) for name in "ab"}
FILES["labels.csv"] = "file,label\ntexts/a.md,accept\ntexts/b.md,reject"


def zipped(path, files, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path


def tarred(path, files):
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return path


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_imports_as_its_folder(corpus, tmp_path, pack):
    assert corpus.import_paths(pack(tmp_path / "iclr2021", FILES)).problems == []
    assert column(corpus.table("documents"), "paper_id", "title") == {"a": "a", "b": "b"}


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize(
    ("extra_files", "limits", "message"),
    [
        ({"../../outside.md": "x"}, {}, "lies outside the archive"),
        ({}, {"MAX_FILES": 2}, "over 2 files"),
        ({}, {"MAX_UNPACKED_BYTES": 100}, "GiB; unpack it first"),
    ],
)
def test_an_archive_past_a_limit_is_refused(
    corpus, tmp_path, monkeypatch, pack, extra_files, limits, message
):
    for name, limit in limits.items():
        monkeypatch.setattr(archives, name, limit)
    with pytest.raises(PeerscopeError, match=message):
        corpus.import_paths(pack(tmp_path / "iclr2021", FILES | extra_files))
    assert not list(tmp_path.rglob("*.md"))


@pytest.mark.parametrize(
    ("name", "content"), [("a.zip", b"PK\x03\x04" + b"\0" * 40), ("a.parquet", b"PAR1\x15" * 9)]
)
def test_a_container_that_was_cut_short_is_named(corpus, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(PeerscopeError, match="damaged or cut short"):
        corpus.import_paths(tmp_path / name, venue="iclr2021")


def test_no_break_spaces_and_a_stray_null_leave_a_paper_readable(tmp_path):
    text = markdown("Tides").replace(" ", "\xa0").replace("things.", "things.\0")
    assert read_document(write(tmp_path / "paper.md", text)).title == "Tides"


def test_an_archive_that_holds_a_pdf_is_no_pdf():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.pdf", "%PDF-1.7")
    assert detect_format(file.getvalue()) is None


ACCENTED = {"id": "a", "title": "Fréchet Means à la Poincaré", "abstract": "We study tides."}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.json", json.dumps([ACCENTED], ensure_ascii=False, indent=1)),
        ("t.jsonl", json.dumps(ACCENTED, ensure_ascii=False) + "\n"),
        ("t.csv", ",".join(ACCENTED) + "\n" + ",".join(ACCENTED.values())),
        ("t.md", markdown(ACCENTED["title"]) + "\n\nWe study tides."),
    ],
    ids=["json", "jsonl", "csv", "markdown"],
)
def test_a_stray_byte_in_utf8_gets_a_remark(corpus, tmp_path, name, text):
    assert not any("read as" in line for line in imported(corpus, tmp_path, text, name).remarks)
    (tmp_path / name).write_bytes(text.encode().replace(b"tides.", b"tid\xe9s."))
    result = corpus.import_paths(tmp_path / name, venue="iclr2021")
    assert sum(f"{name}: it was read as " in line for line in result.remarks) == 1


@pytest.mark.parametrize("header", ["rating,rating.1,rating.2", "Note 1,Note 2,Note 3"])
def test_numbered_columns_that_were_not_all_taken_are_named(corpus, tmp_path, header):
    (remark,) = imported(corpus, tmp_path, f"id,decision,{header}\na,accept,3,5,8").remarks
    line = re.findall("`(.*?)`", remark)[-1]
    result = imported(corpus, tmp_path, f'[[source]]\npath = "t.csv"\n{line}', "m.toml")
    assert result.found.ratings == 3 and result.remarks == []


@pytest.mark.parametrize("cell", ["2008-03-05 00:00:00", "03:05:08"])
def test_a_list_that_became_a_date_or_a_time_gives_no_rating(corpus, tmp_path, cell):
    result = imported(corpus, tmp_path, f"id,ratings\na,{cell}\nb,3;5;6")
    assert {problem.place for problem in result.problems} == {"line 2"}
    assert corpus.table("ratings")["rating"].tolist() == [3, 5, 6]


def test_a_rating_with_a_visibility_of_its_own_stays_private_without_a_text(corpus, tmp_path):
    header = "paper_id,title,rating_1,visibility_1,rating_2,visibility_2,review_2"
    rows = [f"p{n},Paper {n},3,private,8,public,The method is sound and new." for n in range(2)]
    corpus.import_paths(write(tmp_path / "t.csv", "\n".join([header, *rows])), venue="iclr2021")
    assert sorted(corpus.table("ratings")["rating"]) == [3, 3, 8, 8]
    assert corpus.view("latest").ratings["rating"].tolist() == [8, 8]
    assert set(corpus.view("latest").reviews["text"]) == {"The method is sound and new."}


def test_a_databases_table_of_people_gives_no_papers(corpus, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "conference.db")) as db:
        db.executescript(
            "CREATE TABLE papers (id, title, decision); CREATE TABLE people (id, name, title);"
            "INSERT INTO papers VALUES ('p1', 'On Tides', 'Accept');"
            "INSERT INTO people VALUES (7, 'A name', 'Professor');"
        )
    corpus.import_paths(path, venue="iclr2021")
    assert corpus.table("papers")["title"].tolist() == ["On Tides"]


def test_files_that_get_the_same_remark_share_one_line(corpus, tmp_path):
    (folder := tmp_path / "papers").mkdir()
    for n in range(3):
        (folder / f"p{n}.md").write_bytes(markdown(f"Fr\u00e9chet means {n}").encode("cp1252"))
    remarks = corpus.import_paths(folder, venue="iclr2021").remarks
    [remark] = [line for line in remarks if "was read as" in line]
    assert "p0.md, like 2 other files: it was read as cp1252" in remark
