"""Tests of a user's own choices and features in the rebuttal study."""

from dataclasses import replace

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
        "agrees": lambda text: text.count("We agree") > 1 if len(text) % 5 else None,
        "rare": lambda text: text == dataset.answered["rebuttal"].iloc[0],
    }
    features = dataset.answered.set_index("review_id")[["n_table"]] / 1e4
    return study_rebuttals(cycle, CONFIG, choices=choices, features=features)


def test_a_built_in_choice_written_as_a_function_gets_the_same_estimates(result):
    effects = result.tables["effects"].set_index("choice").drop(columns="wording")
    pd.testing.assert_series_equal(effects.loc["pipes"], effects.loc["table"], check_names=False)
    within = result.metrics["within_effect_pipes"]
    assert effects["passed"]["pipes"] and within.value == pytest.approx(0.4, abs=0.1)
    assert effects["verdict"]["even"] == "no effect shown"


def test_threads_where_a_choice_is_unknown_are_left_out(result, dataset):
    rebuttals = dataset.answered["rebuttal"].astype("str")
    known = rebuttals[rebuttals.str.len() % 5 > 0]
    row = result.tables["effects"].set_index("choice").loc["agrees"]
    assert (row["n"], row["n_treated"]) == (len(known), (known.str.count("We agree") > 1).sum())


def test_a_choice_that_is_too_rare_is_refused_in_a_note(result):
    assert any(n.startswith('Your choice "rare" is refused: no overlap') for n in result.notes)
    assert "within_effect_rare" not in result.metrics


def test_a_choice_never_sees_the_reviewers_reply(dataset):
    assert dataset.answered["reply"].astype("str").str.contains("REPLY").any()
    with pytest.raises(PeerscopeError, match="'reply' is made in none of the 450 rebuttals"):
        with_custom(dataset, {"reply": lambda text: "REPLY" in text}, None)


def test_features_of_any_unit_join_the_model_of_rises_and_a_table_is_unverified(result):
    assert result.metrics["rise_features_gain"].low > 0.1
    assert "own_n_table" in result.predictor.card.inputs
    assert (result.audit.verdict, result.audit.findings[0].check) == (
        "unverified",
        "outside_column",
    )
    leaks = result.tables["leaks"].set_index("change")["audit"]
    assert (leaks["ratings alone"], leaks["as studied"]) == ("clean", "unverified")


def test_the_result_and_its_section_name_what_the_user_gave(result, dataset):
    assert result.config["custom"]["choices"].startswith("pipes, even, agrees, rare #")
    assert result.command == "" and "with your choices (pipes" in repr(result)
    assert result.data.fingerprint != dataset.provenance.fingerprint
    section = get_section(result)
    assert "with your choices (pipes, even, agrees, rare)" in section.headline()
    assert 'Your choice "even" does not pass: no effect shown.' in section.findings()


@pytest.mark.parametrize(
    ("within", "reason"),
    [
        ((-0.02, 0.04), "only one of the two estimates is significant"),
        ((-0.06, -0.02), "the two estimates have opposite signs"),
    ],
)
def test_the_terminal_names_a_choice_in_words_and_says_why_it_fails(result, within, reason):
    effects = result.tables["effects"].query("choice == 'soon'")
    effects = effects.assign(adjusted_low=0.02, adjusted_high=0.06, passed=False)
    effects = effects.assign(within_low=within[0], within_high=within[1])
    tables = result.tables | {"effects": effects.assign(verdict="the designs disagree")}
    details = list(get_section(replace(result, tables=tables)).terminal_details())
    assert f"- Answering sooner than half of all authors: {reason}." in details


def test_a_table_that_gives_the_rise_away_by_value_or_by_gaps_leaks(dataset):
    threads = dataset.answered.set_index("review_id")
    table = pd.DataFrame({"rose": threads["label"], "fair": threads["n_table"] > 0})
    table["gaps"] = table["fair"].where((threads["label"] == 1) | (threads["number"] == 1))
    custom = with_custom(dataset, table, None)
    assert leaking_choices(custom) == ["rose", "gaps"]
    findings = check_custom(custom.answered, custom.choices)
    leaks = {finding.check for finding in findings if finding.verdict == "leaks"}
    assert leaks == {"single_feature", "too_good", "missing"}


def test_a_final_rating_leaks_though_only_beside_the_first(dataset):
    threads = dataset.answered.assign(rating_initial=lambda rows: rows.index % 30)
    first = threads[["review_id"]].assign(x=threads["rating_initial"])
    leaks = []
    for table in (first, first.assign(x=first["x"] + threads["label"] / 2)):
        findings = check_custom(threads, with_custom(dataset, None, table).features)
        leaks.append([f.message for f in findings if f.verdict == "leaks"])
    assert leaks[0] == [] and len(leaks[1]) == 1
    assert leaks[1][0].startswith("Among equal first ratings, the feature x has AUC 1.000")


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"table": bool}, "already uses the name 'table'"),
        ({"commas": bool}, "already uses the name 'commas'"),
        ({"table_high": lambda text: "|" in text}, "already belongs to the choice 'table'"),
        ({"a table?": lambda text: "|" in text}, "names a metric"),
        ({"any": bool}, "'any' is made in all of the 450 rebuttals"),
        ({"length": len}, r"must be True, False or None, but is \d+ for the review .* threshold"),
        ({"upper": str.upper}, "must give True, False or None, but gave a str"),
        ({"broken": lambda text: 1 / 0}, "'broken' raised ZeroDivisionError"),
    ],
)
def test_mistakes_are_named(dataset, choices, message):
    with pytest.raises(PeerscopeError, match=message):
        with_custom(dataset, choices, None)
