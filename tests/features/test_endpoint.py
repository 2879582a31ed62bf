"""An endpoint's limits on answers, prompts and requests, against servers on loopback."""

import time
from email.utils import formatdate
from itertools import count

import pandas as pd
import pytest

from peerscope import PeerscopeError
from peerscope.core import progress
from peerscope.features.subscores.endpoint import MAX_TOKENS, Client
from peerscope.features.subscores.labelling import Labelling
from rebuttal_helpers import endpoint, fair_answer

SHORT, LONG = "The proof is wrong.", "The proof is wrong. " * 550


@pytest.fixture(autouse=True)
def default_limit(monkeypatch):
    monkeypatch.delenv(MAX_TOKENS, raising=False)


@pytest.fixture
def pauses(monkeypatch):
    """Lists the pauses in place of waiting."""
    listed = []
    monkeypatch.setattr(Client, "_is_stopped_within", lambda _, seconds: listed.append(seconds))
    return listed


def labelling(corpus, name, *reviews):
    threads = pd.DataFrame({"review": reviews or [SHORT], "rebuttal": None, "reply": None})
    return Labelling(corpus.workspace, name, threads)


def scores(corpus, name, *reviews):
    return labelling(corpus, name, *reviews).run(agreed=False).scores["review_quality"]


def completion(body, usage=None, reason="stop"):
    choice = {"message": {"content": fair_answer(body)}, "finish_reason": reason}
    return {"choices": [choice], "usage": usage}


def tokens(body, characters_each=4):
    return sum(len(message["content"]) for message in body["messages"]) // characters_each


def test_the_answer_is_limited_and_a_variable_sets_the_limit(corpus, monkeypatch):
    with endpoint() as (name, requests):
        scores(corpus, name)
        monkeypatch.setenv(MAX_TOKENS, "9000")
        assert "up to 9,000 tokens" in labelling(corpus, name, LONG).estimate_cost().notice
        scores(corpus, name, LONG)
        assert [request["max_tokens"] for request in requests] == [2048, 9000]
        for wrong in ("0", "-1", "many"):
            monkeypatch.setenv(MAX_TOKENS, wrong)
            with pytest.raises(PeerscopeError, match=f"{MAX_TOKENS} must be a whole number"):
                labelling(corpus, name)


def test_refused_parameters_are_replaced_and_the_refusal_is_remembered(corpus):
    def strict(body):
        if "max_tokens" in body:
            return 400, {}, "'max_tokens' is not supported. Use 'max_completion_tokens' instead."
        return (
            (400, {}, "Unsupported: 'temperature'") if "temperature" in body else completion(body)
        )

    with endpoint(strict) as (name, requests):
        assert scores(corpus, name, *(f"Review {n}." for n in range(20))).count() == 20
    assert len(requests) <= 20 + 2 * 4 and requests[-1]["max_completion_tokens"] == 2048


def test_a_limit_that_is_too_large_for_the_server_is_named(corpus):
    refusal = (400, {}, "'max_tokens' or 'max_completion_tokens' is too large.")
    with (
        endpoint(lambda body: refusal) as (name, requests),
        pytest.raises(PeerscopeError, match=f"a lower {MAX_TOKENS}"),
    ):
        scores(corpus, name)
    assert len(requests) == 2


def test_an_answer_that_was_cut_off_is_no_label_even_if_it_holds_scores(corpus, monkeypatch):
    monkeypatch.setattr(progress, "_log", (lines := []).append)

    def wordy(body):
        return completion(body, reason="length" if LONG in str(body) else "stop")

    with endpoint(wordy) as (name, requests):
        assert scores(corpus, name, SHORT, LONG).isna().tolist() == [False, True]
        assert len(requests) == 2 and f"Set {MAX_TOKENS} above 2048" in lines[-1]
        with pytest.raises(PeerscopeError, match=f"cut off.*{MAX_TOKENS}"):
            scores(corpus, name, LONG)


