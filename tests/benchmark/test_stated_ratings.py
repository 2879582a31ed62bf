import pytest

from peerscope.benchmark.stated_ratings import without_ratings


@pytest.mark.parametrize(
    "stated",
    [
        "My score is 4.",
        "So the kite gets a mark of **2: Reject** from me.",
        "I could move my rating up to an 8 after that.",
        "It is hard to say whether to give a 4 or a 6.",
        "On balance I lean towards rejection.",
        "Soundness: 3 good.",
        "Rating (6/10).",
        "\n\n## Final rating\n\n**4**\n",
        "\n\n- Accept.\n",
    ],
)
def test_a_stated_rating_goes_without_a_trace(stated):
    masked = without_ratings(f"The kite flies. {stated}\nIts tail is short.")
    assert masked.replace("\n\n", "\n") == "The kite flies.\nIts tail is short."


@pytest.mark.parametrize(
    "text",
    [
        "I doubt the scores in Table 4.",
        "2. I wonder how the score is computed.",
        "I suggest reporting the acceptance rate of the sampler.",
        "The FID score falls from 6 to 4.",
        "Contribution\n\n1. A new kite.",
    ],
)
def test_other_scores_and_numbers_stay(text):
    assert without_ratings(text) == text
