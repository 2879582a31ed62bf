"""Reviews and notes that lie inside other things: keys, cells, rows, databases and Parquet."""

import json
import sqlite3
from contextlib import closing

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from helpers import column, comment, peerscope, review, submission, write
from peerscope.corpus.importers.counts import ItemCounts

TEXT = "The baseline is weaker than the usual one."
NOTES = [review(f"review{n}", "forumA", rating, number=n) for n, rating in enumerate((4, 7, 7), 1)]
BARE = [{k: v for k, v in item.items() if k not in ("id", "forum", "replyto")} for item in NOTES]
PLAIN = [{"rating": rating, "review": TEXT} for rating in (4, 7, 7)]
ROW = {"id": "forumA", "title": "The paper forumA"}
LAYOUTS = {
    "under a note's key": {**submission("forumA"), "official_reviews": NOTES},
    "deep under a note": {**submission("forumA"), "extra": {"thread": {"all": NOTES}}},
    "without ids": {**submission("forumA"), "details": {"directReplies": BARE}},
    "content alone": {**ROW, "reviews": [{"content": item["content"]} for item in NOTES]},
    "beside their submission": {"submission": submission("forumA"), "reviews": BARE},
    "plain under a note": {**submission("forumA"), "reviews": PLAIN},
    "notes under a row": {**ROW, "thread": NOTES},
    "under a row that is numbered": {**ROW, "id": 0, "thread": NOTES},
    "plain under a row": {**ROW, "Reviews": PLAIN},
    "beside their mean": {**ROW, "rating": 6.0, "reviews": PLAIN},
    "under any key": {**ROW, "gutachten": PLAIN},
    "by reviewer": {**ROW, "reviews": {f"R{n}": item for n, item in enumerate(PLAIN)}},
    "a key each": {**ROW, **{f"review_{n}": item for n, item in enumerate(PLAIN)}},
    "numbered anew": {**ROW, "reviews": [{"id": n, **item} for n, item in enumerate(PLAIN, 1)]},
    "as a string": {**ROW, "reviews": json.dumps(PLAIN)},
    "rows under a key": {"title": "My crawl", "papers": [{**ROW, "reviews": PLAIN}]},
    "rows by id": {"forumA": {"title": ROW["title"], "reviews": PLAIN}},
    "beside their paper": {"paper": ROW, "reviews": PLAIN, "meta_review": "In sum, they differ."},
    "plain beside a note": {"submission": submission("forumA"), "reviews": PLAIN},
    "a list for each field": {**ROW, "reviews": {"rating": [4, 7, 7], "text": [TEXT] * 3}},
    "other names": {
        **ROW,
        "reviews": [
            {"scores": {"Overall Score": f"{rating}/10"}, "text": TEXT, "date": "3 Nov 2020"}
            for rating in (4, 7, 7)
        ],
    },
}


def imported(corpus, path, value=None):
    if value is not None:
        write(path, json.dumps(value))
    return corpus.import_paths(path, venue="iclr2021")


def assert_three_reviews(corpus, result):
    reviews = corpus.table("reviews")
    assert result.problems == [] and not any("not taken" in line for line in result.remarks)
    assert sorted(reviews["rating"]) == sorted(corpus.table("ratings")["rating"]) == [4, 7, 7]
    assert set(reviews["text"]) <= {TEXT, "Sound work."}
    assert set(reviews["paper_id"]) == set(corpus.table("papers")["paper_id"]) == {"forumA"}
    assert (result.found.papers, result.found.reviews, result.found.ratings) == (1, 3, 3)


def stored(corpus):
    with corpus.record.snapshot() as snapshot:
        return [
            (sighting.item, json.dumps(sighting.payload))
            for sighting in snapshot.sightings("iclr2021")
        ]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_reviews_are_found_wherever_they_lie(corpus, tmp_path, layout):
    assert_three_reviews(corpus, imported(corpus, tmp_path / "f.json", LAYOUTS[layout]))
    assert corpus.table("papers")["title"].tolist() == [ROW["title"]]
    of_the_paper = " ".join(payload for item, payload in stored(corpus) if item == "forumA")
    assert TEXT not in of_the_paper and "Sound work" not in of_the_paper
    assert imported(corpus, tmp_path / "f.json").batch is None


