import bz2
import gzip
import json

import pytest

from helpers import (
    DECIDED,
    column,
    comment,
    decision,
    ms,
    note,
    review,
    submission,
    write,
    write_notes,
)
from peerscope import PeerscopeError
from peerscope.corpus.notes import Note
from peerscope.corpus.venues import parse_invitation_venue, parse_venue

FORUM = [
    submission("a"),
    review("r", "a", 10, text="Line\u2028break, and \0."),
    decision("a", "Reject"),
]


def v2(note_id, action, content, year=2026, **extra):
    group = f"ICLR.cc/{year}/Conference"
    return {
        "id": note_id,
        "forum": "a",
        "domain": group,
        "invitations": [f"{group}/Submission1/-/{action}", f"{group}/-/Edit"],
        "tcdate": ms(f"{year}-03-01"),
        "tmdate": ms(f"{year}-03-01"),
        "content": {k: v if isinstance(v, dict) else {"value": v} for k, v in content.items()},
        **extra,
    }


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(json.dumps(item, ensure_ascii=False) for item in FORUM),
        json.dumps(FORUM),
        json.dumps(FORUM, indent=2),
        json.dumps({"notes": FORUM, "count": 3}, indent=2),
        json.dumps({"request": "...", "response": {"notes": FORUM}}),
        json.dumps({**FORUM[0], "details": {"replies": FORUM[1:]}}),
    ],
)
@pytest.mark.parametrize(
    "pack",
    [
        str.encode,
        lambda text: gzip.compress(text.encode("utf-8-sig")),
        lambda text: bz2.compress(text.replace("\n", "\r\n").encode("utf-16")),
    ],
)
def test_notes_are_found_in_any_layout_packing_and_name(corpus, tmp_path, text, pack):
    (tmp_path / "download").write_bytes(pack(text))
    assert corpus.import_paths(tmp_path / "download").problems == []
    assert column(corpus.table("papers"), "paper_id", "decision") == {"a": "reject"}
    assert column(corpus.table("reviews"), "text", "rating") == {"Line\u2028break, and \0.": 10}


def test_a_folder_of_one_response_for_each_forum(corpus, tmp_path):
    for name in "abc":
        write(
            tmp_path / "res" / f"{name}.json", json.dumps({"notes": [submission(name)]}, indent=1)
        )
    write(tmp_path / "res" / "README.md", "# How I saved these")
    result = corpus.import_paths(tmp_path / "res")
    assert len(corpus.table("papers")) == 3
    assert result.problems == [] and "skipped 1 file" in result.remarks[0]


@pytest.mark.parametrize("broken", [0, 1, 2])
def test_a_broken_line_is_reported_and_the_others_are_kept(corpus, tmp_path, broken):
    lines = [json.dumps(submission(name)) for name in "abc"]
    lines[broken] = lines[broken][:50]
    (problem,) = corpus.import_paths(write(tmp_path / "n.jsonl", "\n".join(lines))).problems
    assert f"n.jsonl, line {broken + 1}: not valid JSON" in str(problem)
    assert len(corpus.table("papers")) == 2


def test_a_download_that_was_cut_short_keeps_its_whole_lines(corpus, tmp_path):
    packed = gzip.compress(
        b"".join(json.dumps(submission(f"p{n}")).encode() + b"\n" for n in range(500))
    )
    (tmp_path / "n.gz").write_bytes(packed[: len(packed) // 2])
    (problem,) = corpus.import_paths(tmp_path / "n.gz").problems
    assert "cut short" in problem.message
    assert 100 < len(corpus.table("papers")) < 500


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ('{"notes": [', "not valid JSON"),
        ('{"name": "ChallengeRequiredError"}', "no OpenReview note"),
        ("[" * 5000 + "]" * 5000, "nested"),
        (json.dumps({"forum": "a", "id": "r", "content": {"rating": "6"}}), "add --venue"),
    ],
)
def test_a_file_with_nothing_to_import_is_an_error_that_names_the_cause(
    corpus, tmp_path, content, message
):
    with pytest.raises(PeerscopeError, match=message):
        corpus.import_paths(write(tmp_path / "n.json", content))
    assert corpus.venues() == []


@pytest.mark.parametrize(
    ("invitation", "venue", "kind"),
    [
        ("ICLR.cc/2013/-/submission/reply", "iclr2013", "comment"),
        ("ICLR.cc/2014/-/submission/workshop/review", "iclr2014-workshop", "review"),
        ("ICLR.cc/2016/workshop/-/paper/7/review/10", "iclr2016-workshop", "review"),
        ("ICLR.cc/2016/workshop/-/paper/7/unofficial_review", "iclr2016-workshop", "comment"),
        ("ICLR.cc/2017/conference/-/paper7/official/review", "iclr2017", "review"),
        ("ICLR.cc/2017/conference/-/paper7/public/review", "iclr2017", "comment"),
        ("ICLR.cc/2017/conference/-/paper7/acceptance", "iclr2017", "decision"),
        ("ICLR.cc/2018/Conference/-/Acceptance_Decision", "iclr2018", "decision"),
        ("ICLR.cc/2019/Conference/-/Paper7/Meta_Review", "iclr2019", "decision"),
        ("ICLR.cc/2019/Workshop/ABC/-/Paper7/Official_Review", "iclr2019-workshop-abc", "review"),
        ("ICLR.cc/2021/Conference/Paper7/-/Ethics_Meta_Review", "iclr2021", "meta_review"),
        ("ICLR.cc/2024/Conference/Submission7/-/Meta_Review", "iclr2024", "meta_review"),
        ("ICLR.cc/2025/Conference/Submission7/-/Desk_Rejection", "iclr2025", "desk_rejection"),
        ("colmweb.org/COLM/2024/Conference/Submission7/-/Rebuttal", "colm2024", "comment"),
        ("NeurIPS.cc/2024/Conference/Submission7/-/Checklist", "neurips2024", "other"),
    ],
)
def test_the_invitation_gives_the_venue_and_the_kind(invitation, venue, kind):
    raw = {"id": "n", "forum": "a", "invitation": invitation, "content": {"recommendation": "8"}}
    assert parse_invitation_venue(invitation) == venue == parse_venue(venue)
    assert Note.from_raw({**raw, "signatures": ["anonymous reviewer 1a2b"]}).kind() == kind


