"""How a user's functions, tables and models are read and identified, in every study."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from peerscope import PeerscopeError
from peerscope.evaluation.audit.custom import check_custom_columns
from peerscope.models.custom import checked_estimator, describe_estimator
from peerscope.studies.custom import custom_columns

REVIEWS = pd.DataFrame(
    {"venue": ["a", "a", "b"], "paper_id": ["p", "p", "7"], "review_id": ["r", "s", "t"]},
    index=[4, 5, 9],
)
TEXTS = pd.Series(["one", "three", ""], REVIEWS.index)


def read(given, rows=REVIEWS):
    return custom_columns(given, rows, lambda: TEXTS, lambda name: name == "label")


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (pd.DataFrame({"x": [3, 1, 8]}, ["t", "r", "other"]), [1, np.nan, 3]),
        (pd.DataFrame({"id": ["t", "r"], "x": [True, None]}), [np.nan, np.nan, 1]),
        (pd.DataFrame({"id": ["p"], "x": [2]}), [2, 2, np.nan]),
        (pd.DataFrame({"paper_id": [7], "x": [2]}, [30]), [np.nan, np.nan, 2]),
        (pd.DataFrame({"paper_id": ["p", "p"], "x": [1, 2]}, ["s", "r"]), [2, 1, np.nan]),
        (REVIEWS.assign(x=pd.array([1, None, 3])).set_index("review_id"), [1, np.nan, 3]),
        (
            pd.DataFrame({"venue": ["b", "a"], "paper_id": "p", "x": [1, 2]}).set_index(
                ["venue", "paper_id"]
            ),
            [2, 2, np.nan],
        ),
    ],
)
def test_a_table_is_matched_by_whichever_ids_it_has(table, expected):
    pd.testing.assert_frame_equal(
        read(table).values, pd.DataFrame({"x": expected}, REVIEWS.index, dtype=float)
    )


def test_ids_that_only_one_side_has_are_counted():
    assert read(pd.DataFrame({"id": ["r", "other", None], "x": 1})).notes == (
        "Your table of features has a row for 1 of the 3 reviews.",
        "The study ignores 2 rows of your table of features, whose ids are not among its reviews.",
    )
    assert read(REVIEWS.assign(x=1)).notes == ()


def test_functions_give_numbers_truths_or_none():
    values = read({"n": lambda text: len(text) or None, "odd": lambda text: text == "one"}).values
    assert values.fillna(-1).to_dict("list") == {"n": [3, 5, -1], "odd": [1, 0, 0]}
    assert list(read({"d": lambda text: Decimal(len(text))}).values["d"]) == [3, 5, 0]
    assert read({}) is None and read({"label": len}).names == ["own_label"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"x": lambda text: text[0] == "o"}, "'x' raised IndexError.* for the review t"),
        ({"x": lambda text: re.search("o", text)}, "but gave a Match for the review r"),
        ({"x": lambda text: "1"}, "but gave a str"),
        ({"label": len, "own_label": len}, "already uses the name 'own_label'"),
        ([len], "a dict of functions by name, or as a DataFrame"),
        (pd.DataFrame({"x": [1]}), "needs review_id or paper_id"),
        (pd.DataFrame({"paper_id": "p", "x": [1, 2]}), "several rows for the paper_id 'p'.*venue"),
        (pd.DataFrame({"x": [1]}, ["z"]), "no review_id in common.* starts with z"),
        (REVIEWS.assign(x=1, source="a", day=pd.Timestamp(0)), "not numbers: source, day"),
        (REVIEWS.assign(x=[1, np.inf, 1]), "'x' is infinite for the review s"),
        (REVIEWS.assign(x=None), "no number for any review"),
        (REVIEWS, "no column besides its ids"),
    ],
)
def test_mistakes_are_named(given, message):
    with pytest.raises(PeerscopeError, match=message):
        read(given)


@pytest.mark.parametrize(("shift", "leaks"), [(0, []), (0.5, ["too_good"])])
def test_a_leak_that_is_spread_over_many_columns_is_found(shift, leaks):
    rows = pd.DataFrame(
        {"venue": "a", "paper_id": list(map(str, range(900))), "label": [0, 0, 1] * 300}
    )
    noise = np.random.default_rng(0).normal(size=(900, 40))
    values = pd.DataFrame(noise + shift * rows[["label"]].to_numpy()).add_prefix("x")
    findings = check_custom_columns(rows, values, is_table=True)
    assert [finding.check for finding in findings if finding.verdict != "clean"] == leaks


def test_the_description_follows_the_values_and_whether_they_can_be_dated():
    same, again = (read({"x": function}).description for function in (len, lambda t: len(t)))
    others = [read(given).description for given in ({"x": bool}, REVIEWS.assign(x=[3, 5, 0]))]
    assert same == again and len({same, *others}) == 3


def test_a_models_description_follows_its_parameters_functions_and_seed():
    def describe(function, seed=0, **params):
        model = make_pipeline(FunctionTransformer(function), ExtraTreesClassifier(**params))
        return describe_estimator(checked_estimator(model, seed))

    def times(factor):
        return lambda x: x * factor

    assert describe(times(2)) == describe(times(2), seed=1, random_state=0)
    different = [describe(times(2)), describe(times(3)), describe(lambda x: -x)]
    assert len({*different, describe(times(2), seed=1), describe(times(2), max_depth=2)}) == 5