TABLES = {
    "json in a cell": [{**ROW, "details": json.dumps({"replies": NOTES})}],
    "python in a cell": [{**ROW, "reviews": repr(PLAIN)}],
    "a note a row": [{**item, "content": json.dumps(item["content"])} for item in NOTES],
    "flattened notes": pd.json_normalize(
        [
            {**item, "content": {k: {"value": v} for k, v in item["content"].items()}}
            for item in NOTES
        ]
    ),
    "a review a row": [{"paper_id": "forumA", **item} for item in PLAIN],
    "with their own ids": [
        {"id": n, "paper": "forumA", "score": item["rating"], "text": TEXT}
        for n, item in enumerate(PLAIN)
    ],
    "a column each": [
        ROW | {f"{k}_{n}": v for n, item in enumerate(PLAIN, 1) for k, v in item.items()}
    ],
}


@pytest.mark.parametrize("layout", TABLES)
def test_reviews_are_found_in_a_table(corpus, tmp_path, layout):
    pd.DataFrame(TABLES[layout]).to_csv(tmp_path / "t.csv", index=False)
    assert_three_reviews(corpus, imported(corpus, tmp_path / "t.csv"))
    assert sum(TEXT in payload or "Sound" in payload for _, payload in stored(corpus)) == 3


@pytest.mark.parametrize("rows", [[{**ROW, "reviews": PLAIN}], [submission("forumA"), *NOTES]])
def test_parquet_may_nest_as_json_does(corpus, tmp_path, rows):
    pq.write_table(pa.Table.from_struct_array(pa.array(rows)), tmp_path / "data")
    assert_three_reviews(corpus, imported(corpus, tmp_path / "data"))


def test_a_database_gives_its_papers_and_reviews_and_names_what_it_skips(corpus, tmp_path):
    tables = {
        "papers": [{**ROW, "decision": "Accept"}],
        "reviews": [{"id": n, "paper_id": "forumA", **item} for n, item in enumerate(PLAIN)],
        "votes": [{"wer": "Someone", "note": 3}],
    }
    with closing(sqlite3.connect(tmp_path / "d.db")) as db:
        for name, rows in tables.items():
            pd.DataFrame(rows).to_sql(name, db, index=False)
    assert_three_reviews(corpus, result := imported(corpus, tmp_path / "d.db"))
    assert result.found.decisions == 1 and "table 'votes' was skipped" in result.remarks[0]


@pytest.mark.parametrize(
    "value",
    [
        {"forumA": [{"rating": 4}, {"rating": 7}]},
        {"id": "forumA", "ratings": {"R1": 4, "R2": 7}},
        [{"paper_id": "forumA", "reviewer": name, "score": n} for name, n in (("a", 4), ("b", 7))],
    ],
)
def test_ratings_may_stand_under_their_paper_or_their_reviewer(corpus, tmp_path, value):
    assert imported(corpus, tmp_path / "f.json", value).problems == []
    assert column(corpus.table("ratings"), "rating", "paper_id") == {4: "forumA", 7: "forumA"}


def test_a_flattened_field_keeps_its_own_readers(corpus, tmp_path):
    content = {"rating": {"value": 4}, "summary": {"value": TEXT, "readers": ["chairs"]}}
    pd.json_normalize([{**NOTES[0], "content": content}]).to_csv(tmp_path / "t.csv")
    imported(corpus, tmp_path / "t.csv")
    assert column(corpus.table("reviews"), "rating", "text") == {4: None}


def test_peerread_gives_each_review_once(corpus, tmp_path):
    def entry(signer, **extra):
        return {"IS_META_REVIEW": False, "comments": TEXT, "OTHER_KEYS": signer, **extra}

    entries = [
        {"IS_META_REVIEW": True, "comments": "In sum, the reviewers disagree."},
        entry("ICLR 2017 conference AnonReviewer1", RECOMMENDATION=5, REVIEWER_CONFIDENCE=3),
        entry("ICLR 2017 conference AnonReviewer2", RECOMMENDATION=5, REVIEWER_CONFIDENCE=4),
        entry("ICLR 2017 conference AnonReviewer2", TITLE="A question"),
    ]
    paper = {"id": "12", "title": "T", "conference": "ICLR 2017 conference submission"}
    paper |= {"accepted": True, "reviews": [*entries, *({**e, "CLARITY": 4} for e in entries)]}
    result = corpus.import_paths(write(tmp_path / "12.json", json.dumps(paper)))
    assert result.found == ItemCounts(papers=1, reviews=2, ratings=2, decisions=1)
    reviews = corpus.table("reviews", "iclr2017")
    assert column(reviews, "reviewer", "confidence") == {"AnonReviewer1": 3, "AnonReviewer2": 4}
    assert sorted(corpus.table("comments")["kind"]) == ["comment", "meta_review"]


