"""Each year's form, as data: shipped, added by the user, or described by nobody."""

import pandas as pd
import pytest

from helpers import ms, write, write_notes
from peerscope import Corpus, PeerscopeError
from peerscope.core.settings import Settings
from peerscope.corpus.families import describe_venue, described_venues, group_id, why_frozen
from peerscope.corpus.review_fields import REVIEW_PARTS

CUSTOM_FAMILY = """
[families.kite]
group = "kites.org/KITE/{year}/Conference"

[families.kite.years.2026]
review = 2026-03-01
scale = [-2, -1, 1, 2]
accept_from = 1
form.review_rating = "verdict"
form.review_text = ["gist", "doubts", "asks"]
form.review_summary = "gist"
form.review_weaknesses = "doubts"
form.review_scores.daring = []
"""


def note(group, note_id, action, content, written="2026-11-06T12:31"):
    return {
        "id": note_id,
        "forum": "Paper00001",
        "invitations": [f"{group}/Submission1/-/{action}"],
        "signatures": [f"{group}/Submission1/Reviewer_{note_id}"],
        "domain": group,
        "tcdate": ms(written) - 10**9,
        "tmdate": ms(written),
        "content": {name: {"value": value} for name, value in content.items()},
    }


def imported(corpus, tmp_path, group, content):
    """Return the row of one review, with None for null."""
    path = write_notes(tmp_path / "n.jsonl", note(group, "r1", "Official_Review", content))
    assert corpus.import_paths(path).problems == []
    return {k: None if pd.isna(v) else v for k, v in corpus.table("reviews").iloc[0].items()}


def parts(review):
    return [review[part] for part in REVIEW_PARTS]


def test_a_review_of_2027_keeps_its_short_fields_in_the_forms_order(corpus, tmp_path):
    content = {
        "questions_for_authors": "No",
        "critical_weaknesses": "Few.",
        "critical_strengths": "Clear.",
        "paper_summary": "Kites.",
        "flag_for_ethics_review": "No",
        "informativeness": 2,
        "rating": 3,
    }
    review = imported(corpus, tmp_path, "ICLR.cc/2027/Conference", content)
    assert review["text"] == "Kites.\n\nClear.\n\nFew.\n\nNo"
    assert parts(review) == ["Kites.", "Clear.", "Few.", "No"]
    assert (review["rating"], review["informativeness"], review["phase"]) == (3, 2, "review")
    venue = corpus.table("venues").iloc[0]
    assert (venue["scale"], venue["accept_from"]) == ("1, 2, 3, 4", 3)
    assert corpus.table("notices").empty


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Strengths:\n- Clear.\n\nWeaknesses:\n- Slow.", ["- Clear.", "- Slow."]),
        ("**Cons:** Slow.\n## Pros\nClear.\nMinor weaknesses: Long.", ["Clear.", "Slow.\n\nLong."]),
        ("Its strengths are many.\nWeaknesses of the proof remain.", [None, None]),
    ],
)
def test_one_field_for_both_is_split_at_the_reviewers_headings(corpus, tmp_path, text, expected):
    content = {"strength_and_weaknesses": text, "summary_of_the_review": "So-so."}
    review = imported(corpus, tmp_path, "ICLR.cc/2023/Conference", content)
    assert parts(review) == [None, *expected, None] and review["text"] == f"{text}\n\nSo-so."


@pytest.mark.parametrize(
    ("group", "rating_field"),
    [
        ("ICML.cc/2025/Conference", "overall_recommendation"),
        ("NeurIPS.cc/2025/Conference", "rating"),
        ("aclweb.org/ACL/ARR/2025/February", "overall_assessment"),
    ],
)
def test_other_venues_forms_give_their_rating_and_every_text(corpus, tmp_path, group, rating_field):
    venue = {"I": "icml2025", "N": "neurips2025", "a": "arr2025-february"}[group[0]]
    form = describe_venue(venue, Settings()).form
    content = {name: f"On {name}." for name in form.review_text}
    content |= dict.fromkeys(form.review_scores, "Good") | {rating_field: 3}
    review = imported(corpus, tmp_path, group, content)
    assert review["text"].split("\n\n") == [f"On {name}." for name in form.review_text]
    assert (review["venue"], review["rating"]) == (venue, 3) and review["summary"]


