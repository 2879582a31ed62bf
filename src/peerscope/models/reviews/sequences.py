"""Train the small word-vector networks of `networks` on review texts, in this process."""

import copy
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import orjson
import pandas as pd
import torch
from safetensors.torch import load_file, save_file
from scipy.special import expit, softmax
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from peerscope.core.chunks import chunks
from peerscope.evaluation.cross_validation import Indices
from peerscope.evaluation.metrics import Floats
from peerscope.features.review_mask import sentences
from peerscope.models.ngrams import WORD_TOKENS
from peerscope.models.reviews.loop import DEVICE, run_network, train_network
from peerscope.models.reviews.networks import NETWORKS, Papers, ReviewNetwork, TokenizedReview
from peerscope.models.reviews.neural import NeuralScorer
from peerscope.models.reviews.scorer import TrainingHistory
from peerscope.models.reviews.vectors import read_vectors, train_vectors

_WORD = re.compile(WORD_TOKENS)
_PADDING, _RARE = "", "<rare>"
_MAX_WORDS, _MAX_SENTENCE_LENGTH = 20_000, 40
_vader = cache(SentimentIntensityAnalyzer)


class SequenceScorer(NeuralScorer):
    """It holds the vocabulary, the network of the score, and any network of the decision."""

    _networks: dict[str, ReviewNetwork]

    @property
    def max_tokens(self) -> int:
        return self.settings.max_tokens or (1000 if self._predicts_classes else 256)

    def fit_decisions(self, reviews: pd.DataFrame) -> None:
        """Train a copy of the score's network to predict the decision from a paper's texts."""
        is_validation = np.isin(np.arange(len(reviews)), self.validation_rows(reviews))
        decided = reviews.assign(is_validation=is_validation).dropna(subset="label")
        first = decided.drop_duplicates("paper_id")
        network = self._networks["decision"] = copy.deepcopy(self._networks["score"])
        network.to(DEVICE)  # This puts a GRU's copied weights in one block again, as cuDNN needs.
        self.histories["decision"] = train_network(
            network,
            self._group_by_paper(decided)[0],
            first["label"].to_numpy(float),
            np.flatnonzero(first["is_validation"]),
            self.settings,
            is_binary=True,
        )

    def predict_decisions(self, reviews: pd.DataFrame) -> Floats:
        """Return, for each review, the probability that its paper is accepted."""
        papers, paper_idx = self._group_by_paper(reviews)
        logits = run_network(self._networks["decision"], papers)
        log_odds = logits[:, 1] - logits[:, 0] if self._predicts_classes else logits[:, 0]
        return np.asarray(expit(log_odds)[paper_idx])

    def count_truncated_tokens(self, reviews: pd.DataFrame) -> list[int]:
        return [review.n_truncated for review in self._tokenize(reviews)]

    def save(self, folder: Path) -> None:
        super().save(folder)
        (folder / "words.json").write_bytes(orjson.dumps(list(self._vocabulary)))
        for task, network in self._networks.items():
            weights = {name: tensor.cpu().clone() for name, tensor in network.state_dict().items()}
            save_file(weights, folder / f"{task}.safetensors")

    def load(self, folder: Path) -> None:
        super().load(folder)
        self._set_vocabulary(orjson.loads((folder / "words.json").read_bytes()))
        self._networks = {}
        for task in ("score", "decision"):
            if task == "score" or (folder / f"{task}.safetensors").exists():
                weights = load_file(folder / f"{task}.safetensors")
                outputs = len(weights["decide.1.bias"])
                network = NETWORKS[self.method](weights["words.weight"], outputs)
                network.load_state_dict(weights)
                self._networks[task] = network.to(DEVICE)

    def _fit_network(
        self, reviews: pd.DataFrame, targets: Floats, validation_idx: Indices
    ) -> TrainingHistory:
        seed, texts = self.settings.seed, [_WORD.findall(t.lower()) for t in self.texts(reviews)]
        counts = Counter(word for words in texts for word in words)
        common = [word for word, n in counts.most_common(_MAX_WORDS) if n > 1]
        self._set_vocabulary([_PADDING, _RARE, *common])
        if file := self.settings.word_vectors:
            vectors = read_vectors(Path(file), list(self._vocabulary), seed)
        else:
            vectors = train_vectors(list(map(self._word_ids, texts)), len(self._vocabulary), seed)
        torch.manual_seed(seed)
        network = NETWORKS[self.method](torch.from_numpy(vectors), 1).to(DEVICE)
        self._networks = {"score": network}
        return train_network(
            network, [[r] for r in self._tokenize(reviews)], targets, validation_idx, self.settings
        )

    def _run_network(self, reviews: pd.DataFrame) -> Floats:
        outputs = run_network(self._networks["score"], [[r] for r in self._tokenize(reviews)])
        return np.asarray(softmax(outputs, axis=1)) if self._predicts_classes else outputs[:, 0]

    def _word_ids(self, words: Sequence[str]) -> list[int]:
        return [self._vocabulary.get(word, 1) for word in words]

    def _set_vocabulary(self, words: Sequence[str]) -> None:
        self._vocabulary = {word: i for i, word in enumerate(words)}
        self._cache: dict[str, TokenizedReview] = {}

    def _tokenize(self, reviews: pd.DataFrame) -> list[TokenizedReview]:
        texts = self.texts(reviews)
        self._cache |= {text: self._tokenize_text(text) for text in set(texts) - set(self._cache)}
        return [self._cache[text] for text in texts]

    def _tokenize_text(self, text: str) -> TokenizedReview:
        """Return the first `max_tokens` words' ids. A long sentence counts as several."""
        ids, lengths, scores = list[int](), list[int](), []
        for sentence in (part for line in text.split("\n") for part in sentences(line)):
            if len(ids) == self.max_tokens:
                break
            words = _WORD.findall(sentence.lower())[: self.max_tokens - len(ids)]
            pieces = list(map(len, chunks(words, _MAX_SENTENCE_LENGTH)))
            ids += self._word_ids(words)
            lengths += pieces
            if pieces and self.method == "deepsentipeer":
                scores += [list(_vader().polarity_scores(sentence[:1000]).values())] * len(pieces)
        sentiment = torch.tensor(scores or [[0.0] * 4]) if self.method == "deepsentipeer" else None
        n_truncated = len(_WORD.findall(text.lower())) - len(ids)
        return TokenizedReview(torch.tensor(ids or [1]), lengths or [1], sentiment, n_truncated)

    def _group_by_paper(self, reviews: pd.DataFrame) -> tuple[Papers, np.ndarray]:
        paper_idx, ids = reviews["paper_id"].factorize()
        papers: list[list[TokenizedReview]] = [[] for _ in ids]
        for i, review in zip(paper_idx, self._tokenize(reviews), strict=True):
            papers[i].append(review)
        return papers, paper_idx