def test_what_the_api_sends_beside_a_note_is_no_note(corpus, tmp_path):
    details = {"original": submission("named", authors=["A. Name"]), "replies": NOTES}
    details["invitation"] = {"id": "ICLR.cc/2021/Conference/-/Blind", "content": {}}
    result = imported(corpus, tmp_path / "f.json", {**submission("forumA"), "details": details})
    assert_three_reviews(corpus, result)


def test_a_reply_without_ids_stays_under_its_review(corpus, tmp_path):
    reply = {k: v for k, v in comment("c", "f", "r").items() if k not in ("id", "forum", "replyto")}
    reviews = [{**PLAIN[0], "replies": [reply]}, {**BARE[1], "replies": [reply]}]
    imported(corpus, tmp_path / "f.json", {**ROW, "reviews": reviews})
    assert corpus.table("threads")["n_author_replies"].tolist() == [1, 1]


def test_a_wrapper_gives_its_decision_and_a_note_its_added_ratings(corpus, tmp_path):
    values = [
        {"forum": "forumA", "decision": "Reject", "notes": NOTES},
        {**submission("forumB"), "ratings": [8, 9], "decision": "Accept"},
    ]
    assert imported(corpus, tmp_path / "f.json", values).found == ItemCounts(2, 3, 5, 2)
    assert column(corpus.table("papers"), "paper_id", "accepted") == {
        "forumA": False,
        "forumB": True,
    }


def test_papers_without_ids_keep_their_ratings_and_say_what_they_lose(corpus, tmp_path):
    reviews = [*PLAIN, {"rating": 1, "readers": ["chairs"]}]
    result = imported(corpus, tmp_path / "f.json", {"title": "T", "reviews": reviews})
    assert sorted(corpus.table("ratings")["rating"]) == [4, 7, 7]
    assert "not the reviews' texts" in result.remarks[0]


def test_an_odd_rating_costs_that_rating(corpus, tmp_path):
    reviews = [*PLAIN[:2], {"rating": "late", "review": TEXT}]
    result = imported(corpus, tmp_path / "f.json", {**ROW, "reviews": reviews})
    assert result.found == ItemCounts(1, 3, 2, 0) and "'late' is not" in result.problems[0].message


def test_a_cell_of_json_that_was_cut_is_reported_and_not_kept(corpus, tmp_path):
    rows = [{**ROW, "details": json.dumps(NOTES)[:-20]}]
    pd.DataFrame(rows).to_csv(tmp_path / "t.csv", index=False)
    (problem,) = imported(corpus, tmp_path / "t.csv").problems
    assert "'details' is broken" in problem.message and "Sound" not in str(stored(corpus))


@pytest.mark.parametrize(
    ("name", "public", "private"),
    [
        ("readers", "everyone", "ICLR.cc/2021/Conference/Program_Chairs"),
        ("readers", "['everyone', 'a']", "[]"),
        ("nonreaders", "", "everyone"),
        ("visibility", "public", "private"),
    ],
)
@pytest.mark.parametrize("text", [TEXT, ""])
def test_a_row_says_who_may_read_its_review(corpus, tmp_path, name, public, private, text):
    rows = [
        {"forum": "forumA", "review_id": item, "rating": 5, "review": text, name: cell}
        for item, cell in (("openReview", public), ("shutReview", private))
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "t.csv", index=False)
    imported(corpus, tmp_path / "t.csv")
    assert column(corpus.table("reviews"), "review_id", "visibility") == {
        "openReview": "public",
        "shutReview": "private",
    }
    assert set(corpus.table("ratings")["kind"]) == {"note"}


def test_a_private_paper_and_a_private_nested_review_stay_private(corpus, tmp_path):
    values = [
        {**ROW, "reviews": [PLAIN[0], {**PLAIN[1], "readers": ["chairs"]}]},
        {"id": "forumB", "title": "Unreleased", "visibility": "private"},
    ]
    imported(corpus, tmp_path / "f.json", values)
    assert column(corpus.table("reviews"), "rating", "visibility") == {4: "public", 7: "private"}
    papers = column(corpus.table("papers"), "paper_id", "visibility")
    assert papers == {"forumA": "public", "forumB": "private"}


def test_the_command_ends_with_what_it_found_even_if_nothing_is_new(tmp_path):
    write(tmp_path / "f.json", json.dumps({**ROW, "decision": "Reject", "reviews": PLAIN}))
    for _ in range(2):
        done = peerscope("import", "f.json", "--venue", "iclr2021", cwd=tmp_path)
        assert done.stdout.endswith("Found 1 paper, 3 reviews, 3 ratings and 1 decision.\n")


