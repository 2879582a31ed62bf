"""Gets subscores from a language model, with a cost estimate first and a cache of the answers."""

import statistics
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from peerscope.core import progress
from peerscope.core.cache import StageCache
from peerscope.core.chunks import chunks
from peerscope.core.digests import fingerprint
from peerscope.core.errors import InputError, PeerscopeError, ServiceError
from peerscope.core.text import count
from peerscope.core.workspace import Workspace
from peerscope.features.subscores import SUBSCORES, parse_endpoint
from peerscope.features.subscores.endpoint import Endpoint
from peerscope.features.subscores.local import LocalModel
from peerscope.features.subscores.rubric import MAX_CHARACTERS, QUESTIONS, Question

VERSION = 2
PRICES = (1.0, 4.0)
"""These are dollars per million input and output tokens, unless the user gives prices."""
_CHARACTERS_PER_TOKEN, _TOKENS_PER_SCORE = 4, 10
_FIRST_FAILURES, _FAILURES_IN_A_ROW = 8, 32


@dataclass(frozen=True)
class CostEstimate:
    """A `CostEstimate` sizes the requests whose answers are not cached yet."""

    threads: int
    requests: int
    cached: int
    tokens_in: int
    tokens_out: int
    dollars: float
    sent_to: str | None
    """The endpoint's URL, or None for a model in this process."""
    notice: str


@dataclass(frozen=True, eq=False)
class Labels:
    """`Labels` holds a labeller's subscores, and the reason for each failed request."""

    scores: pd.DataFrame
    """The subscores, null where a text is missing or the model gave no valid answer."""
    seconds: float
    """The mean time per thread, as measured when each answer was first requested."""
    failures: list[str]
    cut: int
    """The number of threads with a text that was too long to show whole."""


class Labelling:
    """A `Labelling` rates `threads` with `labeller`: MODEL@URL, a Hugging Face id or a folder."""

    def __init__(self, workspace: Workspace, labeller: str, threads: pd.DataFrame) -> None:
        remote, self._stop = parse_endpoint(labeller), threading.Event()
        self._model = Endpoint(*remote, self._stop) if remote else LocalModel(labeller)
        if isinstance(self._model, Endpoint):
            labeller = f"{self._model.model}@{self._model.url}"
        self._cache, self._threads = StageCache(workspace, "subscores", VERSION), threads
        files = [] if remote else sorted(Path(labeller).glob("*"))
        identity = [labeller, [(file.name, str(file.stat().st_mtime_ns)) for file in files]]
        self._prompts: dict[str, tuple[Question, Mapping[str, str]]] = {}
        self._keys: list[list[str]] = []
        for row in threads[["review", "rebuttal", "reply"]].to_dict("records"):
            texts = {str(name): text for name, text in row.items() if isinstance(text, str)}
            questions = {
                fingerprint([identity, question.instructions(), question.material(texts)]): question
                for question in QUESTIONS
                if texts.keys() >= set(question.inputs)
            }
            self._prompts |= {key: (question, texts) for key, question in questions.items()}
            self._keys.append(list(questions))

    def estimate_cost(self, prices: tuple[float, float] | None = None) -> CostEstimate:
        prices = prices or PRICES
        keys = set(self._cache.missing(self._prompts))
        new = [self._prompts[key] for key in keys]
        tokens_in = sum(len(q.instructions() + q.material(texts)) for q, texts in new)
        tokens_in //= _CHARACTERS_PER_TOKEN
        tokens_out = sum(len(question.subscores) for question, _ in new) * _TOKENS_PER_SCORE
        threads = sum(bool(keys.intersection(row)) for row in self._keys)
        url = self._model.url if isinstance(self._model, Endpoint) else None
        dollars = round((tokens_in * prices[0] + tokens_out * prices[1]) / 1e6, 2) if url else 0.0
        what = f"The public review, rebuttal and reviewer's reply of {count(threads, 'thread')}"
        notice = (
            f"{what} will be sent to {url}, in {count(len(new), 'request')}: about {tokens_in:,} "
            f"tokens in and {tokens_out:,} out. At ${prices[0]:g} and ${prices[1]:g} a million "
            f"(--price), that is ${dollars:,.2f}; a model that reasons first writes many times "
            f"more, up to {self._model.max_tokens:,} tokens a request."
            if isinstance(self._model, Endpoint)
            else f"{what} will be read on this machine: about {tokens_in:,} tokens. "
            "Nothing is sent."
        )
        notice = notice if new else "Every answer is in the cache, and nothing will be sent."
        cached = len(self._prompts) - len(new)
        return CostEstimate(threads, len(new), cached, tokens_in, tokens_out, dollars, url, notice)

    def run(self, *, agreed: bool, prices: tuple[float, float] | None = None) -> Labels:
        """Return the labels, asking for those not cached. Texts are sent out only if `agreed`."""
        cost, failures, in_a_row = self.estimate_cost(prices), list[str](), 0
        if cost.requests and not (agreed or self._model.is_local):
            raise InputError(f"{cost.notice} Add --yes to send them.")
        progress.say(cost.notice)
        batches = chunks(self._cache.missing(self._prompts), 2 * self._model.workers)
        max_in_a_row = min(_FIRST_FAILURES, cost.requests)
        if cost.cached:  # On resuming, the rest may be up to a tenth that the model can't answer.
            max_in_a_row = max(_FAILURES_IN_A_ROW, cost.cached // 10)
        with self._pool() as pool:
            for batch in progress.in_batches("Asking the labeller", batches):
                failed = list(filter(None, pool.map(self._ask, batch)))
                failures += failed
                if len(failed) < len(batch):
                    in_a_row, max_in_a_row = 0, max(max_in_a_row, _FAILURES_IN_A_ROW)
                elif (in_a_row := in_a_row + len(failed)) >= max_in_a_row:
                    raise ServiceError(f"The labeller gives no valid answer: {failed[-1]}")
        if failures:
            progress.say(
                f"{count(len(failures), 'question')} got no valid answer. The commonest reason is "
                f"that {statistics.mode(failures).rstrip('.')}."
            )
        stored = self._cache.get(self._prompts)
        answers = [[stored[key] for key in row if key in stored] for row in self._keys]
        rows = [{k: v for answer in row for k, v in answer["scores"].items()} for row in answers]
        seconds = sum(answer["seconds"] for row in answers for answer in row)
        texts = self._threads[["review", "rebuttal", "reply"]].fillna("")
        return Labels(
            pd.DataFrame(rows, self._threads.index, list(SUBSCORES), float),
            seconds / max(len(rows), 1),
            failures,
            int((texts.map(len) > MAX_CHARACTERS).any(axis=1).sum()),
        )

    @contextmanager
    def _pool(self) -> Iterator[ThreadPoolExecutor]:
        """Yield a thread pool whose workers stop waiting for a rate limit after an interrupt."""
        self._stop.clear()
        with ThreadPoolExecutor(self._model.workers) as pool:
            try:
                yield pool
            finally:
                self._stop.set()

    def _ask(self, key: str) -> str | None:
        """Request one answer and cache it at once, since it was paid for. Return any error."""
        start = time.perf_counter()
        try:
            answer: dict[str, Any] = {"scores": self._model.answer(*self._prompts[key])}
        except (ValueError, InterruptedError) as error:
            return str(error)
        except PeerscopeError:
            self._stop.set()  # The pool reports it only once the earlier requests have ended.
            raise
        self._cache.put({key: answer | {"seconds": time.perf_counter() - start}})
        return None
