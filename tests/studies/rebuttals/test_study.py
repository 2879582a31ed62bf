import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from peerscope import Estimate, PeerscopeError, RebuttalsConfig, load_predictor, study_rebuttals
from peerscope.features.subscores import OPENNESS
from peerscope.models.rise import INPUTS
from peerscope.reports.sections import get_section
from peerscope.simulator.config import DemoConfig
from peerscope.simulator.load import load_demo
from peerscope.studies.rebuttals import dataset, dependence, effects, evaluate, representation
from peerscope.studies.rebuttals.audit import audit_rises
from peerscope.studies.rebuttals.dataset import prepare
from peerscope.studies.rebuttals.rises import RiseFitter
from rebuttal_helpers import import_threads


def config(**changes):
    return RebuttalsConfig(**{"train": "iclr2021", "folds": 3, "restarts": 2} | changes)


@pytest.fixture(scope="module")
def result(cycle):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(representation, "can_embed", lambda: False)
        return study_rebuttals(cycle, config())


def test_the_planted_table_is_learned_with_papers_kept_apart(result):
    assert result.metrics["rise_auc"].low > 0.6 > result.metrics["ratings_rise_auc"].value
    assert {f.verdict for f in result.audit.findings if f.check != "too_good"} == {"clean"}
    assert result.predictions.frame.groupby("paper_id")["fold"].nunique().max() == 1
    assert result.counts["n_test"] == 450 and list(result.tables["inputs"]["input"]) == [
        "ratings",
        "rebuttal",
    ]


def test_the_table_passes_as_guidance_and_what_has_no_effect_or_no_overlap_does_not(result):
    by_choice = result.tables["effects"].set_index("choice")
    table = by_choice.loc["table"]
    assert table["passed"] and table["adjusted_low"] < 0.4 < table["adjusted_high"]
    assert table["size"] == min(table["adjusted"], table["within"])
    assert not by_choice["passed"][["conceding", "soon"]].any()
    assert by_choice["verdict"]["answering"].startswith("refused: no overlap")
    assert "effect_answering" not in result.metrics


@pytest.mark.parametrize(
    ("adjusted", "within", "placebo", "objection"),
    [
        (0.08, 0.06, 0.025, None),
        (0.12, 0.05, 0.03, "the placebo fails"),
        (0.08, 0.01, 0.0, "the designs disagree"),
        (0.08, -0.06, 0.0, "the designs disagree"),
        (0.08, 0.06, 0.05, "the placebo fails"),
        (0.01, 0.01, 0.0, "no effect shown"),
    ],
)
def test_guidance_needs_both_designs_and_the_placebo(adjusted, within, placebo, objection):
    values = {"adjusted": adjusted, "within": within, "placebo": placebo}
    estimates = {name: Estimate(v, v - 0.02, v + 0.02, 1000) for name, v in values.items()}
    assert effects._find_objection(estimates) == objection


@pytest.mark.parametrize(
    ("changes", "check"),
    [
        *(({"input": name}, "phase") for name in ("stored_text", "stored_subscores", "edited")),
        *(({"input": name}, "phase") for name in ("reviewer_replied", "others_changes")),
        ({"input": "initial_confidence"}, "missing"),
        ({"threads": "replied"}, "selection"),
    ],
)
def test_the_audit_catches_each_leak(cycle, changes, check):
    leaky = prepare(cycle, config(**changes))
    worst = audit_rises(leaky, RiseFitter(leaky), None).findings[0]
    assert (worst.check, worst.verdict) == (check, "leaks")


def test_the_study_shows_what_each_leak_would_score(result):
    leaks = result.tables["leaks"].set_index("change")
    assert (leaks["audit"] == "leaks").tolist() == [False] * 2 + [True] * 8
    assert (
        leaks["auc"][["with edited", "with initial_confidence", "with stored_text"]] > 0.9
    ).all()


def test_first_texts_and_confidences_are_read_where_every_review_has_them(corpus, tmp_path):
    import_threads(corpus, tmp_path, papers=30, first_versions=True)
    whole = prepare(corpus, config())
    assert whole.inputs == ("ratings", "rebuttal", "first_text", "initial_confidence")
    assert audit_rises(whole, RiseFitter(whole), None).verdict == "clean"


def test_nothing_that_the_reviewer_did_later_reaches_a_prediction_or_an_adjustment(cycle, result):
    answered = prepare(cycle, config()).answered
    late = [OPENNESS, "reply", "review", "rating_final", "rating_change", "confidence_initial"]
    late += [name for group in list(INPUTS)[4:] for name in INPUTS[group]]
    blind = answered.assign(**dict.fromkeys(late, np.nan))
    assert np.array_equal(result.predictor.predict(answered), result.predictor.predict(blind))
    assert np.array_equal(
        effects.pretreatment_covariates(answered), effects.pretreatment_covariates(blind)
    )
    assert OPENNESS not in set(result.tables["concepts"]["concept"])


def test_the_grid_finds_the_planted_dependence_in_both_samples(result):
    pairs = result.tables["dependence"].query("outcome == 'rating_change'")
    pairs = pairs.set_index(["variable", "given", "sample"]).sort_index()
    evidence = pairs.loc["evidence"]
    assert evidence["tests"].tolist() == [5, 5, 4, 4] and evidence["n"].tolist()[0] == 450
    assert (
        evidence.loc["nothing"]["dependent"].all()
        and not pairs.loc["concern_severity"]["dependent"].any()
    )
    assert (result.tables["tests"]["q"] >= result.tables["tests"]["p"] - 1e-12).all()
    assert "confidence_change" not in set(result.tables["dependence"]["outcome"])


