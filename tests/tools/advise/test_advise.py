import json
import textwrap

import pytest

from helpers import peerscope, write
from peerscope import PeerscopeError, advise
from peerscope.tools.advise.concerns import find_concerns
from peerscope.tools.advise.refit import refit_advice_model
from peerscope.tools.advise.review_file import read_reviews

BODY = """Summary:
The paper prunes attention heads.

Strengths:
The idea is simple, and the writing is good.

Weaknesses:
1. No comparison with magnitude pruning on ImageNet.
2. Lemma 3 assumes a convex loss.

Questions:
How long does the calibration step take?
"""
DRAFT = """We now compare with magnitude pruning on ImageNet, and lead by two points.

> Lemma 3 assumes a convex loss.
"""


def write_reviews(tmp_path, *ratings):
    parts = (f"Reviewer {at}\nRating: {rating}/10\n{BODY}" for at, rating in enumerate(ratings, 1))
    return write(tmp_path / "reviews.txt", "\n".join(parts))


@pytest.mark.parametrize(
    ("form", "names"),
    [
        ("Reviewer {n}\nRating: {r}\n{body}", "12"),
        ("## **Review #{n}**\n{body}\n**Overall score:** {r}/10\nConfidence: 4", "12"),
        ("R{n} (rating {r})\n{body}", "12"),
        ("Reviewer {n} (the strict one)\n\u2022 Rating (1-10): {r}\n{body}", "12"),
        ("Review by Reviewer x{n}Qk\n{body}\nR1:\nOverall Assessment: {r}", ["x1Qk", "x2Qk"]),
        (
            "Official Blind Review #{n}\nICLR 2020 Conference Paper7 AnonReviewer{n}\nRating: {r}\n"
            "Experience Assessment: I do not know much about this area.\n{body}\n"
            "Correctness:\n3: Some claims are not well supported.\nRecommendation:\n1. Fine.\n"
            "Official Commentby Authors\nCould you please reconsider?",
            "12",
        ),
        ("Rating: {r}: marginal\n{body}", "12"),
        ("{body}\nRating:\n{r}\nConfidence:\n3: fairly\nCode Of Conduct: Yes", "12"),
        (
            "Official Review of Submission7 by Reviewer x{n}Qk\nOfficial Reviewby Reviewer x{n}Qk"
            "01 Nov 2024\n{body}\nSoundness: 3: good\nRating: {r}: fine\n"
            "Official Comment by Authors\nScore: 9 on our test?",
            ["x1Qk", "x2Qk"],
        ),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_usual_ways_to_paste_reviews(tmp_path, form, names, encoding):
    text = "\n\n".join(form.format(n=n, r=r, body=BODY) for n, r in ((1, 3), (2, 8)))
    (path := tmp_path / "reviews.txt").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    reviews = read_reviews(path)
    assert [(review.reviewer, review.rating) for review in reviews] == list(
        zip(names, (3, 8), strict=True)
    )
    assert [len(find_concerns(review.text)) for review in reviews] == [3, 3]


def test_reviews_in_a_table(tmp_path):
    rows = [{"Reviewer": "A", "Rating": "5: marginal", "Review": BODY}, {"score": 6}]
    reviews = read_reviews(write(tmp_path / "reviews.json", json.dumps(rows)))
    assert [(review.reviewer, review.rating) for review in reviews] == [("A", 5), ("2", 6)]


def test_every_column_of_prose_is_read_and_an_average_is_no_review(tmp_path):
    table = (
        "Reviewer,Rating,Review Text,Weak points,notes\n"
        "A,5,Why is the proof so long?,The baselines are from five years ago.,\nAverage,5,,,\n"
    )
    [review] = read_reviews(write(tmp_path / "reviews.csv", table))
    assert len(find_concerns(review.text)) == 2


def test_a_listed_fault_is_no_heading_and_wrapping_splits_no_point():
    long = "The results on " + "ImageNet and CIFAR and COCO and " * 12 + "MNIST are old."
    points = ["Summary statistics absent", "References: none after 2019 appear.", long]
    lines = (textwrap.fill(f"{at}. {concern}", 72) for at, concern in enumerate(points, 1))
    assert [concern.text for concern in find_concerns("\n".join(["Weaknesses:", *lines]))] == points


@pytest.mark.parametrize(
    ("text", "scale", "expected"),
    [
        ("Rating: 4: Ok but not good enough", None, tuple(range(1, 11))),
        ("ICLR 2020 Conference Paper7 AnonReviewer1\nRating: 6", None, (1, 3, 6, 8)),
        ("Rating: 4/10", None, (0, 2, 4, 6, 8, 10)),
        ("Rating: 1", "-2 to +2", (-2, -1, 0, 1, 2)),
        ("Rating: 1.5", "1, 1.5, 2", (1, 1.5, 2)),
    ],
)
def test_the_scale_is_the_one_stated_or_shown(tmp_path, text, scale, expected):
    path = write(tmp_path / "reviews.txt", text)
    assert advise(path, tmp_path / "none", scale=scale).scale == expected
    with pytest.raises(PeerscopeError, match="neither a list"):
        advise(path, tmp_path / "none", scale="1.5-5")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "is empty"),
        (BODY, "has no rating"),
        (f"Reviewer 1\nRating: 5\nReviewer 2\n{BODY}", "by 2 has no line like 'Rating: 6'"),
        ("Reviewer 1\nRating: 5\nRating: 6", "several ratings"),
        ("Reviewer 1\nRating: 5\nThe second referee\nRating: 5", "several ratings"),
        ("Reviewer 1\nRating: 5\nOfficial Comment\nReferee B\nRating: 5", "several ratings"),
        (f"Reviewer 1\nRating: 5\n{BODY}" * 2, "by 1 2 times"),
        ("Rating: 3/5\nRating: 6/10", "out of 5 and of 10"),
        ("Rating: 12", "12 fit no scale"),
        ("%PDF-1.5", "not plain text"),
        ("Rating: 5\n" * 40, "one paper's alone"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, text, message):
    with pytest.raises(PeerscopeError, match=message):
        advise(write(tmp_path / "reviews.txt", text), tmp_path / "none")


def test_the_shipped_model_needs_no_workspace_and_gives_sensible_probabilities(tmp_path):
    advice = advise(write_reviews(tmp_path, 5, 8, 6, 10), tmp_path / "none")
    low, high, _, top = advice.reviews
    assert low.chance_to_rise > 0.3 > 0.05 > high.chance_to_rise > top.chance_to_rise == 0
    assert (low.next_rating, top.next_rating) == (6, None)
    assert low.acceptance_if_it_rises > advice.acceptance > 0.8
    assert advise(write_reviews(tmp_path, 3, 3, 5), tmp_path / "none").acceptance < 0.05
    assert advice.guidance and not (tmp_path / "none").exists()


def test_the_same_standing_on_another_years_scale_gets_about_the_same_advice(tmp_path):
    def probabilities(ratings, **scale):
        advice = advise(write_reviews(tmp_path, *ratings), tmp_path / "none", **scale)
        return [advice.acceptance, *(review.chance_to_rise for review in advice.reviews)]

    in_2024 = probabilities((3, 5, 6), venue="ICLR 2024")
    assert probabilities((2, 4, 6)) == pytest.approx(in_2024, abs=0.04)
    assert probabilities((2, 4, 6), scale="1-10") != pytest.approx(in_2024, abs=0.04)
    with pytest.raises(PeerscopeError, match="4 is not on the scale 1, 3, 5"):
        probabilities((4, 6), venue="iclr2024")


def test_a_draft_answers_what_it_takes_up_and_not_what_it_only_quotes(tmp_path):
    def answered(draft):
        advice = advise(
            write_reviews(tmp_path, 5), tmp_path / "none", draft=write(tmp_path / "d.md", draft)
        )
        return [concern.answered for concern in advice.reviews[0].concerns]

    assert answered(DRAFT) == [True, False, False]
    assert answered(f"{DRAFT}\nSmoothness is enough, as the appendix shows.") == [True, True, False]
    for filler in ("Thank you for this good concern.", "TODO: ask the team", "## Further remarks"):
        assert answered(f"{DRAFT}\n{filler}") == [True, False, False]


def test_an_answer_to_one_reviewer_is_none_to_another(tmp_path):
    draft = write(tmp_path / "d.md", f"## Response to Reviewer 2\n{DRAFT}")
    advice = advise(write_reviews(tmp_path, 5, 6), tmp_path / "none", draft=draft)
    assert [review.concerns[0].answered for review in advice.reviews] == [False, True]


@pytest.mark.parametrize(
    ("draft", "expected"),
    [
        ("W2. Smoothness is enough, as the appendix shows.", [False, True]),
        ("**Weakness 1:** See the new fourth table below.", [True, False]),
        ("W2. TODO ask the team about it", [False, False]),
        ("Q2. Smoothness is enough, as the appendix shows.", [False, False]),
    ],
)
def test_an_answer_under_a_concerns_label_needs_none_of_its_words(tmp_path, draft, expected):
    text = f"Rating: 5/10\n{BODY}".replace("1. No", "W1. No").replace("2. Lemma", "W2. Lemma")
    files = write(tmp_path / "reviews.txt", text), write(tmp_path / "d.md", draft)
    (review,) = advise(files[0], tmp_path / "none", draft=files[1]).reviews
    assert [concern.answered for concern in review.concerns[:2]] == expected


def test_what_is_assumed_or_left_out_is_noted(tmp_path):
    path = write_reviews(tmp_path, 3, 4, 2)
    assert "taken to be that of iclr2021: 1 to 10" in advise(path, tmp_path / "none").notes[0]
    write(path, f"{path.read_text()}\nMy second thoughts\nOfficial Commentby Reviewer 3\nNo.")
    advice = advise(path, tmp_path / "none")
    assert any("Comments below the reviews are left out" in note for note in advice.notes)
    assert advice.reviews[2].concerns == advice.reviews[0].concerns
    with pytest.raises(PeerscopeError, match="--draft names the reviews themselves"):
        advise(path, tmp_path / "none", draft=path)


def test_a_forum_of_the_workspace_and_a_refitted_model(cycle, tmp_path):
    model = refit_advice_model(cycle)
    assert "table" in [tip.choice for tip in model.guidance] and model.acceptance.auc[0] > 0.8
    model.write(tmp_path / "refitted.json")
    advice = advise(
        "https://x.invalid/forum?id=p3&noteId=a", cycle.workspace, model=tmp_path / "refitted.json"
    )
    assert (advice.paper, len(advice.reviews), advice.guidance) == (
        "The paper p3",
        3,
        model.guidance,
    )
    assert advice.ratings == "final" and "iclr2021" in advice.acceptance_basis
    with pytest.raises(PeerscopeError, match="neither a file nor a forum"):
        advise("absent", cycle.workspace)


def test_the_command(tmp_path):
    words = ("advise", write_reviews(tmp_path, 5, 6, 6), "--draft", write(tmp_path / "d.md", DRAFT))
    output = peerscope(*words, cwd=tmp_path).stdout
    assert "2 of 3 seem unanswered" in output and "[ ] Lemma 3 assumes" in output
    printed = json.loads(peerscope(*words, "--json", cwd=tmp_path).stdout)
    assert f"{printed['acceptance']:.0%}" in output and printed["guidance"][0]["size"] > 0
