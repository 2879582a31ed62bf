import gzip
import struct

import numpy as np
import pandas as pd
import pytest

from helpers import write
from peerscope import load_predictor
from peerscope.core.errors import InputError
from peerscope.evaluation.metrics import plain_auc
from peerscope.models.reviews import words
from peerscope.models.reviews.classifiers import pad_reviews
from peerscope.models.reviews.model import ReviewModel
from peerscope.models.reviews.passages import rearrange_reviews
from peerscope.models.reviews.settings import ReviewSettings
from peerscope.models.reviews.vectors import read_vectors, train_vectors
from peerscope.models.specs import model_specs
from review_helpers import WORDS, review_rows

METHODS = model_specs("reviews")
ENCODERS = [name for name, spec in METHODS.items() if spec.estimator and name != "minilm"]
"""MiniLM is a BERT with other defaults."""


@pytest.mark.long
@pytest.mark.parametrize(
    "method",
    [name for name, spec in METHODS.items() if not spec.estimator]
    + [pytest.param(name, marks=pytest.mark.ranks) for name in ENCODERS],
)
@pytest.mark.usefixtures("warm_ranks")
def test_each_model_learns_a_planted_signal_and_predicts_the_same_once_saved(tmp_path, method):
    epochs = 9 if method == "xlnet" else 18  # About 300 steps each.
    options = {"encoder": f"random:{method}", "epochs": epochs} if method in ENCODERS else {}
    model = ReviewModel(method, ReviewSettings(**options), root=tmp_path).fit(review_rows(150))
    assert all(history.best.beats_chance for history in model.histories.values())
    model.save(tmp_path / "saved")
    loaded, test = load_predictor(tmp_path / "saved"), review_rows(45, seed=1)
    inputs = test[["paper_id", "text"]]
    probabilities, decisions = loaded.score_chances(inputs), loaded.predict(inputs)
    assert (probabilities.argmax(axis=1) == test["score_class"]).mean() > 0.9
    assert plain_auc(test["label"].to_numpy(), decisions) > 0.95
    np.testing.assert_allclose(
        model.score_chances(inputs), probabilities, atol=0.02 if options else 1e-6
    )
    alone = loaded.predict(inputs[inputs["paper_id"] == "p1-4"])
    np.testing.assert_allclose(
        alone, decisions[test["paper_id"] == "p1-4"], atol=0.02 if options else 1e-5
    )
    assert {p.suffix for p in (tmp_path / "saved").rglob("*.*")} <= {
        ".json",
        ".parquet",
        ".safetensors",
    }


def test_the_decision_model_learns_from_probabilities_that_are_out_of_fold():
    """Uninformative texts can be memorised, and true ratings would give the decision."""
    training = review_rows(240)
    training["text"] = training["text"].sample(frac=1, random_state=0).to_numpy()
    model = ReviewModel("words", ReviewSettings()).fit(training)
    assert np.abs(model.predict(training) - 1 / 3).mean() < 0.15


def test_strengths_and_weaknesses_share_the_tokens_in_proportion_to_their_lengths():
    parts = {
        "strengths": ["good " * 300, "good " * 100],
        "weaknesses": ["poor " * 100, "poor " * 300],
    }
    reviews = pd.DataFrame(parts).assign(text="Unread.", summary="It proposes **kites**.")
    for text, good in zip(rearrange_reviews(reviews, 40), (30, 10), strict=True):
        assert text.split()[:42].count("good") == pytest.approx(good, abs=1)
        assert text.split()[:42].count("poor") == pytest.approx(40 - good, abs=1)
        assert text.split()[-2:] == ["kites", "."]


def test_a_plain_review_is_read_from_its_verdict():
    text = "Kites fly at $v^2$ knots. The proof is unclear.\nTides turn. Overall, I lean to reject."
    [rearranged] = rearrange_reviews(pd.DataFrame({"text": [text], "strengths": ["Short."]}), 40)
    assert [line.split()[-1] for line in rearranged.split("\n")] == [
        *("reject.", "unclear.", "knots.", "turn.")
    ]
    assert "v^2" not in rearranged


def test_a_network_finds_the_weaknesses_behind_a_summary_that_would_fill_its_tokens():
    def rows(papers, seed):
        reviews = review_rows(papers, seed)
        weaknesses = reviews["score_class"].map(lambda k: f"The work is {WORDS[k]}.")
        summary = "It proposes kites. " * 10
        parts = {"summary": summary, "strengths": "None.", "weaknesses": weaknesses}
        return reviews.assign(text=summary + weaknesses, **parts)

    settings = ReviewSettings(max_tokens=16, epochs=10)
    model = ReviewModel("cnn_gru", settings).fit(rows(60, 0), fit_decisions=False)
    test = rows(20, 1)
    expected_class = model.score_chances(test) @ np.arange(4)
    assert np.corrcoef(expected_class, test["score_class"])[0, 1] > 0.9


