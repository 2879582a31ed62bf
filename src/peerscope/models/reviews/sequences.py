"""Training the networks on word vectors. They are small, and learn in this process."""

import copy
import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pandas as pd
import torch
from safetensors.torch import load_file, save_file
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from peerscope.core import progress
from peerscope.core.chunks import chunks
from peerscope.evaluation.metrics import Floats
from peerscope.features.review_mask import sentences
from peerscope.models.reviews.networks import NETWORKS, Network, Papers, Reading
from peerscope.models.reviews.scorer import Scorer
from peerscope.models.reviews.vectors import learn_vectors, read_vectors

_WORD = re.compile(r"\w[\w']*|[?!]")
_PADDING, _RARE = "", "<rare>"
_MOST_WORDS, _LONGEST_SENTENCE, _BATCH, _PATIENCE = 20_000, 40, 32, 2
_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class SequenceScorer(Scorer):
    """It holds a quarter of the papers out, to stop training and for the decision model."""

    _networks: dict[str, Network]

    def fit(self, reviews: pd.DataFrame) -> Floats:
        _, held = self.inner_folds(reviews)[0]
        counts = Counter(w for text in self.texts(reviews) for w in _WORD.findall(text.lower()))
        common = [word for word, n in counts.most_common(_MOST_WORDS) if n > 1]
        self._know([_PADDING, _RARE, *common])
        papers = [[reading] for reading in self._read(reviews)]
        if file := self.settings.word_vectors:
            vectors = read_vectors(Path(file), list(self._rows), self.settings.seed)
        else:
            texts = [torch.cat([*own.sentences]).tolist() for [own] in papers]
            vectors = learn_vectors(texts, len(self._rows), self.settings.seed)
        self._vectors = torch.from_numpy(vectors)
        labels = reviews["score_class"].to_numpy(int)
        self._networks = {"score": self._trained(papers, labels, held, self.classes)}
        return self.only_for(held, self.chances(reviews.iloc[held]), len(reviews))

    def fit_decisions(self, reviews: pd.DataFrame) -> None:
        """After `fit`: a second network, from all of a paper's texts straight to its decision."""
        decided = reviews[reviews["label"].notna()]
        papers, _ = self._papers(decided)
        first = decided.drop_duplicates("paper_id")
        labels, held = first["label"].to_numpy(int), self.inner_folds(first)[0][1]
        self._networks["decision"] = self._trained(papers, labels, held, 2)

    def chances(self, reviews: pd.DataFrame) -> Floats:
        return _chances(self._networks["score"], [[reading] for reading in self._read(reviews)])

    def decide(self, reviews: pd.DataFrame) -> Floats:
        papers, of_review = self._papers(reviews)
        return _chances(self._networks["decision"], papers)[:, 1].take(of_review)

    def truncated(self, reviews: pd.DataFrame) -> list[int]:
        return [reading.cut for reading in self._read(reviews)]

    def save(self, folder: Path) -> None:
        (folder / "words.json").write_bytes(orjson.dumps(list(self._rows)))
        for task, network in self._networks.items():
            weights = {name: own.cpu().clone() for name, own in network.state_dict().items()}
            save_file(weights, folder / f"{task}.safetensors")

    def load(self, folder: Path) -> None:
        self._know(orjson.loads((folder / "words.json").read_bytes()))
        self._networks = {}
        for task, classes in (("score", self.classes), ("decision", 2)):
            if task == "score" or (folder / f"{task}.safetensors").exists():
                weights = load_file(folder / f"{task}.safetensors")
                network = NETWORKS[self.method](weights["words.weight"], classes)
                network.load_state_dict(weights)
                self._networks[task] = network.to(_DEVICE)

    def _know(self, words: Sequence[str]) -> None:
        self._rows = {word: at for at, word in enumerate(words)}
        self._readings: dict[str, Reading] = {}

    def _read(self, reviews: pd.DataFrame) -> list[Reading]:
        texts = self.texts(reviews)
        self._readings |= {t: self._reading(t) for t in set(texts) - set(self._readings)}
        return [self._readings[text] for text in texts]

    def _reading(self, text: str) -> Reading:
        """A sentence too long for one row goes on in the next."""
        room, rows, felt = self.settings.max_tokens or 1000, list[list[int]](), []
        for sentence in (own for line in text.split("\n") for own in sentences(line)):
            words = [self._rows.get(word, 1) for word in _WORD.findall(sentence.lower())]
            pieces = chunks(words[: max(room, 0)], _LONGEST_SENTENCE)
            rows, room = rows + pieces, room - len(words)
            if pieces and self.method == "deepsentipeer":
                felt += [list(self._vader.polarity_scores(sentence[:1000]).values())] * len(pieces)
        sentiment = torch.tensor(felt or [[0.0] * 4]) if self.method == "deepsentipeer" else None
        return Reading([torch.tensor(row) for row in rows or [[1]]], sentiment, max(-room, 0))

    @cached_property
    def _vader(self) -> Any:
        return SentimentIntensityAnalyzer()

    def _papers(self, reviews: pd.DataFrame) -> tuple[Papers, np.ndarray]:
        of_review, ids = reviews["paper_id"].factorize()
        papers: list[list[Reading]] = [[] for _ in ids]
        for paper, reading in zip(of_review, self._read(reviews), strict=True):
            papers[paper].append(reading)
        return papers, of_review

    def _trained(
        self, papers: Papers, labels: np.ndarray, held: np.ndarray, classes: int
    ) -> Network:
        """As it was after the epoch with the least loss on the `held` rows."""
        settings, known = self.settings, np.setdiff1d(np.arange(len(papers)), held)
        torch.manual_seed(settings.seed)
        rng, epochs = np.random.default_rng(settings.seed), math.ceil(settings.epochs or 12)
        network: Network = NETWORKS[self.method](self._vectors, classes).to(_DEVICE)
        optimizer = torch.optim.AdamW(
            network.parameters(), settings.learning_rate or 2e-3, fused=True
        )
        size = _BATCH // 4 if max(map(len, papers)) > 1 else _BATCH
        losses, best = list[float](), network.state_dict()
        with progress.bar("Training, in epochs at most", epochs) as advance:
            while len(losses) < epochs and len(losses) - np.argmin([np.inf, *losses]) < _PATIENCE:
                for rows in chunks(list(rng.permutation(known)), size):
                    logits = network.train()([papers[row] for row in rows])
                    wanted = torch.from_numpy(labels[rows]).to(_DEVICE)
                    optimizer.zero_grad()
                    torch.nn.functional.cross_entropy(logits, wanted).backward()
                    torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
                    optimizer.step()
                chances = _chances(network, [papers[row] for row in held])
                losses.append(-np.log(chances[np.arange(len(held)), labels[held]] + 1e-9).mean())
                if losses[-1] == min(losses):
                    best = copy.deepcopy(network.state_dict())
                advance(1)
        network.load_state_dict(best)
        return network


def _chances(network: Network, papers: Papers) -> Floats:
    with torch.inference_mode():
        each = [network.eval()(some).double().softmax(1) for some in chunks(papers, _BATCH)]
    return torch.cat(each).cpu().numpy()
