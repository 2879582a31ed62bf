import csv
import gzip
import io
import json

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import column, decision, markdown, submission, write, write_notes
from peerscope import PeerscopeError
from peerscope.corpus.decisions import parse_outcome
from peerscope.readers.table import read_table

CLEAN = 'forum_id,title,decision\na,"Café, ""quoted""",Accept (Oral)\n-b,Plain,Reject\n'
ROWS = list(csv.reader(io.StringIO(CLEAN)))


def delimited(rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def workbook(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Title"])
    sheet = book.create_sheet()
    for row in rows:
        sheet.append(row)
    book.save(file)
    return file.getvalue()


SAVED_AS = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "unicode text": delimited(ROWS, "\t").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "windows with semicolons": ("sep=;\r\n" + delimited(ROWS, ";")).encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "title and empty rows": ("Decisions, final,\n,,\n" + CLEAN.replace("\n", "\n,,\n\n")).encode(),
    "other case": CLEAN.replace("forum_id,title,decision", "Forum ID , TITLE, Decision")
    .replace("Reject", "REJECTED")
    .encode(),
    "two files joined": (CLEAN + CLEAN).encode(),
    "gzip": gzip.compress(CLEAN.encode()),
    "xlsx": workbook([["Decisions"], [], *ROWS]),
    "json": json.dumps([dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]).encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(corpus, tmp_path, form):
    (tmp_path / "table").write_bytes(SAVED_AS[form])
    assert corpus.import_paths(tmp_path / "table", venue="iclr2021").problems == []
    assert corpus.table("papers")[["paper_id", "title", "decision"]].values.tolist() == [
        ["-b", "Plain", "reject"],
        ["a", 'Café, "quoted"', "accept"],
    ]


CELL = st.text('ab ,;"\n\té\u2028', max_size=8).map(lambda text: f"x{text}x")


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.tuples(CELL, CELL), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_any_cells_survive_the_round_trip(tmp_path_factory, rows, delimiter, encoding):
    path = tmp_path_factory.mktemp("table") / "t"
    path.write_bytes(delimited([("id", "title"), *rows], delimiter).encode(encoding))
    read = read_table(path, ["id", "title"], lambda *problem: pytest.fail(str(problem)))
    assert [tuple(row.cells.values()) for row in read] == rows


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("b,T,acept", "unknown decision 'acept'"),
        ("b,T,-1", "unknown decision '-1'"),
        ("b,T, with a comma,reject", "4 cells under 3 columns"),
        ('b,"T,reject', "quotation mark"),
        ("b,T", "ends before the column 'label'"),
        ("#NAME?,T,reject", "'#NAME?' is not a paper's id"),
        (",,reject", "no id, title or file"),
    ],
)
def test_a_bad_line_is_reported_with_its_place_and_never_guessed(corpus, tmp_path, line, message):
    text = f'id,title,label\na,"Two\nlines",accept\n{line}\nc,"U",reject\n'
    (problem,) = corpus.import_paths(write(tmp_path / "t.csv", text), venue="iclr2021").problems
    assert "t.csv, line 4: " in str(problem) and message in problem.message
    decisions = column(corpus.table("papers"), "paper_id", "decision")
    assert decisions.pop("b", None) is None
    assert decisions == {"a": "accept", "c": "reject"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,accept\nb,reject", "header"),
        ("id,label,Label\na,accept,reject", "two columns named 'label'"),
        ("id,label\n", "no rows"),
        ("id,verdict\na,accept", "it has: id, verdict"),
    ],
)
def test_a_table_that_cant_be_understood_is_refused(corpus, tmp_path, text, message):
    with pytest.raises(PeerscopeError, match=message):
        corpus.import_paths(write(tmp_path / "t.csv", text), venue="iclr2021")


@pytest.mark.parametrize(
    ("meaning", "spellings"),
    [
        (("accept", None, None), "accept|Accepted|YES|1|True|ICLR 2025 conditionalonethicsreview"),
        (("accept", "oral", None), "Accept (Talk)|Accept: notable-top-5%|Top-5%|ICLR 2024 oral"),
        (("accept", "oral", None), "conferenceOral-iclr2013-conference"),
        (("accept", "spotlight", None), "Accept (Spotlight)|Accept: notable-top-25%|Top-25%"),
        (("accept", "poster", None), "Accept: poster|Poster|ICLR 2025 conditionalposter"),
        (("reject", None, None), "Reject|0|no|Submitted to ICLR 2025|ICLR 2022 Submitted"),
        (("not_accepted", None, None), "not_accepted|Not accepted (inferred)"),
        (("workshop", None, None), "Invite to Workshop Track|conferencePoster-iclr2013-workshop"),
        (("desk_reject", None, None), "desk_reject|ICLR 2025 Conference Desk Rejected Submission"),
        ((None, None, True), "Withdraw|withdrawn|ICLR 2025 Conference Withdrawn Submission"),
        ((None, None, None), "|N/A|Unknown|Active|Submitted|submitted, no decision"),
    ],
)
def test_the_spellings_of_decisions(meaning, spellings):
    for outcome in map(parse_outcome, spellings.split("|")):
        assert (outcome.decision, outcome.tier, outcome.withdrawn) == meaning