@pytest.mark.parametrize(("context", "kept"), [(2560, 2560), (2048, 1026), (1300, 1300)])
@pytest.mark.parametrize("cached", [0, 900])
def test_a_cut_prompt_stops_the_study_and_is_asked_again_later(corpus, context, kept, cached):
    def cutting(body):
        read = tokens(body) if tokens(body) <= context else kept
        details = {"cached_tokens": min(cached, read)}
        return completion(body, {"prompt_tokens": read, "prompt_tokens_details": details})

    with endpoint(cutting) as (name, _):
        with pytest.raises(PeerscopeError, match=f"only {kept:,} tokens.*OLLAMA_CONTEXT_LENGTH"):
            scores(corpus, name, SHORT, LONG)
        cost = labelling(corpus, name, SHORT, LONG).estimate_cost()
        assert (cost.cached, cost.requests) == (1, 1)
        context = 32768
        assert scores(corpus, name, SHORT, LONG).count() == 2


def test_a_review_that_the_server_drops_from_a_second_asking_is_noticed(corpus):
    def dropping(body):
        first, _, *later = body["messages"]
        if not later:
            return "I would say four."
        return completion(body, {"prompt_tokens": tokens({"messages": [first, *later]})})

    with endpoint(dropping) as (name, _), pytest.raises(PeerscopeError, match="read only"):
        scores(corpus, name, LONG)


@pytest.mark.parametrize(
    "usage",
    [
        lambda n: None,
        lambda n: {},
        lambda n: {"prompt_tokens": 0},
        lambda n: {"prompt_tokens": "unknown"},
        lambda n: {"prompt_tokens": n, "prompt_tokens_details": None},
        lambda n: {"prompt_tokens": n, "prompt_tokens_details": {"cached_tokens": n - 9}},
        lambda n: {"prompt_tokens": 9, "prompt_tokens_details": {"cached_tokens": n - 9}},
        lambda n: {"prompt_tokens": 9, "cache_read_input_tokens": n - 9},
    ],
)
def test_cached_tokens_and_missing_usage_raise_no_alarm(corpus, usage):
    with endpoint(lambda body: completion(body, usage(tokens(body)))) as (name, requests):
        assert scores(corpus, name, LONG).count() == len(requests) == 1


def test_a_low_count_of_a_whole_prompt_costs_one_short_request_and_no_label(corpus):
    with endpoint(lambda body: completion(body, {"prompt_tokens": tokens(body, 7)})) as (
        name,
        sent,
    ):
        assert scores(corpus, name, LONG).count() == 1
    assert [request["max_tokens"] for request in sent] == [2048, 16]


def limited(times, headers):
    turns = count()
    return lambda body: (429, headers) if next(turns) < times else fair_answer(body)


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "0"}, {"Retry-After": "soon"}])
def test_a_rate_limit_is_waited_out(corpus, pauses, headers):
    with endpoint(limited(10, headers)) as (name, _):
        assert scores(corpus, name).count() == 1
    assert pauses == [0.5, 1, 2, 4, 8, 16, 32, 60, 60, 60]


@pytest.mark.parametrize(("seconds", "is_date"), [(150, False), (2.5, False), (200, True)])
def test_retry_after_is_obeyed(corpus, pauses, seconds, is_date):
    def once(body):
        header = formatdate(time.time() + seconds, usegmt=True) if is_date else str(seconds)
        return fair_answer(body) if pauses else (429, {"Retry-After": header})

    with endpoint(once) as (name, _):
        assert scores(corpus, name).count() == 1
    assert pauses == [pytest.approx(seconds, abs=2 * is_date)]


@pytest.mark.parametrize(
    ("answer", "message", "waited"),
    [
        ((429, {}), "after 9 minutes", 543.5),
        ((429, {"Retry-After": "3600"}), "a wait of 60 minutes", 0),
        ((429, {}, "insufficient_quota"), "no credit", 0),
        ((503, {}), "failed 5 times", 7.5),
    ],
)
def test_waiting_has_an_end(corpus, pauses, answer, message, waited):
    with endpoint(lambda body: answer) as (name, _), pytest.raises(PeerscopeError, match=message):
        scores(corpus, name)
    assert sum(pauses) == waited


@pytest.mark.parametrize("long_one_waits", [False, True])
def test_an_error_ends_the_waits_of_the_other_requests(corpus, long_one_waits):
    def mixed(body):
        return (429, {"Retry-After": "400"}) if (LONG in str(body)) == long_one_waits else (401, {})

    start = time.monotonic()
    with endpoint(mixed) as (name, _), pytest.raises(PeerscopeError, match="401"):
        scores(corpus, name, SHORT, LONG)
    assert time.monotonic() - start < 60
