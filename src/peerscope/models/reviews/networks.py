"""Four networks on word vectors. Each turns a batch of papers into one vector a paper.

For the score, a "paper" is a single review.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

SENTIMENTS = 4
_LEAST_WORDS = 16


@dataclass(frozen=True)
class Reading:
    """A review as each sentence's words, and each sentence's sentiment where that is read."""

    sentences: Sequence[Tensor]
    sentiment: Tensor | None
    cut: int


Papers = Sequence[Sequence[Reading]]


class Network(nn.Module):
    def __init__(self, vectors: Tensor, width: int, classes: int) -> None:
        super().__init__()
        self.words = nn.Embedding.from_pretrained(vectors.clone(), freeze=False, padding_idx=0)
        self.decide = nn.Sequential(nn.Dropout(0.3), nn.Linear(width, classes))

    def forward(self, papers: Papers) -> Tensor:
        return cast(Tensor, self.decide(self.encode(papers)))

    def encode(self, papers: Papers) -> Tensor:
        raise NotImplementedError

    def embedded(self, rows: Sequence[Tensor], least: int = 1) -> tuple[Tensor, Tensor]:
        """Padded vectors of the words, and each row's length."""
        tokens, lengths = _padded(rows, least)
        return self.words(tokens.to(self.words.weight.device)), lengths


class CLstm(Network):
    """Windows of four words, read in order by an LSTM (Zhou et al., 2015)."""

    def __init__(self, vectors: Tensor, classes: int) -> None:
        super().__init__(vectors, 200, classes)
        self.windows = nn.Conv1d(vectors.shape[1], 100, 4)
        self.lstm = nn.LSTM(100, 200, batch_first=True)

    def encode(self, papers: Papers) -> Tensor:
        words, lengths = self.embedded(
            [torch.cat([*own.sentences]) for [own] in papers], _LEAST_WORDS
        )
        return _largest(self.lstm(self.windows(words.mT).relu().mT)[0], lengths - 3)


class CnnGru(Network):
    """Two convolutions side by side, each pooled by three, then a GRU (Wang et al., 2016)."""

    def __init__(self, vectors: Tensor, classes: int) -> None:
        super().__init__(vectors, 150, classes)
        self.windows = nn.Conv1d(vectors.shape[1], 2 * 100, 5)
        self.gru = nn.GRU(200, 150, batch_first=True)

    def encode(self, papers: Papers) -> Tensor:
        words, lengths = self.embedded(
            [torch.cat([*own.sentences]) for [own] in papers], _LEAST_WORDS
        )
        pooled = nn.functional.max_pool1d(self.windows(words.mT).relu(), 3)
        return _largest(self.gru(pooled.mT)[0], (lengths - 4) // 3)


class DeepSentiPeer(Network):
    """Convolutions over sentences' vectors and VADER sentiments, fused (Ghosal et al., 2019)."""

    def __init__(self, vectors: Tensor, classes: int) -> None:
        super().__init__(vectors, 100, classes)
        self.content = nn.Conv1d(vectors.shape[1], 256, 5, padding=2)
        self.sentiment = nn.Conv1d(SENTIMENTS, 64, 5, padding=2)
        self.fuse = nn.Linear(256 + 64 + SENTIMENTS, 100)

    def encode(self, papers: Papers) -> Tensor:
        sentences = [[s for own in paper for s in own.sentences] for paper in papers]
        words, lengths = self.embedded([s for own in sentences for s in own])
        means = (words * _mask(lengths, words)[..., None]).sum(1) / lengths.to(words)[:, None]
        content, counts = _padded(means.split(list(map(len, sentences))))
        felt = [torch.cat([cast(Tensor, own.sentiment) for own in paper]) for paper in papers]
        sentiment = _padded(felt)[0].to(content)
        parts = [
            _largest(self.content(content.mT).relu().mT, counts),
            _largest(self.sentiment(sentiment.mT).relu().mT, counts),
            sentiment.sum(1) / counts.to(content)[:, None],
        ]
        return cast(Tensor, self.fuse(torch.cat(parts, 1)).relu())


class HabNet(Network):
    """Self-attention in both directions over words, sentences and reviews (Deng et al., 2020)."""

    def __init__(self, vectors: Tensor, classes: int) -> None:
        width = 128
        super().__init__(vectors, width, classes)
        self.sentence = _BothWays(vectors.shape[1], width)
        self.review = _BothWays(width, width)
        self.gru = nn.GRU(width, width // 2, batch_first=True, bidirectional=True)
        self.paper = _BothWays(width, width)

    def encode(self, papers: Papers) -> Tensor:
        reviews = [own for paper in papers for own in paper]
        sentences = self.sentence(*self.embedded([s for own in reviews for s in own.sentences]))
        read = self.review(*_padded(sentences.split([len(own.sentences) for own in reviews])))
        panels, sizes = _padded(read.split(list(map(len, papers))))
        packed = pack_padded_sequence(panels, sizes, batch_first=True, enforce_sorted=False)
        return cast(
            Tensor, self.paper(panels + pad_packed_sequence(self.gru(packed)[0], True)[0], sizes)
        )


class _BothWays(nn.Module):
    """Attention to what comes before and to what comes after, gated in, then pooled by feature."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.read, self.ask = nn.Linear(inputs, width), nn.Linear(width, width)
        self.gate, self.weigh = nn.Linear(2 * width, width), nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, items: Tensor, lengths: Tensor) -> Tensor:
        own, real = nn.functional.elu(self.read(items)), _mask(lengths, items)
        before = torch.ones(
            real.shape[1], real.shape[1], dtype=torch.bool, device=real.device
        ).tril()
        allowed = torch.stack([before, before.T]) & (real[:, None, None] | before & before.T)
        queries, keys = (
            part.unflatten(2, (2, -1)).transpose(1, 2) for part in (self.ask(own), own)
        )
        seen = nn.functional.scaled_dot_product_attention(queries, keys, keys, allowed)
        seen = seen.transpose(1, 2).flatten(2)
        mixed = torch.lerp(own, seen, self.gate(torch.cat([own, seen], 2)).sigmoid())
        shares = self.weigh(mixed).masked_fill(~real[..., None], -torch.inf).softmax(1)
        return cast(Tensor, self.norm((shares * mixed).sum(1)))


NETWORKS: dict[str, Any] = {
    "c_lstm": CLstm,
    "cnn_gru": CnnGru,
    "deepsentipeer": DeepSentiPeer,
    "habnet": HabNet,
}


def _padded(rows: Sequence[Tensor], least: int = 1) -> tuple[Tensor, Tensor]:
    """A row shorter than `least` counts its padding up to that, whatever its batch."""
    filler = rows[0].new_zeros(least, *rows[0].shape[1:])
    lengths = torch.tensor([max(len(row), least) for row in rows])
    return pad_sequence([*rows, filler], batch_first=True)[:-1], lengths


def _mask(lengths: Tensor, padded: Tensor) -> Tensor:
    return (torch.arange(padded.shape[1]) < lengths[:, None]).to(padded.device)


def _largest(states: Tensor, lengths: Tensor) -> Tensor:
    """Over all steps. The last state alone has forgotten most of a review, and learns little."""
    return states.masked_fill(~_mask(lengths, states)[..., None], -torch.inf).amax(1)
