"""Subscores from a language model: what it would cost, and the asking, with a cache."""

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
from peerscope.features.subscores import SUBSCORES
from peerscope.features.subscores.address import endpoint_in
from peerscope.features.subscores.endpoint import Endpoint
from peerscope.features.subscores.local import LocalModel
from peerscope.features.subscores.rubric import LONGEST, QUESTIONS, Question

VERSION = 2
PRICES = (1.0, 4.0)
"""Dollars for a million tokens read and written, where the user states none."""
_CHARACTERS_A_TOKEN, _TOKENS_A_SCORE = 4, 10
_FIRST_FAILURES, _FAILURES_IN_A_ROW = 8, 32


@dataclass(frozen=True)
class Bill:
    """What is still to be asked."""

    threads: int
    requests: int
    cached: int
    tokens_in: int
    tokens_out: int
    dollars: float
    sent_to: str | None
    """None for a model in this process."""
    notice: str


@dataclass(frozen=True, eq=False)
class Labels:
    scores: pd.DataFrame
    """The subscores, null where a text is missing or the model gave no valid answer."""
    seconds: float
    """A thread, when it was first asked."""
    failures: list[str]
    cut: int
    """Threads with a text that was too long to show whole."""


class Labelling:
    """`labeller` is MODEL@URL, or a Hugging Face model's name or folder."""

    def __init__(self, workspace: Workspace, labeller: str, threads: pd.DataFrame) -> None:
        remote, self._stop = endpoint_in(labeller), threading.Event()
        self._model = Endpoint(*remote, self._stop) if remote else LocalModel(labeller)
        if isinstance(self._model, Endpoint):
            labeller = f"{self._model.model}@{self._model.url}"
        self._cache, self._threads = StageCache(workspace, "subscores", VERSION), threads
        files = [] if remote else sorted(Path(labeller).glob("*"))
        who = [labeller, [(file.name, str(file.stat().st_mtime_ns)) for file in files]]
        self._asked: dict[str, tuple[Question, Mapping[str, str]]] = {}
        self._keys: list[list[str]] = []
        for row in threads[["review", "rebuttal", "reply"]].to_dict("records"):
            texts = {str(name): text for name, text in row.items() if isinstance(text, str)}
            own = {
                fingerprint([who, question.instructions(), question.material(texts)]): question
                for question in QUESTIONS
                if texts.keys() >= set(question.sees)
            }
            self._asked |= {key: (question, texts) for key, question in own.items()}
            self._keys.append(list(own))

    def bill(self, prices: tuple[float, float] | None = None) -> Bill:
        prices = prices or PRICES
        keys = set(self._cache.missing(self._asked))
        new = [self._asked[key] for key in keys]
        read = sum(len(q.instructions() + q.material(texts)) for q, texts in new)
        read //= _CHARACTERS_A_TOKEN
        written = sum(len(question.subscores) for question, _ in new) * _TOKENS_A_SCORE
        threads = sum(bool(keys.intersection(own)) for own in self._keys)
        url = self._model.url if isinstance(self._model, Endpoint) else None
        dollars = round((read * prices[0] + written * prices[1]) / 1e6, 2) if url else 0.0
        what = f"The public review, rebuttal and reviewer's reply of {count(threads, 'thread')}"
        notice = (
            f"{what} will be sent to {url}, in {count(len(new), 'request')}: about {read:,} tokens "
            f"in and {written:,} out. At ${prices[0]:g} and ${prices[1]:g} a million (--price), "
            f"that is ${dollars:,.2f}; a model that reasons first writes many times more, up to "
            f"{self._model.max_tokens:,} tokens a request."
            if isinstance(self._model, Endpoint)
            else f"{what} will be read on this machine: about {read:,} tokens. Nothing is sent."
        )
        notice = notice if new else "Every answer is in the cache, and nothing will be sent."
        cached = len(self._asked) - len(new)
        return Bill(threads, len(new), cached, read, written, dollars, url, notice)

    def run(self, *, agreed: bool, prices: tuple[float, float] | None = None) -> Labels:
        """Nothing leaves this machine unless `agreed`."""
        bill, failures, in_a_row = self.bill(prices), list[str](), 0
        if bill.requests and not (agreed or self._model.is_local):
            raise InputError(f"{bill.notice} Add --yes to send them.")
        progress.say(bill.notice)
        batches = chunks(self._cache.missing(self._asked), 2 * self._model.workers)
        most = min(_FIRST_FAILURES, bill.requests)
        if bill.cached:  # What is left may be a tenth that the model can't answer.
            most = max(_FAILURES_IN_A_ROW, bill.cached // 10)
        with self._pool() as pool:
            for batch in progress.in_batches("Asking the labeller", batches):
                failed = list(filter(None, pool.map(self._ask, batch)))
                failures += failed
                if len(failed) < len(batch):
                    in_a_row, most = 0, max(most, _FAILURES_IN_A_ROW)
                elif (in_a_row := in_a_row + len(failed)) >= most:
                    raise ServiceError(f"The labeller gives no valid answer: {failed[-1]}")
        if failures:
            progress.say(
                f"{count(len(failures), 'question')} got no valid answer. The commonest reason is "
                f"that {statistics.mode(failures).rstrip('.')}."
            )
        stored = self._cache.get(self._asked)
        answers = [[stored[key] for key in own if key in stored] for own in self._keys]
        rows = [{k: v for answer in own for k, v in answer["scores"].items()} for own in answers]
        seconds = sum(answer["seconds"] for own in answers for answer in own)
        texts = self._threads[["review", "rebuttal", "reply"]].fillna("")
        return Labels(
            pd.DataFrame(rows, self._threads.index, list(SUBSCORES), float),
            seconds / max(len(rows), 1),
            failures,
            int((texts.map(len) > LONGEST).any(axis=1).sum()),
        )

    @contextmanager
    def _pool(self) -> Iterator[ThreadPoolExecutor]:
        """After an interrupt, no worker goes on waiting for a rate limit."""
        self._stop.clear()
        with ThreadPoolExecutor(self._model.workers) as pool:
            try:
                yield pool
            finally:
                self._stop.set()

    def _ask(self, key: str) -> str | None:
        """Each answer is kept at once, since it was paid for. Returns why there is none."""
        start = time.perf_counter()
        try:
            answer: dict[str, Any] = {"scores": self._model.answer(*self._asked[key])}
        except (ValueError, InterruptedError) as error:
            return str(error)
        except PeerscopeError:
            self._stop.set()  # The pool reports it only once the earlier requests have ended.
            raise
        self._cache.put({key: answer | {"seconds": time.perf_counter() - start}})
        return None
