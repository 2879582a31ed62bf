"""What to answer first: shared concerns, the skeleton of the rebuttal, the page and the command."""

import html
import json
import re
from urllib.parse import unquote

import pytest

from helpers import peerscope, review, submission, write, write_notes
from pages import in_chromium
from peerscope import advise
from peerscope.reports.advice import render_advice
from peerscope.tools.advise.plan import plan_rebuttal, write_skeleton
from peerscope.tools.advise.shared_concerns import group_concerns

REVIEWS = """Reviewer Aa1x
Rating: 3
Summary: The paper prunes attention heads with a learned gate.
Weaknesses:
W1. The proof of Lemma 3 assumes a convex loss, which never holds.
W2. There is no comparison with magnitude pruning on ImageNet.

Reviewer Bb2y
Rating: 2
Summary: A learned gate prunes the attention heads of transformers.
Weaknesses:
W1. The learned gate of the attention heads is hard to implement.
W2. The caption of the second plot has <b>typos</b> & no units.
W3. Magnitude pruning on ImageNet is the obvious baseline, and it is missing.

Reviewer Cc3z
Rating: 3
Summary: The authors drop attention heads by a learned gate.
Weaknesses:
W1. Why is the learned gate of the attention heads frozen during distillation?
W2. The convex loss in the second plot is never explained in its caption.
"""


@pytest.fixture
def advice(tmp_path):
    def get_advice(draft=None, **options):
        draft = draft and write(tmp_path / "rebuttal.md", draft)
        reviews = write(tmp_path / "reviews.txt", REVIEWS)
        return advise(reviews, tmp_path / "none", venue="iclr2027", draft=draft, **options)

    return get_advice


def answered(advice):
    return [(r.reviewer, c.label) for r in advice.reviews for c in r.concerns if c.answered]


def fill(skeleton, words, answer):
    """Replace the TODO below the last quotation that has these words."""
    before, _, after = skeleton.rpartition(words)
    return before + words + re.sub("TODO.*", answer, after, count=1)


def test_one_point_is_shared_and_the_papers_own_subject_is_not(advice):
    groups = [[(ref.review, ref.concern) for ref in group] for group in advice().shared_concerns]
    assert [(0, 1), (1, 2)] in groups and [(1, 0), (2, 0)] not in groups


def test_a_common_point_is_shared_in_other_words_and_never_with_oneself():
    concerns = [
        ["Error bars are missing.", "Add error bars."],
        ["Please report the standard deviation."],
        ["The method is not clear to me, and the authors should explain it."],
        ["The authors should explain the method, which is not clear."],
    ]
    [group] = group_concerns(concerns, [" ".join(texts) for texts in concerns])
    assert [reviewer for reviewer, _ in group] == [0, 1]


def test_the_skeleton_starts_with_what_is_shared_and_then_the_largest_gain(advice):
    skeleton = write_skeleton(plan_rebuttal(result := advice()))
    general, *replies = skeleton.split("## Response to Reviewer ")
    assert "### Raised by reviewers Aa1x and Bb2y" in general
    assert [reply[:4] for reply in replies] == ["Bb2y", "Aa1x", "Cc3z"]
    assert replies[0].index("**W3.**") < replies[0].index("**W1.**")
    by_name = {reply[:4]: reply for reply in replies}
    assert all(c.text in by_name[r.reviewer] for r in result.reviews for c in r.concerns)


def test_a_skeleton_answers_only_what_was_filled_in(advice):
    skeleton = write_skeleton(plan_rebuttal(advice()))
    assert answered(advice(skeleton)) == []
    about_both = "We dropped the convex loss, and fixed the caption of the second plot."
    draft = fill(skeleton, "frozen during distillation", about_both)
    assert answered(advice(draft)) == [("Cc3z", "W1")]
    draft = fill(fill(skeleton, "no units", "Fixed."), "never holds", "TODO: ask the team")
    assert answered(advice(draft.replace("\n", "\r\n"))) == [("Bb2y", "W2")]


def test_the_general_response_answers_everyone_who_raised_the_point(advice):
    general, heading, replies = write_skeleton(plan_rebuttal(advice())).partition("## Response")
    draft = fill(general, "obvious baseline", "The new fourth table has it.") + heading + replies
    result = advice(draft)
    assert answered(result) == [("Aa1x", "W2"), ("Bb2y", "W3")]
    for reply in plan_rebuttal(result).replies:
        states = [point.concern.answered for point in reply.points]
        assert states == sorted(states)


def test_the_page_needs_nothing_outside_and_hands_over_the_skeleton(advice):
    page = render_advice(result := advice(), has_draft=False)
    assert page.index("Start with the") < page.index("Percentile in iclr2027") < page.index("Lemma")
    assert "<b>typos" not in page and not re.search("https?:|<script|src=", page)
    link = re.search('href="data:text/markdown;charset=utf-8,(.*?)"', page)[1]
    area = re.search("<textarea.*?>(.*)</textarea>", page, re.S)[1]
    assert unquote(link) == html.unescape(area) == write_skeleton(plan_rebuttal(result))


@pytest.mark.browser
def test_the_page_fits_a_phone(advice, tmp_path):
    with in_chromium(
        write(tmp_path / "a.html", render_advice(advice(), has_draft=False)), 390
    ) as page:
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_command_takes_ratings_that_the_shell_split_and_writes_a_private_page(tmp_path):
    words = ("advise", "--ratings", "3,", "3,", "2", "--venue", "iclr2027")
    lines = peerscope(*words, cwd=tmp_path).stdout.splitlines()
    assert "Percentile in iclr2027: 90" in lines and lines[-2].startswith("Next:")
    [page] = tmp_path.glob("peerscope-workspace/reports/*")
    assert page.name == "advise-iclr2027-3-3-2.html" and page.parent.stat().st_mode & 0o077 == 0


def test_the_page_never_overwrites_an_input(tmp_path):
    reviews, draft = write(tmp_path / "reviews", REVIEWS), write(tmp_path / "draft.html", "Ours.")
    for page in (reviews, draft):
        done = peerscope("advise", reviews, "--draft", draft, "-o", page, cwd=tmp_path, status=2)
        assert "would overwrite" in done.stderr
    assert (reviews.read_text(), draft.read_text()) == (REVIEWS, "Ours.")


def test_advice_is_given_where_no_page_can_be_written(tmp_path):
    write(tmp_path / "reports", "This file is in the folder's way.")
    words = (write(tmp_path / "r.txt", REVIEWS), "--venue", "iclr2027", "-w", tmp_path, "--json")
    printed = json.loads(peerscope("advise", *words).stdout)
    assert printed["page"] is None and "can't be written" in printed["notes"][-1]
    assert printed["changes"][0]["until"] == "2026-11-16" and "TODO" in printed["skeleton"]


def test_forgetting_a_review_deletes_the_page_that_quotes_it(corpus, tmp_path):
    notes = [submission("Paper00001"), review("Review0001", "Paper00001", 5)]
    corpus.import_paths(write_notes(tmp_path / "n.jsonl", *notes))
    peerscope("advise", "Paper00001", "-w", corpus.workspace.root)
    page = corpus.workspace.reports / "advise-Paper00001.html"
    assert page.exists()
    corpus.forget("Review0001")
    assert not page.exists()
