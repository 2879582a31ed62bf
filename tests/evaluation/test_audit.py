import random

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from helpers import unique_text
from peerscope import PeerscopeError, Split, audit
from peerscope.evaluation.intervals import difference_of_shares
from peerscope.features.sketches import near_duplicates, sketch
from peerscope.models.white_box import WhiteBox

LINK = " Code is available at https://code.example/x."


def papers(n=400, seed=0, **columns):
    rng = np.random.default_rng(seed)
    labels = np.arange(n) % 2
    frame = pd.DataFrame({"paper_id": [f"p{at:03d}" for at in range(n)], "label": labels})
    frame["x"] = 0.5 * labels + rng.normal(size=n)
    frame["text"] = [unique_text(f"{seed}/{at}") for at in range(n)]
    return frame.assign(**{"phase": "submission"} | columns)


def finding(result, check):
    return next(finding for finding in result.findings if finding.check == check)


def leaking(result):
    return {finding.check for finding in result.findings if finding.verdict == "leaks"}


def with_links(frame, accepted=0.3, rejected=0.02):
    draws = np.random.default_rng(1).random(len(frame))
    linked = draws < np.where(frame["label"] == 1, accepted, rejected)
    return frame.assign(text=frame["text"] + np.where(linked, LINK, "")), linked


@pytest.mark.parametrize(
    ("phase", "share", "verdict"),
    [
        ("submission", 1, "clean"),
        ("unknown", 0.01, "unverified"),
        ("discussion", 1, "unverified"),
        ("decision", 0.01, "unverified"),
        ("decision", 0.1, "leaks"),
    ],
)
def test_the_phases_by_class(phase, share, verdict):
    frame = papers()
    frame.loc[: int(400 * share) - 1, "phase"] = phase
    result = audit(frame)
    assert result.verdict == verdict
    [origin] = [origin for origin in result.provenance if origin.phase == phase]
    assert (origin.accepted, origin.rejected) == (200 * share, 200 * share)


def test_a_cue_is_named_with_its_size_examples_remedy_and_the_fall_without_it():
    frame, linked = with_links(papers())
    result = audit(frame, text="text", model=make_pipeline(TfidfVectorizer(), LogisticRegression()))
    assert leaking(result) == {"version_cues", "cues_removed"}
    cue = finding(result, "version_cues")
    gap = linked[frame["label"] == 1].mean() - linked[frame["label"] == 0].mean()
    assert (cue.cue, cue.size) == ("code_link", pytest.approx(gap))
    assert cue.threshold < cue.low < cue.size < cue.high and cue.remedy
    assert set(cue.examples) < set(frame["paper_id"][linked & (frame["label"] == 1)])
    assert "Audit: leaks" in str(result)


def test_a_cue_is_no_leak_where_timestamps_date_it_or_the_link_is_anonymous():
    frame, _ = with_links(papers())
    assert audit(frame.assign(phase_basis="timestamp"), text="text").verdict == "clean"
    anonymous = frame["text"].str.replace("code.example", "anonymous.example")
    assert audit(frame.assign(text=anonymous), text="text").verdict == "clean"


def test_a_cue_that_only_goes_with_the_year_is_no_leak():
    labels = np.concatenate([np.arange(200) % 10 > 1, np.arange(200) % 10 == 0]).astype(int)
    frame = papers(label=labels, cues=["named_authors"] * 200 + [None] * 200)
    assert leaking(audit(frame)) == {"version_cues"}
    assert audit(frame.assign(venue=["a"] * 200 + ["b"] * 200)).verdict == "clean"


def test_a_source_a_missing_value_and_a_feature_that_knows_too_much():
    frame = papers()
    mostly = np.where(np.arange(400) % 10 > 2, frame["label"], 0)
    assert leaking(audit(frame.assign(source=mostly))) == {"source"}
    assert leaking(audit(frame.assign(venue=frame["label"]))) == {"source"}
    assert leaking(audit(frame.assign(venue=frame["label"].mask(frame.index < 100, 2)))) == {
        "source"
    }
    assert leaking(audit(frame.assign(source=pd.array(["a", None] * 200, "string")))) == {"source"}
    gaps = audit(frame.assign(x=frame["x"].mask(mostly == 1)), features=["x"])
    assert finding(gaps, "missing").cue == "missing x" and "missing" in leaking(gaps)
    rated = audit(frame.assign(rating=frame["x"] - 6 * frame["label"]), features=["x", "rating"])
    assert leaking(rated) == {"single_feature"} and finding(rated, "single_feature").cue == "rating"


def test_a_feature_that_only_reflects_a_cue_loses_its_score_among_alike_papers():
    frame, linked = with_links(papers(), accepted=0.7)
    frame = frame.assign(x=linked + frame["x"] / 10, cues=np.where(linked, "named_authors", None))
    fall = finding(audit(frame, features=["x"], model=LogisticRegression()), "cues_removed")
    assert fall.verdict == "leaks" and fall.size > 0.15


def test_near_duplicates_across_the_split_and_in_the_pretraining_text():
    frame = papers()
    reworded = [text.rsplit(" ", 12)[0] + " and a new end" for text in frame["text"][:100]]
    frame.loc[200:299, "text"] = reworded
    split = Split(tuple(frame["paper_id"][:200]), tuple(frame["paper_id"][200:]), "halves")
    nearest = make_pipeline(TfidfVectorizer(), KNeighborsClassifier(1))
    seen = [f"{unique_text(0, 9000)} {frame['text'][399]} After.", "p398", "p000"]
    result = audit(frame, text="text", model=nearest, split=split, pretraining=seen)
    assert leaking(result) == {"overlap", "pretraining", "shuffled_labels"}
    assert finding(result, "overlap").size == 0.5
    assert finding(result, "pretraining").examples == ("p398", "p399")
    assert audit(frame, text="text", model=nearest).verdict == "clean"