def test_a_form_that_nobody_described_keeps_its_writing_but_borrows_no_scale(corpus, tmp_path):
    content = {
        "advice": "1. Add a mast.",
        "main_weaknesses": "Few.",
        "short_summary": "Kites.",
        "daring": "3 good",
        "final_recommendation": "Accept",
        "would_read_again": "Yes",
        "rating": 3,
    }
    review = imported(corpus, tmp_path, "ICLR.cc/2028/Conference", content)
    assert review["text"] == "Kites.\n\nFew.\n\n1. Add a mast."
    assert parts(review) == ["Kites.", None, "Few.", None]
    assert corpus.table("venues")[["scale", "accept_from"]].isna().all(axis=None)
    assert describe_venue("iclr2027-workshop-kites", Settings()).scale == ()


@pytest.mark.parametrize(("options", "venue"), [({}, "tmlr"), ({"venue": "tmlr2025"}, "tmlr2025")])
def test_tmlr_is_a_venue_without_a_year(corpus, tmp_path, options, venue):
    content = {
        "requested_changes": "Add a mast.",
        "summary_of_contributions": "Kites.",
        "claims_and_evidence": "Yes",
    }
    notes = [
        note("TMLR", "Paper00001", "Submission", {"title": "Kites", "venue": "Accepted by TMLR"}),
        note("TMLR", "r1", "Review", content),
        note("TMLR", "d1", "Decision", {"recommendation": "Accept with minor revision"}),
    ]
    result = corpus.import_paths(write_notes(tmp_path / "n.jsonl", *notes), **options)
    assert (result.venues, result.problems, result.remarks) == ([venue], [], [])
    assert list(corpus.table("papers", venue)["decision"]) == ["accept"]
    review = corpus.table("reviews").iloc[0]
    assert (review["text"], review["questions"]) == ("Kites.\n\nAdd a mast.", "Add a mast.")
    assert corpus.table("notices").empty


def test_a_family_in_the_settings_applies_to_what_is_recorded_already(corpus, tmp_path):
    content = {"asks": "Why?", "doubts": "Few.", "gist": "Kites.", "daring": "Some", "verdict": -1}
    assert imported(corpus, tmp_path, "kites.org/KITE/2026/Conference", content)["rating"] is None
    write(corpus.workspace.root / "peerscope.toml", CUSTOM_FAMILY)
    corpus = Corpus(corpus.workspace.root)
    review = corpus.table("reviews").iloc[0]
    assert (review["text"], review["weaknesses"]) == ("Kites.\n\nFew.\n\nWhy?", "Few.")
    assert review["rating"] == -1 and corpus.table("venues").iloc[0]["scale"] == "-2, -1, 1, 2"
    assert group_id("kite2027", corpus.workspace.settings) == "kites.org/KITE/2027/Conference"


@pytest.mark.parametrize(
    ("wrong", "right", "message"),
    [
        ("accept_from = 0", "accept_from = 1", "accept_from must be a rating of the scale"),
        ("kites.org/{year}", "kites.org/KITE/{year}", "must have that name just before"),
        ("KITE/2026", "KITE/{year}", "must have that name just before"),
        ('group = "Wing.cc/2026"\nreview =', "review =", "like KITE.cc/2026/Conference"),
        ("[venues.kite]", "[families.kite.years.2026]", r"peerscope.toml, under \[venues\]"),
        ("form.review_txt", "form.review_text", "unknown key"),
    ],
)
def test_a_mistake_in_a_family_is_named(tmp_path, wrong, right, message):
    path = write(tmp_path / "peerscope.toml", CUSTOM_FAMILY.replace(right, wrong))
    with pytest.raises(PeerscopeError, match=message):
        describe_venue("kite2026", Settings.from_toml(path))


def test_a_users_scale_or_date_takes_with_it_what_it_contradicts():
    custom = {"scale": [1, 2, 3, 4, 5], "review": "2026-11-10"}
    facts = describe_venue("iclr2027", Settings(venues={"ICLR 2027": custom}))
    assert (facts.accept_from, facts.rating_counts, facts.discussion) == (None, {}, None)
    assert f"{facts.decision:%F}" == "2026-12-16"