@pytest.mark.parametrize("spelling", ["weak accept", "accept?reject", "2", "0.5", "?", "\u2713"])
def test_other_spellings_are_unknown(spelling):
    assert parse_outcome(spelling) is None


def test_rows_join_by_any_title_that_a_paper_has_had(corpus, tmp_path):
    notes = [
        submission("a", title="Naïve Bayes: A Re-Run"),
        submission("a", "2021-03-01", title="New"),
    ]
    twins = [submission(name, title="Twins") for name in "bc"]
    table = "Title,Status\nNAIVE BAYES - a rerun,Poster\nTwins,Oral\nNobody's,Oral"
    corpus.import_paths(write(tmp_path / "t.csv", table), venue="iclr2021")
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *notes, *twins))
    assert column(corpus.table("papers"), "paper_id", "tier") == {
        "a": "poster",
        "b": None,
        "c": None,
    }
    assert column(corpus.table("notices"), "item", "kind") == {
        "Twins": "title of several papers",
        "Nobody's": "title of no paper",
    }


def test_a_note_beats_a_table_beats_a_score_list_and_recorded_beats_inferred(corpus, tmp_path):
    corpus.import_paths(
        write_notes(tmp_path / "n.jsonl", decision("a", "Accept (Oral)")),
        write(
            tmp_path / "table.csv",
            "id,label\na,reject\nb,accept\nc,reject (inferred)\nd,not accepted\ne,accept\ne,reject",
        ),
        write(tmp_path / "list.csv", "id,ratings,decision\nb,5,reject\nc,5,accept\nd,5,reject"),
        venue="iclr2021",
    )
    decisions = column(corpus.table("papers"), "paper_id", "decision")
    assert decisions == {"a": "accept", "b": "accept", "c": "accept", "d": "reject", "e": None}
    assert column(corpus.table("notices"), "item", "kind") == dict.fromkeys(
        "abce", "decision conflict"
    )


def test_the_venue_comes_from_the_rows_the_flag_or_the_name_and_they_must_agree(corpus, tmp_path):
    years = write(tmp_path / "t.csv", "id,year,label\na,2020,accept\nb,2021,reject")
    (problem,) = corpus.import_paths(years, venue="iclr2021").problems
    assert "of 2020, not of iclr2021" in problem.message
    corpus.import_paths(years, write(tmp_path / "ICLR_2019.csv", "id,label\nc,accept"))
    corpus.import_paths(write(tmp_path / "v.csv", "id,venue\nd,Submitted to ICLR 2025"))
    papers = corpus.table("papers")
    assert column(papers, "paper_id", "venue") == {
        "a": "iclr2020",
        "b": "iclr2021",
        "c": "iclr2019",
        "d": "iclr2025",
    }
    assert column(papers, "paper_id", "decision")["d"] == "reject"


def test_a_labelled_folder_reports_missing_files_and_remarks_on_unlisted_ones(corpus, tmp_path):
    for name in ("texts/one.md", "texts/TWO.md", "texts/extra.md"):
        write(tmp_path / "in" / name, markdown(name))
    write(tmp_path / "in" / "page.pdf", "<html>Please log in</html>")
    labels = "file,forum_id,label\ntexts\\one.md,a,accept\ntwo.md,b,reject\n"
    labels += "gone.pdf,c,reject\npage.pdf,d,reject"
    write(tmp_path / "in" / "labels.csv", labels)
    result = corpus.import_paths(tmp_path / "in", venue="iclr2021")
    assert column(corpus.table("documents"), "paper_id", "title") == {
        "a": "texts/one.md",
        "b": "texts/TWO.md",
    }
    assert [(p.place, p.message[:21]) for p in result.problems] == [
        ("line 4", "gone.pdf: no such fil"),
        ("line 5", "page.pdf: it is not a"),
    ]
    assert "skipped 1 file that no table lists (extra.md)" in result.remarks[0]
    assert len(corpus.table("papers")) == 4


def test_labels_may_name_a_file_of_many_texts(corpus, tmp_path):
    write_notes(
        tmp_path / "all.jsonl", *({"forum_id": name, "text": markdown(name)} for name in "ab")
    )
    labels = write(tmp_path / "labels.csv", "file,forum_id,label\nall.jsonl,b,accept")
    result = corpus.import_paths(labels, venue="iclr2021")
    assert column(corpus.table("documents"), "paper_id", "title") == {"b": "b"}
    assert "skipped 1 text" in result.remarks[0]


MANIFEST = """
[[source]]
path = "t.csv"
venue = "ICLR.cc/2021/Conference"
columns = { paper_id = "Nr.", decision = "Urteil" }
decisions = { Ja = "accept" }
"""