SECRET = {"rating": 1, "review": "The second author is known to me."}
ASIDE = SECRET["review"]
HIDDEN = {
    "a wrapper's readers": {"reviews": PLAIN, "more": {"readers": ["PC"], "reviews": [SECRET]}},
    "a wrapped note": {
        "reviews": PLAIN,
        "more": {"visibility": "chairs", "note": {"forum": "forumA", "content": SECRET}},
    },
    "a list's readers": {"reviews": PLAIN, "late_reviews": {"readers": [], "items": [SECRET]}},
    "a key's name": {"reviews": PLAIN, "private_reviews": [SECRET]},
    "readers under meta": {"reviews": [*PLAIN, {**SECRET, "meta": {"readers": ["PC"]}}]},
    "not public": {"reviews": [*PLAIN, {**SECRET, "isPublic": False}]},
    "private": {"reviews": [*({**r, "private": False} for r in PLAIN), {**SECRET, "private": 1}]},
    "a confidential field": {"reviews": [{**r, "confidential_comments": ASIDE} for r in PLAIN]},
    "a field for the chairs": {"reviews": [{**r, "Note to Area Chair": ASIDE} for r in PLAIN]},
    "a confidential object": {"reviews": [{**r, "private": {"summary": ASIDE}} for r in PLAIN]},
    "public readers inside": {"reviews": [{"data": {**r, "readers": ["everyone"]}} for r in PLAIN]},
}


@pytest.mark.parametrize("layout", HIDDEN)
def test_what_is_private_stays_so_however_it_is_nested(corpus, tmp_path, layout):
    imported(corpus, tmp_path / "f.json", ROW | HIDDEN[layout])
    reviews = corpus.view("latest").reviews
    assert sorted(reviews["rating"]) == [4, 7, 7] and set(reviews["text"]) == {TEXT}


def test_rows_have_the_readers_of_their_wrapper(corpus, tmp_path):
    imported(corpus, tmp_path / "f.json", {"readers": [], "papers": [{**ROW, "reviews": PLAIN}]})
    assert len(corpus.table("reviews")) == 3 and corpus.view("latest").reviews.empty


@pytest.mark.parametrize(
    "table",
    [
        f"forum,rating,review,review_readers\na,4,{TEXT},everyone\na,1,{ASIDE},[]",
        f"forum,rating,review,is_public\na,4,{TEXT},TRUE\na,1,{ASIDE},FALSE",
        "id,review_1,rating_1,visibility_1,review_2,rating_2,visibility_2\n"
        f"a,{TEXT},4,public,{ASIDE},1,private",
    ],
    ids=["prefixed", "a flag", "numbered"],
)
def test_a_column_of_another_name_may_say_who_reads_a_review(corpus, tmp_path, table):
    imported(corpus, write(tmp_path / "t.csv", table))
    assert len(corpus.table("reviews")) == 2
    assert column(corpus.view("latest").reviews, "rating", "text") == {4: TEXT}
    assert corpus.view("latest").ratings["rating"].tolist() == [4]


@pytest.mark.parametrize("orient", ["dict", "list"])
def test_json_may_have_a_key_for_each_column(corpus, tmp_path, orient):
    frame = pd.DataFrame([{**ROW, "reviews": PLAIN}, {"id": "b", "title": "B", "reviews": []}])
    assert imported(corpus, tmp_path / "f.json", frame.to_dict(orient)).problems == []
    assert column(corpus.table("papers"), "paper_id", "title") == {"forumA": ROW["title"], "b": "B"}
    assert sorted(corpus.table("reviews")["rating"]) == [4, 7, 7]


def test_a_submission_comes_back_from_a_frame_of_notes(corpus, tmp_path):
    pd.DataFrame([submission("forumA"), *NOTES]).to_csv(tmp_path / "t.csv")
    assert_three_reviews(corpus, imported(corpus, tmp_path / "t.csv"))
    assert corpus.table("papers")["title"].tolist() == [ROW["title"]]


def test_reviews_that_name_their_paper_by_its_row_get_a_remark(corpus, tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as db:
        pd.DataFrame([{**ROW, "id": 1, "forum": "forumA"}]).to_sql("papers", db, index=False)
        pd.DataFrame(PLAIN).assign(paper_id=1).to_sql("reviews", db, index=False)
    remarks = imported(corpus, tmp_path / "t.db").remarks
    assert sum("a number such as 1" in remark for remark in remarks) == 1
