import pytest

from peerscope.features.review_mask import added_words, mask_review

REVIEW = (
    "This paper proposes a way to update the weights of a small network.\n\n"
    "The experiments are thin, and the second baseline is missing from the main table.\n\n"
    "I would raise my score if the authors add it in the rebuttal."
)


@pytest.mark.parametrize(
    "stored",
    [
        REVIEW,
        REVIEW + "\n\nUpdate: I raise my score.",
        REVIEW + "\n\n-----\n\nI thank the authors for their response.\n\nThe new table is good.",
        REVIEW + " EDIT: they did.",
        "**After rebuttal**\n\nAll is well now, and I am glad of it.\n\nMore here.\n\n====\n"
        + REVIEW,
        "I have read the responses and increased my rating.\n\n" + REVIEW,
        REVIEW.replace(
            "\n\nThe exp",
            "\n\nEDIT: my concern has been addressed by the new figure, "
            "which is clear and welcome.\nThe exp",
        ),
        REVIEW + " I give it a 6.",
        REVIEW + "\nOverall score: 7",
        REVIEW + " So this is a weak accept.",
        REVIEW + "\n3: Weak acceptance",
        REVIEW + " I rate the paper 3/4.",
        REVIEW + " My score is 3.5 for now.",
        REVIEW + "\n**Overall recommendation:** 4",
    ],
)
def test_additions_and_stated_scores_go_and_the_first_version_stays(stored):
    assert mask_review(stored).split() == REVIEW.split()


@pytest.mark.parametrize(
    "text",
    [
        "",
        "My guess is that the F1 score of 0.7 is noise, and the final score is 8.5 in Table 2.",
        "Updates of the weights are slow.\nPlease address this in the rebuttal.",
        "After reading the paper twice, I still miss the point.",
        "Overall: 3 baselines are too few, and the method wins on 3/4 of the tasks.",
        *(
            f"{REVIEW}\n{line}\nSo I am not sure."
            for line in (
                "Update step 3 is unclear.",
                "Update 2 in Algorithm 1 is unclear.",
                "Updates to the weights are not explained.",
                "Edits:",
                "Rebuttal questions:",
                "After reading the paper, I have several comments.",
                "I appreciate the authors addressing an important problem.",
            )
        ),
    ],
)
def test_what_only_sounds_late_stays(text):
    assert mask_review(text) == text


def test_the_difference_marks_each_added_word():
    last = "New start.\nOne two three four five and more.\n\nSix."
    added = added_words("One two three four five\nSix.", last)
    assert [w for w, new in zip(last.split(), added, strict=True) if new] == [
        "New",
        "start.",
        "and",
        "more.",
    ]