def test_an_area_that_only_names_the_year_does_not_go_with_that_years_ratings(cycle):
    first = prepare(cycle, config()).answered
    first["area"] = np.random.default_rng(0).choice(["a", "b"], len(first))
    second = first.assign(venue="iclr2024", area=first["area"] + "2", group=first["group"] + 1000)
    second["rating_initial"] += 0.4
    pairs = dependence.dependence_tables(pd.concat([first, second], ignore_index=True), 0)
    area = pairs["dependence"].query("variable == 'area' and outcome == 'rating_initial'")
    assert len(area) == 2 and not area["dependent"].any() and area["cramers_v"].max() < 0.2


def test_the_forest_plot_draws_every_estimate_that_a_verdict_rests_on(result):
    [plot] = get_section(result).plot_groups()["answer"]
    plot.draw(axes := Figure().subplots())
    passed = result.tables["effects"].query("venue == 'all' and passed").iloc[0]
    row = [label.get_text() for label in axes.get_yticklabels()].index(passed["wording"])
    points = [series.get_offsets()[row, 0] for series in axes.collections[1::2]]
    assert points == pytest.approx([100 * passed[e] for e in ("adjusted", "within", "placebo")])
    assert axes.get_legend_handles_labels()[1] == ["across papers", "within a paper", "placebo"]


def test_every_takeaway_gets_a_verdict_and_every_plot_is_drawn(result):
    verdicts = result.tables["takeaways"].set_index("number")["answered"]
    assert verdicts[["iv", "v"]].tolist() == ["can't be tested", "holds"]
    assert len(verdicts) == 10
    drawn = get_section(result).figure_files()
    assert {"grid.png", "test_kci.png", "test_g_square.png", "effects.png", "graph.png"} <= set(
        drawn
    )


@pytest.mark.parametrize(
    ("rule", "size", "n", "tested", "verdict"),
    [
        ("weak", 0.02, 5000, "ab", "holds"),
        ("weak", 0.02, 100, "ab", "can't be tested"),
        ("weak", 0.02, 5000, "a", "can't be tested"),
        ("weak", 0.3, 100, "a", "does not hold"),
        ("strong", 0.02, 5000, "a", "does not hold"),
        ("strong", 0.02, 100, "ab", "can't be tested"),
        ("strong", 0.3, 100, "ab", "holds"),
    ],
)
def test_a_verdict_needs_every_variable_and_enough_threads(rule, size, n, tested, verdict):
    pairs = pd.DataFrame({"variable": list(tested), "cramers_v": size, "n": n})
    assert dependence._judge_claim(pairs.assign(dependent=size > 0.1), rule, ["a", "b"]) == verdict


def test_a_choice_of_threads_that_leaves_none_is_not_tried(cycle):
    prepared = prepare(cycle, config(sample=40))
    prepared.answered["reviewer_replied"] = False
    aucs = dict.fromkeys(("rise_auc", "ratings_rise_auc"))
    assert "replied threads" not in set(
        evaluate._leak_table(prepared, RiseFitter(prepared), aucs)["change"]
    )


def test_the_representation_aligns_with_its_concepts_and_never_points_back_at_the_reviewer(result):
    alignment = result.tables["concepts"].set_index("concept")["alignment"]
    assert alignment["evidence"] > 0.8 and result.metrics["author_latents_rise_auc"].value > 0.6
    edges = result.tables["edges"]
    assert (
        edges["cause"][edges["effect"].str.contains("review|concern")]
        .str.contains("review|concern")
        .all()
    )


def test_without_torch_the_rest_runs_and_says_so(cycle, monkeypatch):
    for module in (dataset, evaluate):
        monkeypatch.setattr(module, "has_train_extra", lambda: False)
    result = study_rebuttals(cycle, config(sample=40, input="ratings"))
    assert "needs the `train` extra" in result.notes[-1] and "edges" not in result.tables
    assert result.tables["takeaways"]["answered"].iloc[-1] == "can't be tested"


def test_a_later_year_is_the_test_and_the_saved_model_repeats_it(corpus, tmp_path):
    load_demo(corpus, DemoConfig(years=(2022, 2023), papers_per_year=40))
    first = study_rebuttals(corpus, RebuttalsConfig(representation=False))
    assert (first.config["train"], first.config["test"]) == (["demo2022"], ["demo2023"])
    first.predictor.save(tmp_path / "model")
    assert load_predictor(tmp_path / "model").card == first.predictor.card
    again = RebuttalsConfig(model=str(tmp_path / "model"), representation=False)
    pd.testing.assert_frame_equal(
        study_rebuttals(corpus, again).predictions.frame, first.predictions.frame
    )
    with pytest.raises(PeerscopeError, match="the model was trained on it"):
        study_rebuttals(corpus, again.model_copy(update={"test": ("demo2022",)}))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"input": "openness"}, "'openness' is not one of"),
        ({"price": "3"}, "two prices"),
        ({"model": "svm"}, "neither"),
    ],
)
def test_a_wrong_option_is_named(changes, message):
    with pytest.raises(PeerscopeError, match=message):
        RebuttalsConfig.parse(changes, "Options")