def test_every_shipped_year_is_consistent():
    for venue in described_venues(Settings()):
        facts = describe_venue(venue, Settings())
        assert bool(facts.scale) == (facts.accept_from is not None), venue
        assert {*facts.rating_counts, *facts.rating_labels} <= set(facts.scale), venue
    assert f"{describe_venue('iclr2026', Settings()).decision:%F}" == "2026-01-26"
    assert describe_venue("iclr2027", Settings()).format.required_sections == ("AI use statement",)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("contribution", "A lighter mast for kites."),
        ("contribution", "3 masts are compared, and the lightest of them flies longest in a gale."),
        (
            "recommendation",
            "I would add a second mast and fly the kite again before it is printed.",
        ),
        ("remarks", "2 figures are unreadable"),
        ("remarks", "1 - The proof has a gap."),
        ("rating_justification", "Too slow."),
    ],
)
def test_prose_is_text_whatever_its_field_is_called(corpus, tmp_path, name, value):
    review = imported(corpus, tmp_path, "ICLR.cc/2028/Conference", {name: value})
    assert (review["text"], review["contribution"], review["rating"]) == (value, None, None)


def test_labelled_scores_stay_out_of_the_text(corpus, tmp_path):
    content = {
        "rating": "8 - Top half of the accepted papers, and a clear accept by any standard of ours",
        "contribution": "3 good",
        "soundness": "Very good",
        "overall": "Accept",
        "daring": "2 (somewhat low)",
        "summary": "Kites.",
    }
    review = imported(corpus, tmp_path, "ICLR.cc/2028/Conference", content)
    assert (review["text"], review["rating"], review["contribution"]) == ("Kites.", 8, 3)


def test_a_reviews_rating_off_the_scale_gets_a_notice(corpus, tmp_path):
    imported(corpus, tmp_path, "ICLR.cc/2027/Conference", {"rating": 6})
    [notice] = corpus.table("notices")[["kind", "item", "detail"]].to_numpy().tolist()
    assert notice == ["review's rating off the scale", "r1", "6"]


@pytest.mark.parametrize(
    ("name", "year", "label", "venue"),
    [
        ("kite2026.csv", "2026", "Poster", "kite2026"),
        ("kite2026.csv", "", "Poster", "kite2026"),
        ("neurips_papers.csv", "2023", "Poster", "neurips2023"),
        ("papers.csv", "", "KITE 2026 Poster", "kite2026"),
        ("papers.csv", "2026", "Poster", "iclr2026"),
    ],
)
def test_a_table_finds_its_family_by_its_name_or_its_labels(tmp_path, name, year, label, venue):
    corpus = Corpus(write(tmp_path / "w" / "peerscope.toml", CUSTOM_FAMILY).parent)
    rejected = label.replace("KITE 2026 Poster", "Submitted to KITE 2026").replace("Poster", "No")
    table = write(tmp_path / name, f"id,year,decision\na,{year},{label}\nb,{year},{rejected}\n")
    result = corpus.import_paths(table)
    assert (result.venues, result.problems) == ([venue], [])
    assert list(corpus.table("papers")["decision"]) == ["accept", "reject"]


def test_a_group_with_a_track_and_a_journal_get_their_familys_facts():
    facts = {"scale": [1, 2], "scores_frozen": True, "frozen_because": "the site was down"}
    kite = {"group": "KITE.cc/{year}/Main", "years": {2026: facts}}
    settings = Settings(families={"kite": kite, "tmlr": {"group": "TMLR", "every_year": facts}})
    assert (
        describe_venue("kite2026-main", settings).scale
        == describe_venue("tmlr", settings).scale
        == (1, 2)
    )
    assert describe_venue("kite2026-workshop", settings).scale == ()
    assert "the site was down" in why_frozen("kite2026-main", settings)


def test_two_spellings_of_a_venue_both_count():
    settings = Settings(venues={"iclr2028": {"scale": [1, 2]}, "ICLR 2028": {"accept_from": 2}})
    facts = describe_venue("iclr2028", settings)
    assert (facts.scale, facts.accept_from) == ((1, 2), 2)