def test_a_manifest_maps_columns_and_spellings(corpus, tmp_path):
    write(tmp_path / "t.csv", "Nr.;Urteil\n7;JA")
    corpus.import_paths(write(tmp_path / "sources.toml", MANIFEST), name="mine")
    assert corpus.table("papers")[["paper_id", "decision", "decision_source"]].values.tolist() == [
        ["7", "accept", "mine"]
    ]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("venue =", "venu =", r"unknown key 'source\[1\].venu'"),
        ("Urteil", "Ergebnis", "no column 'ergebnis'"),
        ("decision =", "verdict =", "'verdict' is not one of"),
        ('"accept"', '"good"', "'good' is not a decision"),
        ("t.csv", "u.csv", "u.csv doesn't exist"),
        ('"t.csv"', "t.csv", "not valid TOML"),
        ('"t.csv"', '"t.csv"\nseen = "01/02/2021"', "not a date like"),
    ],
)
def test_a_mistake_in_a_manifest_stops_the_whole_import(corpus, tmp_path, right, wrong, message):
    write(tmp_path / "t.csv", "Nr.;Urteil\n7;JA")
    notes = write_notes(tmp_path / "n.jsonl", submission("a"))
    with pytest.raises(PeerscopeError, match=message):
        corpus.import_paths(notes, write(tmp_path / "m.toml", MANIFEST.replace(right, wrong)))
    assert corpus.venues() == []


def test_a_forums_link_beats_an_id_that_numbers_the_rows(corpus, tmp_path):
    table = "id,url,decision\n1,https://openreview.net/forum?id=aB3,accept"
    corpus.import_paths(write(tmp_path / "iclr2021.csv", table))
    assert corpus.table("papers")["paper_id"].tolist() == ["aB3"]


def test_submitted_to_is_no_rejection_before_the_decisions(corpus, tmp_path):
    table = write(tmp_path / "t.csv", "id,status\na,Submitted to ICLR 2026")
    corpus.import_paths(table, seen="2025-10-01")
    assert corpus.table("papers")["decision"].isna().all()


def test_files_of_one_name_never_merge_into_one_paper(corpus, tmp_path):
    names = ("p0/paper.md", "p1/paper.md", "accept/1.md", "reject/1.md")
    for name in names:
        write(tmp_path / "in" / name, markdown(name))
    for _ in ("without labels", "with labels"):
        (problem,) = corpus.import_paths(tmp_path / "in", venue="iclr2021").problems
        assert "has the same name, '1'" in problem.message
        titles = column(corpus.table("documents"), "paper_id", "title")
        assert titles == dict(zip(("p0", "p1", "1"), names, strict=False))
        write(tmp_path / "in/labels.csv", "file,label\n" + "".join(f"{n},accept\n" for n in names))


def test_naming_a_folders_files_one_by_one_imports_each_once(corpus, tmp_path):
    paper = write(tmp_path / "in/first.md", markdown())
    labels = write(tmp_path / "in/labels.csv", "file,forum_id,label\nfirst.md,a,accept")
    corpus.import_paths(paper, labels, venue="iclr2021")
    assert corpus.table("papers")["paper_id"].tolist() == ["a"]


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("Reviewer 1,Reviewer 2,Reviewer 3", "3,8: good,", [3, 8]),
        ("R1 score,R2 score,Reviewer 1", "5,6,Some Name", [5, 6]),
        ("rating_1,rating_2,rating_3", "10,1,3", [1, 3, 10]),
        ("Reviewer 1,Reviewer 2,Reviewer 3", "Some Name,Other Name,4", []),
    ],
)
def test_a_column_for_each_reviewer_is_a_score_list(corpus, tmp_path, header, cells, expected):
    table = write(tmp_path / "t.csv", f"id,decision,{header}\na,accept,{cells}")
    assert corpus.import_paths(table, venue="iclr2024").problems == []
    assert sorted(corpus.table("ratings")["rating"]) == expected


@pytest.mark.parametrize("local_ids", [False, True])
def test_ids_that_start_anew_each_year(corpus, tmp_path, local_ids):
    table = write(tmp_path / "t.csv", "year,id,title,label\n2021,7,One,yes\n2022,7,Other,no")
    remarks = corpus.import_paths(table, local_ids=local_ids).remarks
    assert sum("shares 1 id" in line and "--local-ids" in line for line in remarks) != local_ids
    expected = ["iclr2021-7", "iclr2022-7"] if local_ids else ["7", "7"]
    assert corpus.table("papers")["paper_id"].tolist() == expected


def test_labels_that_come_after_their_files_are_remarked_on(corpus, tmp_path):
    write(tmp_path / "in/first.md", markdown())
    (remark,) = corpus.import_paths(tmp_path / "in", venue="iclr2021").remarks
    assert "no decisions" in remark
    write(tmp_path / "in/labels.csv", "file,forum_id,label\nfirst.md,a,accept")
    (remark,) = corpus.import_paths(tmp_path / "in", venue="iclr2021").remarks
    assert "more than one id, such as a and first" in remark


def test_an_area_has_one_name_whether_or_not_its_source_escaped_it(corpus, tmp_path):
    rows = "forum_id,title,area\na,First,graphs &amp; geometry\nb,Second,graphs & geometry\n"
    corpus.import_paths(write(tmp_path / "iclr2025.csv", rows))
    assert corpus.table("papers")["area"].tolist() == ["graphs & geometry"] * 2