def test_scores_in_every_form_and_zero_is_one(corpus, tmp_path):
    notes = [
        v2("r26", "Official_Review", {"rating": 0, "summary": "A.", "weaknesses": "B."}),
        v2("r24", "Official_Review", {"rating": "10: strong accept", "soundness": "3 good"}, 2024),
        note(
            "r22",
            "a",
            "Official_Review",
            DECIDED,
            {
                "recommendation": "8: accept, good paper",
                "empirical_novelty_and_significance": "Not applicable",
            },
        ),
    ]
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *notes))
    reviews = corpus.table("reviews")
    assert column(reviews, "review_id", "rating") == {"r26": 0, "r24": 10, "r22": 8}
    assert column(reviews, "review_id", "soundness") == {"r26": None, "r24": 3, "r22": None}
    assert column(reviews, "review_id", "text")["r26"] == "A.\n\nB."
    assert reviews["empirical_novelty"].isna().all()


@pytest.mark.parametrize(
    ("label", "state", "outcome"),
    [
        ("ICLR 2026 Conference Submission", "/Submission", (None, None, False)),
        ("Submitted to ICLR 2026", "/Submission", (None, None, False)),
        ("Submitted to ICLR 2026", "/Rejected_Submission", ("reject", None, False)),
        ("ICLR 2026 Oral", "", ("accept", "oral", False)),
        ("ICLR 2026 Conference Withdrawn Submission", "/Withdrawn_Submission", (None, None, True)),
        ("ICLR 2026 Desk Rejected", "/Desk_Rejected_Submission", ("desk_reject", None, False)),
    ],
)
def test_a_v2_submission_tells_its_own_fate(corpus, tmp_path, label, state, outcome):
    content = {"title": "T", "venue": label, "venueid": "ICLR.cc/2026/Conference" + state}
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", v2("a", "Submission", content)))
    papers = corpus.table("papers")
    assert (
        tuple(column(papers, "paper_id", c)["a"] for c in ("decision", "tier", "withdrawn"))
        == outcome
    )


def test_decision_and_withdrawal_are_separate_facts_and_a_withdrawal_can_be_reverted(
    corpus, tmp_path
):
    withdrawal = note("w", "a", "Withdraw", "2021-02-02", {})
    corpus.import_paths(write_notes(tmp_path / "1.jsonl", *FORUM, withdrawal))
    assert corpus.table("papers")[["decision", "withdrawn"]].values.tolist() == [["reject", True]]
    corpus.import_paths(
        write_notes(tmp_path / "2.jsonl", note("v", "a", "Withdrawal_Reversion", "2021-02-03", {}))
    )
    assert corpus.table("papers")["withdrawn"].tolist() == [False]


def test_what_is_unknown_is_stored_and_noticed_and_private_fields_stay_out(corpus, tmp_path):
    private = {"value": "Who I am. " * 30, "readers": ["ICLR.cc/2026/Conference/Program_Chairs"]}
    content = {"rating": 4, "summary": "A.", "new_field": "Long prose. " * 30, "to_chairs": private}
    notes = [v2("r", "Official_Review", content), v2("d", "Decision", {"decision": "Maybe"})]
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *notes))
    assert corpus.table("reviews")["text"][0] == "A.\n\n" + ("Long prose. " * 30).strip()
    assert column(corpus.table("papers"), "paper_id", "accepted") == {"a": None}
    assert column(corpus.table("notices"), "kind", "item") == {
        "unknown decision": "a",
        "unknown review field": "new_field",
    }


def test_a_note_without_invitations_is_told_by_its_content(corpus, tmp_path):
    bare = v2("r", "", {"rating": 4}, invitations=[])
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", bare))
    assert column(corpus.table("reviews"), "venue", "rating") == {"iclr2026": 4}


def test_roles_and_threads_survive_signed_names_and_missing_parents(corpus, tmp_path):
    notes = [
        *(submission("a", authors=["Author Oné"]), review("r", "a", 5)),
        comment("named", "a", "r") | {"signatures": ["~Author_One1"]},
        comment("passer-by", "a", "a") | {"signatures": ["~Someone_Else1"]},
        comment("orphan", "a", "lost", signer="AnonReviewer1"),
        comment("ring", "a", "ring"),
    ]
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *notes))
    comments = corpus.table("comments")
    assert column(comments, "comment_id", "role") == {
        "named": "author",
        "passer-by": "public",
        "orphan": "reviewer",
        "ring": "author",
    }
    assert column(comments, "comment_id", "review_id") == {
        "named": "r",
        "passer-by": None,
        "orphan": "r",
        "ring": None,
    }
