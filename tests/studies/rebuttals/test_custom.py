"""Tests of a user's own choices and features in the rebuttal study."""

import pandas as pd
import pytest

from peerscope import PeerscopeError, RebuttalsConfig, study_rebuttals
from peerscope.reports.sections import get_section
from peerscope.studies.rebuttals.audit import check_custom, leaking_choices
from peerscope.studies.rebuttals.custom import with_custom
from peerscope.studies.rebuttals.dataset import prepare

CONFIG = RebuttalsConfig(train="iclr2021", folds=2, input="ratings", representation=False)


@pytest.fixture(scope="module")
def dataset(cycle):
    return prepare(cycle, CONFIG)


@pytest.fixture(scope="module")
def result(cycle, dataset):
    choices = {
        "pipes": lambda text: "|" in text,
        "even": lambda text: len(text) % 2 == 0,
        "count": lambda text: text.count("We agree") if len(text) % 5 else None,
        "reply": lambda text: "REPLY" in text,
    }
    features = dataset.answered.set_index("review_id")[["n_table"]]
    return study_rebuttals(cycle, CONFIG, choices=choices, features=features)


def test_a_built_in_choice_written_as_a_function_gets_the_same_estimates(result):
    effects = result.tables["effects"].set_index("choice").drop(columns="wording")
    pd.testing.assert_series_equal(effects.loc["pipes"], effects.loc["table"], check_names=False)
    within = result.metrics["within_effect_pipes"]
    assert effects["passed"]["pipes"] and within.value == pytest.approx(0.4, abs=0.1)
    assert effects["verdict"]["even"] == "no effect shown"


def test_numbers_are_split_at_the_median_and_none_is_left_out(result, dataset):
    known = dataset.answered["rebuttal"][dataset.answered["rebuttal"].str.len() % 5 > 0]
    row = result.tables["effects"].set_index("choice").loc["count"]
    assert (row["n"], row["n_treated"]) == (len(known), (known.str.count("We agree") > 1).sum())
    assert row["wording"] == 'Your choice "count" above 1'


def test_a_choice_never_sees_the_reviewers_reply_and_a_constant_one_is_refused(result):
    refusal = 'Your choice "reply" is refused: no overlap: 0 threads with it, 450 without.'
    assert refusal in result.notes and "within_effect_reply" not in result.metrics


def test_features_join_the_model_of_rises_and_a_table_is_unverified(result):
    assert result.metrics["rise_features_gain"].low > 0.1
    assert "own_n_table" in result.predictor.card.inputs
    assert (result.audit.verdict, result.audit.findings[0].check) == (
        "unverified",
        "outside_column",
    )
    leaks = result.tables["leaks"].set_index("change")["audit"]
    assert (leaks["ratings alone"], leaks["as studied"]) == ("clean", "unverified")


def test_the_result_and_its_section_name_what_the_user_gave(result, dataset):
    assert result.config["custom"]["choices"].startswith("pipes, even, count, reply #")
    assert result.command.startswith("study_rebuttals(corpus, RebuttalsConfig(train=('iclr2021',)")
    assert result.data.fingerprint != dataset.provenance.fingerprint
    section = get_section(result)
    assert "with your choices (pipes, even, count, reply)" in section.headline()
    assert 'Your choice "even" does not pass as guidance (no effect shown).' in section.findings()


def test_a_table_that_gives_the_rise_away_by_value_or_by_gaps_leaks(dataset):
    threads = dataset.answered.set_index("review_id")
    table = pd.DataFrame({"rose": threads["label"], "fair": threads["n_table"]})
    table["gaps"] = threads["n_table"].where((threads["label"] == 1) | (threads["number"] == 1))
    custom = with_custom(dataset, table, None)
    assert leaking_choices(custom) == ["rose", "gaps"]
    findings = check_custom(custom.answered, custom.choices)
    assert {f.check for f in findings if f.verdict == "leaks"} == {"single_feature", "missing"}


@pytest.mark.parametrize("name", ["table", "answering", "commas"])
def test_a_choice_may_not_take_a_built_in_name(dataset, name):
    with pytest.raises(PeerscopeError, match=f"already uses the name '{name}'"):
        with_custom(dataset, {name: len}, None)
