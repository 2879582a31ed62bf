"""What passes as guidance, on threads whose rises have a known cause."""

import numpy as np
import pandas as pd
import pytest

from peerscope import Estimate
from peerscope.studies.rebuttals.effects import _judge, effect_tables


def simulate_threads(rise_probability, papers=2500, first_texts=False):
    """Simulate answers: each feature grows with their length, and that with the review's length."""
    rng, n = np.random.default_rng(0), 3 * papers
    review_length = rng.normal(size=n)
    length = 0.7 * review_length + 0.7 * rng.normal(size=n)
    words = np.exp(6 + 0.5 * length)
    threads = pd.DataFrame(
        {"paper_id": np.arange(n) // 3, "group": np.arange(n) // 3, "n_words": words}
        | {"n_letters_z": rng.poisson(words / 90), "n_points": rng.poisson(words / 150)}
        | {"n_commas": rng.poisson(words / 60), "n_the": rng.poisson(words / 50)}
        | {"n_table": rng.poisson(words / 900), "n_new_results": rng.poisson(words / 900)}
        | {"n_concessions": rng.poisson(np.exp(0.8 * review_length - 0.5))}
        | {"days_to_answer": rng.random(n), "rating_initial": rng.choice((3.0, 5.0, 6.0), n)}
        | {"first_text": pd.Series(["x" * int(x) for x in np.exp(4 + review_length / 2)])}
    ).assign(venue="tide2030", area="tides", answered=True, step=1.0, confidence_initial=np.nan)
    threads = threads.assign(others_mean=5.0, others_min=4.0, others_max=6.0, n_others=2)
    probabilities = rise_probability(threads.assign(length=length, review_length=review_length))
    threads["label"] = (rng.random(n) < probabilities).astype(int)
    threads["first_text"] = threads["first_text"].where(pd.Series(first_texts, threads.index))
    return threads


def estimate_tables(threads):
    tables = effect_tables(threads, threads, 0)
    return (tables[name].set_index("choice") for name in ("effects", "controls"))


def test_what_only_measures_length_is_no_guidance_and_a_table_is():
    threads = simulate_threads(
        lambda t: 0.3 + 0.1 * t["length"].clip(-2, 2) + 0.15 * (t["n_table"] > 0)
    )
    effects, controls = estimate_tables(threads)
    assert controls["raw_low"].min() > 0.05 and set(controls["verdict"]) == {"holds"}
    assert list(effects.index[effects["passed"]]) == ["table"]
    assert effects["size"]["table"] == pytest.approx(0.15, abs=0.03)
    assert effects["within_low"]["long"] > 0 and "no guidance" in effects["verdict"]["long"]


def test_a_control_that_fails_stops_all_guidance():
    threads = simulate_threads(
        lambda t: 0.2 + 0.15 * (t["n_table"] > 0) + 0.1 * (t["n_letters_z"] >= 5)
    )
    effects, controls = estimate_tables(threads)
    assert controls["verdict"]["letters_z"] == "fails" and not effects["passed"].any()
    assert effects["verdict"]["table"] == "a negative control fails"


def test_the_reviews_length_is_adjusted_for_in_a_venue_that_has_first_texts():
    def probability(threads):
        return 0.3 + 0.14 * threads["review_length"].clip(-2, 2)

    known, lost = simulate_threads(probability, first_texts=True), simulate_threads(probability)
    assert next(estimate_tables(lost))["within_low"]["conceding"] > 0
    second = lost[:300].assign(venue="kite2030", paper_id=lambda t: -1 - t["paper_id"])
    both = pd.concat([known, second.assign(group=second["paper_id"])], ignore_index=True)
    effects = effect_tables(both, both, 0, by_venue=False)["effects"].set_index("choice")
    assert effects["within_low"]["conceding"] < 0 < effects["within_high"]["conceding"]


def test_where_every_control_fails_the_verdict_says_so():
    def probability(threads):
        many = [threads[name] > threads[name].median() for name in ("n_commas", "n_the")]
        return 0.05 + 0.2 * sum([*many, threads["n_letters_z"] >= 5, threads["n_table"] > 0])

    effects, controls = estimate_tables(simulate_threads(probability))
    assert set(controls["verdict"]) == {"fails"}
    assert effects["verdict"]["table"] == "a negative control fails"


def test_a_users_choices_share_one_error_rate_and_one_that_leaks_never_passes():
    estimates = {name: Estimate(0.05, 0.01, 0.09, 900) for name in ("adjusted", "within")}
    estimates["placebo"] = Estimate(0, -0.04, 0.04, 900)
    verdicts = [_judge({"choice": "x"}, estimates, ["holds"], n)["verdict"] for n in (3, 4)]
    assert verdicts == ["passed", "may be chance, among your 4 choices"]
    threads = simulate_threads(lambda t: 0.2 + 0.4 * (t["n_table"] > 0), papers=200)
    custom = pd.DataFrame(dict.fromkeys(("fair", "late"), (threads["n_table"] > 0) * 1.0))
    effects = effect_tables(threads, threads, 0, custom=custom, leaking=["late"])["effects"]
    assert list(effects["verdict"][-2:]) == [
        "passed",
        "the audit finds that it gives the rise away",
    ]
