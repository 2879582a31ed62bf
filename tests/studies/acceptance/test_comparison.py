"""Tests of the comparison's table and image cases, on made-up scores."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from peerscope import Predictions, load_recipe
from peerscope.evaluation.metrics import plain_auc
from peerscope.studies.acceptance.recipes.comparison import (
    VariantResult,
    comparison_table,
    domain_variants,
    image_cases,
    make_variants,
)

LABELS = np.arange(100) % 2
IDS = [f"p{n}" for n in range(100)]


def variant_result(arm, scores, **changes):
    recipe = load_recipe("small-vl", {"data.balance": "natural"} | changes)
    frame = pd.DataFrame({"item_id": IDS, "paper_id": IDS, "label": LABELS, "score": scores})
    frame = frame.assign(fold=0, venue="iclr2025", majority=0.0, domain=["LLM"] * 70 + ["RL"] * 30)
    shuffled = Predictions(frame.sample(frac=1, random_state=len(arm)))
    result = SimpleNamespace(predictions=shuffled, audit=SimpleNamespace(verdict="clean"))
    return VariantResult(
        make_variants([recipe], [arm])[0], arm, result, {p: (f"{p}.png",) for p in IDS}
    )


def test_differences_are_paired_and_small_domains_get_no_row():
    noise = np.random.default_rng(0).random(100)
    plain, better = (noise + 0.2 * LABELS) / 2, (noise + 0.3 * LABELS) / 2
    table = comparison_table([variant_result("fine_tuned", plain), variant_result("head", better)])
    assert list(table["tested_on"]) == ["all", "LLM"] * 2 and list(table["n_test"]) == [100, 70] * 2
    head = table.iloc[2]
    gain = plain_auc(LABELS, better) - plain_auc(LABELS, plain)
    assert head["auc_gain"] == pytest.approx(gain) and table["auc_gain"][:2].isna().all()
    assert head["auc_gain_low"] > 0 and head["auc_low"] < table["auc"][0]


def test_by_domain_trains_in_each_large_domain():
    run = variant_result("fine_tuned", LABELS * 0.9, **{"data.by_domain": True})
    assert [variant.label for variant in domain_variants(run)] == [
        "small-vl, fine_tuned, natural, LLM"
    ]
    assert not domain_variants(variant_result("fine_tuned", LABELS * 0.9))


def test_the_cases_are_those_that_only_one_model_gets_right():
    text, figures = 0.1 + 0.8 * LABELS, 0.1 + 0.8 * LABELS
    text[[1, 3, 4]], figures[[2, 4]] = [0.4, 0.2, 0.7], [0.55, 0.8]
    cases = image_cases([variant_result("text_only", text), variant_result("fine_tuned", figures)])
    assert cases[["paper_id", "case", "pictures"]].to_numpy().tolist() == [
        ["p3", "helps", ("p3.png",)],
        ["p1", "helps", ("p1.png",)],
        ["p2", "misleads", ("p2.png",)],
    ]
    assert image_cases([variant_result("fine_tuned", figures)]).empty