def test_a_model_that_looks_at_the_test_labels():
    result = audit(papers(), model=lambda train, test: test["label"] + test["x"])
    assert leaking(result) == {"shuffled_labels"}
    assert not leaking(audit(papers(), model=WhiteBox("logistic_regression", ["x"])))


def test_a_model_that_is_too_good_and_a_few_papers_that_only_seem_to_be():
    frame = papers()
    revealing = frame.assign(
        text=frame["text"] + frame["label"].map({0: " No." * 9, 1: " Yes." * 9})
    )
    words = make_pipeline(TfidfVectorizer(), LogisticRegression())
    assert leaking(audit(revealing, text="text", model=words)) == {"too_good"}
    assert not leaking(audit(papers(6).assign(x=[0, 1] * 3), features=["x"]))


def test_the_papers_phase_vouches_only_for_the_records_columns():
    frame = papers(phase_basis="timestamp").assign(total_words=lambda rows: rows["x"])
    assert audit(frame, features=["total_words"]).verdict == "clean"
    frame["meta_review"] = frame["text"]
    for inputs in ({"features": ["x"]}, {"text": "meta_review"}, {"model": lambda _, t: t["x"]}):
        worst = audit(frame, **inputs).findings[0]
        assert (worst.check, worst.verdict) == ("outside_column", "unverified")


def test_every_column_that_is_the_outcome_in_disguise_is_named():
    frame = papers(1000, venue=np.repeat(["iclr2021", "iclr2027"], 500))
    noise = np.random.default_rng(1).normal(size=1000)
    frame["mean_rating"] = 4 + 1.6 * frame["label"] + noise
    frame["on_two_scales"] = frame["mean_rating"] + 10 * (frame["venue"] == "iclr2021")
    frame["status_code"] = np.where(frame["label"] == 1, 1, 2 * (noise > 0))
    disguises = ["mean_rating", "on_two_scales", "status_code"]
    result = audit(frame, features=["x", *disguises])
    assert {item.cue for item in result.findings if item.verdict == "leaks"} == set(disguises)
    assert "mean_rating alone has AUC 0.8" in str(result)


@pytest.mark.parametrize("column", ["title", "text"])
def test_the_very_same_title_or_text_in_train_and_test(column):
    frame = papers(40, **{column: "one and the same short text of just ten words"})
    split = Split(tuple(frame["paper_id"][:20]), tuple(frame["paper_id"][20:]), "halves")
    assert leaking(audit(frame, text="text", split=split)) == {"overlap"}


def test_other_forms_of_the_columns():
    frame = papers(40)
    odd = frame.assign(
        paper_id=range(40),
        label=frame["label"].astype(str),
        cues=[["a"]] * 40,
        text=frame["text"].mask(frame.index < 2).astype("category"),
        phase_basis="none",
    ).set_index(frame["x"])
    result = audit(odd, text="text", pretraining=[7], model=lambda _, test: test[["x", "x"]])
    assert leaking(result) == {"pretraining"} and result.provenance[0].basis == "importer"


def test_the_smallest_leak_that_it_states_is_found_about_four_times_in_five():
    frame, rng = papers(60), np.random.default_rng(0)
    share = finding(audit(frame), "sensitivity").size
    flagged = (frame["label"].to_numpy() * (rng.random((200, 60)) < share)).astype(bool)
    verdicts = [audit(frame.assign(cues=np.where(row, "a", None))).verdict for row in flagged]
    assert 0.7 < verdicts.count("leaks") / 200 < 0.9
    assert share > 3 * finding(audit(papers(2000)), "sensitivity").size


def test_harmless_cues_sources_and_gaps_seldom_raise_an_alarm():
    frame, verdicts = papers(100), []
    for seed in range(100):
        flags = np.random.default_rng(seed).random((3, 100)) < 0.3
        noisy = frame.assign(cues=np.where(flags[0], "a", None), source=flags[1])
        verdicts.append(audit(noisy.assign(x=frame["x"].mask(flags[2])), features=["x"]).verdict)
    assert verdicts.count("leaks") <= 3


def test_newcombes_interval_is_that_of_his_worked_example():
    assert difference_of_shares(56 / 70, 70, 48 / 80, 80, 1.96) == pytest.approx(
        (0.0524, 0.3339), abs=1e-4
    )


def test_a_rewritten_text_is_found_and_stock_phrases_are_not():
    stock = unique_text("stock", 300)
    texts = [f"{stock} {unique_text(at, 3000)}" for at in range(30)]
    sentences = texts[0].split(". ")
    kept = random.Random(0).sample(sentences, len(sentences) // 2)
    texts += [". ".join(kept) + unique_text("new", 1500), "", "Too short."]
    assert [pair[:2] for pair in near_duplicates(list(map(sketch, texts)))] == [(0, 30)]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"label": "withdrawn"}, {}, "found: withdrawn"),
        ({"label": 1}, {}, "some of each"),
        ({"phase": "early"}, {}, "'early' is not a phase"),
        ({"group": 1}, {"features": ["group"]}, "Rename that input"),
        ({}, {"model": lambda _, test: test["x"] * np.nan}, "finite score"),
        ({}, {"split": Split(("other",), ("p000", "p001"), "")}, "both classes"),
        ({}, {"features": ["y"]}, "lacks the columns y"),
        ({}, {"features": ["text"]}, "are not numbers"),
        ({}, {"model": LogisticRegression()}, "features= or text="),
        ({}, {"split": Split(("p000",), ("other",), "")}, "both classes"),
    ],
)
def test_a_mistake_is_named(change, options, message):
    with pytest.raises(PeerscopeError, match=message):
        audit(papers(20, **change), **options)
