"""Train the small word-vector networks of `networks` on review texts, in this process."""

import copy
import math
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
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from peerscope.core import progress
from peerscope.core.chunks import chunks
from peerscope.evaluation.metrics import Floats
from peerscope.features.review_mask import sentences
from peerscope.models.encodings import WORD_TOKENS
from peerscope.models.reviews.networks import NETWORKS, Papers, ReviewNetwork, TokenizedReview
from peerscope.models.reviews.scorer import ReviewScorer
from peerscope.models.reviews.vectors import read_vectors, train_vectors

_WORD = re.compile(WORD_TOKENS)
_PADDING, _RARE = "", "<rare>"
_MAX_WORDS, _MAX_SENTENCE_LENGTH, _BATCH, _PATIENCE = 20_000, 40, 32, 2
_DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_vader = cache(SentimentIntensityAnalyzer)


class SequenceScorer(ReviewScorer):
    """It holds a quarter of the papers out, for early stopping and for the decision model."""

    _networks: dict[str, ReviewNetwork]

    def fit(self, reviews: pd.DataFrame) -> Floats:
        _, validation_idx = self.inner_folds(reviews)[0]
        counts = Counter(w for text in self.texts(reviews) for w in _WORD.findall(text.lower()))
        common = [word for word, n in counts.most_common(_MAX_WORDS) if n > 1]
        self._set_vocabulary([_PADDING, _RARE, *common])
        papers = [[review] for review in self._tokenize(reviews)]
        if file := self.settings.word_vectors:
            vectors = read_vectors(Path(file), list(self._vocabulary), self.settings.seed)
        else:
            texts = [torch.cat([*review.sentences]).tolist() for [review] in papers]
            vectors = train_vectors(texts, len(self._vocabulary), self.settings.seed)
        self._vectors = torch.from_numpy(vectors)
        labels = reviews["score_class"].to_numpy(int)
        self._networks = {"score": self._train(papers, labels, validation_idx, self.classes)}
        probabilities = self.predict_proba(reviews.iloc[validation_idx])
        return self.pad_with_nan(validation_idx, probabilities, len(reviews))

    def fit_decisions(self, reviews: pd.DataFrame) -> None:
        """After `fit`, train a second network from all of a paper's texts to its decision."""
        decided = reviews[reviews["label"].notna()]
        papers, _ = self._group_by_paper(decided)
        first = decided.drop_duplicates("paper_id")
        labels, validation_idx = first["label"].to_numpy(int), self.inner_folds(first)[0][1]
        self._networks["decision"] = self._train(papers, labels, validation_idx, 2)

    def predict_proba(self, reviews: pd.DataFrame) -> Floats:
        return _predict(self._networks["score"], [[review] for review in self._tokenize(reviews)])

    def predict_decisions(self, reviews: pd.DataFrame) -> Floats:
        """Return, for each review, the probability that its paper is accepted."""
        papers, paper_idx = self._group_by_paper(reviews)
        return _predict(self._networks["decision"], papers)[:, 1].take(paper_idx)

    def count_truncated_tokens(self, reviews: pd.DataFrame) -> list[int]:
        return [review.n_truncated for review in self._tokenize(reviews)]

    def save(self, folder: Path) -> None:
        (folder / "words.json").write_bytes(orjson.dumps(list(self._vocabulary)))
        for task, network in self._networks.items():
            weights = {name: tensor.cpu().clone() for name, tensor in network.state_dict().items()}
            save_file(weights, folder / f"{task}.safetensors")

    def load(self, folder: Path) -> None:
        self._set_vocabulary(orjson.loads((folder / "words.json").read_bytes()))
        self._networks = {}
        for task, classes in (("score", self.classes), ("decision", 2)):
            if task == "score" or (folder / f"{task}.safetensors").exists():
                weights = load_file(folder / f"{task}.safetensors")
                network = NETWORKS[self.method](weights["words.weight"], classes)
                network.load_state_dict(weights)
                self._networks[task] = network.to(_DEVICE)

    def _set_vocabulary(self, words: Sequence[str]) -> None:
        self._vocabulary = {word: i for i, word in enumerate(words)}
        self._cache: dict[str, TokenizedReview] = {}

    def _tokenize(self, reviews: pd.DataFrame) -> list[TokenizedReview]:
        texts = self.texts(reviews)
        self._cache |= {text: self._tokenize_text(text) for text in set(texts) - set(self._cache)}
        return [self._cache[text] for text in texts]

    def _tokenize_text(self, text: str) -> TokenizedReview:
        """Return a row of word ids for each sentence. A long sentence takes several rows."""
        budget, rows, scores = self.settings.max_tokens or 1000, list[list[int]](), []
        for sentence in (part for line in text.split("\n") for part in sentences(line)):
            words = [self._vocabulary.get(word, 1) for word in _WORD.findall(sentence.lower())]
            pieces = chunks(words[: max(budget, 0)], _MAX_SENTENCE_LENGTH)
            rows, budget = rows + pieces, budget - len(words)
            if pieces and self.method == "deepsentipeer":
                scores += [list(_vader().polarity_scores(sentence[:1000]).values())] * len(pieces)
        sentiment = torch.tensor(scores or [[0.0] * 4]) if self.method == "deepsentipeer" else None
        return TokenizedReview(list(map(torch.tensor, rows or [[1]])), sentiment, max(-budget, 0))

    def _group_by_paper(self, reviews: pd.DataFrame) -> tuple[Papers, np.ndarray]:
        paper_idx, ids = reviews["paper_id"].factorize()
        papers: list[list[TokenizedReview]] = [[] for _ in ids]
        for i, review in zip(paper_idx, self._tokenize(reviews), strict=True):
            papers[i].append(review)
        return papers, paper_idx

    def _train(
        self, papers: Papers, labels: np.ndarray, validation_idx: np.ndarray, classes: int
    ) -> ReviewNetwork:
        """Return a new network, as it was after the epoch with the lowest validation loss."""
        settings, train_idx = self.settings, np.setdiff1d(np.arange(len(papers)), validation_idx)
        torch.manual_seed(settings.seed)
        rng, epochs = np.random.default_rng(settings.seed), math.ceil(settings.epochs or 12)
        network: ReviewNetwork = NETWORKS[self.method](self._vectors, classes).to(_DEVICE)
        learning_rate = settings.learning_rate or 2e-3
        optimizer = torch.optim.AdamW(network.parameters(), learning_rate, fused=True)
        batch_size = _BATCH // 4 if max(map(len, papers)) > 1 else _BATCH
        losses, best = list[float](), network.state_dict()
        with progress.bar("Training, in epochs at most", epochs) as advance:
            while len(losses) < epochs and len(losses) - np.argmin([np.inf, *losses]) < _PATIENCE:
                for rows in chunks(list(rng.permutation(train_idx)), batch_size):
                    logits = network.train()([papers[row] for row in rows])
                    targets = torch.from_numpy(labels[rows]).to(_DEVICE)
                    optimizer.zero_grad()
                    torch.nn.functional.cross_entropy(logits, targets).backward()
                    torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
                    optimizer.step()
                probabilities = _predict(network, [papers[row] for row in validation_idx])
                likelihoods = probabilities[np.arange(len(validation_idx)), labels[validation_idx]]
                losses.append(-np.log(likelihoods + 1e-9).mean())
                if losses[-1] == min(losses):
                    best = copy.deepcopy(network.state_dict())
                advance(1)
        network.load_state_dict(best)
        return network


def _predict(network: ReviewNetwork, papers: Papers) -> Floats:
    with torch.inference_mode():
        outputs = [network.eval()(batch).double().softmax(1) for batch in chunks(papers, _BATCH)]
    return torch.cat(outputs).cpu().numpy()