def test_a_network_keeps_the_weights_of_its_best_validation():
    training = review_rows(60)
    training["text"] = training["text"].sample(frac=1, random_state=0).to_numpy()
    model = ReviewModel("cnn_gru", ReviewSettings(epochs=6)).fit(training, fit_decisions=False)
    steps, best = model.histories["score"].steps, model.histories["score"].best
    assert best.spearman == max(step["validation_spearman"] for step in steps)
    assert best.step < steps[-1]["step"]
    held_out = ~np.isnan(model.out_of_fold[:, 0])
    assert model.score_chances(training[held_out]) == pytest.approx(
        model.out_of_fold[held_out], abs=1e-5
    )


def test_the_three_paddings_and_a_seventh_review():
    two = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0]])
    for padding, filler in (("average", [0.5, 0, 0.5, 0]), ("half", [0.5] * 4), ("zero", [0] * 4)):
        assert pad_reviews(two, padding).tolist() == [*two.tolist(), *[filler] * 4]
    seven = np.vstack([np.full((5, 4), 0.25), two])
    assert pad_reviews(seven, "zero").tolist() == [*[[0.25] * 4] * 5, [0.5, 0, 0.5, 0]]


def test_words_that_keep_the_same_company_get_near_vectors():
    vectors = train_vectors([[1, 2, 3], [1, 4, 3], [5, 6, 7]] * 20, 8, seed=0)
    assert (
        vectors[2] @ vectors[4] > 0.9 * vectors[2] @ vectors[2] > 3 * abs(vectors[2] @ vectors[6])
    )


ENTRIES = [("Good", 9, 9), ("good", 1, 2), ("other", 5, 5), ("Bad", -1, 0.5)]
GLOVE = "".join(f"{word} {x} {y}\n" for word, x, y in ENTRIES).encode()
BINARY = b"".join(word.encode() + b" " + struct.pack("<2f", x, y) + b"\n" for word, x, y in ENTRIES)


@pytest.mark.parametrize(
    "content",
    [
        GLOVE,
        b"4 2\n" + GLOVE,
        b"4 2\n" + BINARY,
        gzip.compress(b"4 2\n" + BINARY),
        b"\xef\xbb\xbf" + GLOVE.replace(b"\n", b" \r\n") + b"\r\ngood at home 7 7",
    ],
    ids=["glove", "word2vec", "binary", "gzip", "windows"],
)
def test_word_vectors_are_read_in_each_usual_form(tmp_path, content):
    (tmp_path / "vectors").write_bytes(content)
    vectors = read_vectors(tmp_path / "vectors", ["good", "bad", "unheard"], seed=0)
    assert vectors[:2].tolist() == [[1, 2], [-1, 0.5]] and vectors[2].any()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "its first line is neither"),
        (b"other 1 2\n", "a vector for none"),
        (b"other 1 2\ngood 1\n", "line 2 lacks 2 numbers after 'good'"),
        (b"good 1 nan\n", "line 1 lacks 2 numbers"),
        (b"4 2\n" + BINARY[:-6], "ends within entry 4"),
    ],
)
def test_bad_word_vectors_are_refused_with_the_place(tmp_path, content, message):
    (tmp_path / "vectors").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_vectors(tmp_path / "vectors", ["good"], seed=0)


def test_a_network_starts_from_the_users_vectors(tmp_path):
    file = write(tmp_path / "glove.txt", "splendid 50 0 0\nwork 0 1 0\n")
    settings = ReviewSettings(word_vectors=str(file), epochs=1)
    ReviewModel("cnn_gru", settings).fit(review_rows(24)).save(tmp_path / "saved")
    weights = load_predictor(tmp_path / "saved")._scorer._networks["score"].words.weight
    assert (
        weights.shape[1] == 3 and (weights - weights.new_tensor([50, 0, 0])).norm(dim=1).min() < 0.1
    )


def test_a_word_counts_by_the_part_that_it_stands_in(tmp_path):
    def rows(seed):
        reviews = review_rows(120, seed)
        is_good = reviews["score_class"] >= 2
        return reviews.assign(
            text="Novelty. Notation.",
            strengths=np.where(is_good, "Novelty.", "Notation."),
            weaknesses=np.where(is_good, "Notation.", "Novelty."),
        )

    ReviewModel("words", ReviewSettings()).fit(rows(0)).save(tmp_path)
    model, test = ReviewModel.load(tmp_path), rows(1)
    assert ((model.predict(test) > 0.5) == test["label"]).all()
    assert np.ptp(model.score_chances(test[["paper_id", "text"]]), axis=0).max() == 0


def test_a_model_that_was_saved_with_fewer_members_predicts_as_it_did(tmp_path, monkeypatch):
    train, test = review_rows(40), review_rows(10, 1)
    with monkeypatch.context() as patch:
        patch.setitem(words._EXCERPT_VIEWS, "words", ())
        (earlier := ReviewModel("words", ReviewSettings()).fit(train)).save(tmp_path)
    assert load_predictor(tmp_path).predict(test) == pytest.approx(earlier.predict(test))
