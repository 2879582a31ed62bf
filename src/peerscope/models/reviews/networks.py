"""These four networks predict a number for a paper from the word vectors of their reviews.

To predict a review's score, pass it as a one-review paper. Layer names are keys in saved weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

_SENTIMENT_SCORES = 4
_MIN_WORDS = 16
_LENGTH_BUCKETS = 4


@dataclass(frozen=True)
class TokenizedReview:
    """It holds the word ids, and each sentence's sentiment scores if the network reads them."""

    words: Tensor
    sentence_lengths: Sequence[int]
    sentiment: Tensor | None
    n_truncated: int


Papers = Sequence[Sequence[TokenizedReview]]


class ReviewNetwork(nn.Module):
    """A subclass encodes each paper as one vector, which a linear layer then reads."""

    gains_from_bf16 = True

    def __init__(self, vectors: Tensor, width: int, outputs: int) -> None:
        super().__init__()
        self.words = nn.Embedding.from_pretrained(vectors.clone(), freeze=False, padding_idx=0)
        self.decide = nn.Sequential(nn.Dropout(0.3), nn.Linear(width, outputs))

    def forward(self, papers: Papers) -> Tensor:
        return cast(Tensor, self.decide(self.encode(papers)))

    def encode(self, papers: Papers) -> Tensor:
        raise NotImplementedError

    def embed_whole_reviews(self, papers: Papers) -> tuple[Tensor, Tensor]:
        """Return the padded word vectors, and each review's length."""
        ids, lengths = _pad([review.words for [review] in papers], _MIN_WORDS)
        return self.words(ids.to(self.words.weight.device)), lengths


class CLstm(ReviewNetwork):
    """C-LSTM runs an LSTM over a convolution of four words (Zhou et al., 2015)."""

    def __init__(self, vectors: Tensor, outputs: int) -> None:
        super().__init__(vectors, 200, outputs)
        self.windows = nn.Conv1d(vectors.shape[1], 100, 4)
        self.lstm = nn.LSTM(100, 200, batch_first=True)

    def encode(self, papers: Papers) -> Tensor:
        words, lengths = self.embed_whole_reviews(papers)
        return _max_pool(self.lstm(self.windows(words.mT).relu().mT)[0], lengths - 3)


class CnnGru(ReviewNetwork):
    """CNN-GRU max-pools two parallel convolutions (size 3), then runs a GRU (Wang et al., 2016)."""

    def __init__(self, vectors: Tensor, outputs: int) -> None:
        super().__init__(vectors, 150, outputs)
        self.windows = nn.Conv1d(vectors.shape[1], 2 * 100, 5)
        self.gru = nn.GRU(200, 150, batch_first=True)

    def encode(self, papers: Papers) -> Tensor:
        words, lengths = self.embed_whole_reviews(papers)
        pooled = nn.functional.max_pool1d(self.windows(words.mT).relu(), 3)
        return _max_pool(self.gru(pooled.mT)[0], (lengths - 4) // 3)


class DeepSentiPeer(ReviewNetwork):
    """It fuses convolutions over sentence vectors and VADER sentiments (Ghosal et al., 2019)."""

    def __init__(self, vectors: Tensor, outputs: int) -> None:
        super().__init__(vectors, 100, outputs)
        self.content = nn.Conv1d(vectors.shape[1], 256, 5, padding=2)
        self.sentiment = nn.Conv1d(_SENTIMENT_SCORES, 64, 5, padding=2)
        self.fuse = nn.Linear(256 + 64 + _SENTIMENT_SCORES, 100)

    def encode(self, papers: Papers) -> Tensor:
        ids, lengths = _join_sentences([review for paper in papers for review in paper])
        ids, starts = ids.to(self.words.weight.device), lengths.cumsum(0) - lengths
        means = nn.functional.embedding_bag(ids, self.words.weight, starts.to(ids))
        sizes = [sum(len(review.sentence_lengths) for review in paper) for paper in papers]
        content, counts = _pad(means.split(sizes))
        scores = [torch.cat([cast(Tensor, r.sentiment) for r in paper]) for paper in papers]
        sentiment = _pad(scores)[0].to(content)
        parts = [
            _max_pool(self.content(content.mT).relu().mT, counts),
            _max_pool(self.sentiment(sentiment.mT).relu().mT, counts),
            sentiment.sum(1) / counts.to(content)[:, None],
        ]
        return cast(Tensor, self.fuse(torch.cat(parts, 1)).relu())


class HabNet(ReviewNetwork):
    """It has bidirectional self-attention over words, sentences and reviews (Deng et al., 2020)."""

    gains_from_bf16 = False  # Its many small tensors, in changing shapes, are slower in bf16.

    def __init__(self, vectors: Tensor, outputs: int) -> None:
        width = 128
        super().__init__(vectors, width, outputs)
        self.sentence = _BidirectionalAttention(vectors.shape[1], width)
        self.review = _BidirectionalAttention(width, width)
        self.gru = nn.GRU(width, width // 2, batch_first=True, bidirectional=True)
        self.paper = _BidirectionalAttention(width, width)

    def encode(self, papers: Papers) -> Tensor:
        reviews = [review for paper in papers for review in paper]
        sentences = self._encode_sentences(*_join_sentences(reviews))
        encoded = self.review(*_pad(sentences.split([len(r.sentence_lengths) for r in reviews])))
        padded, sizes = _pad(encoded.split(list(map(len, papers))))
        packed = pack_padded_sequence(padded, sizes, batch_first=True, enforce_sorted=False)
        states, _ = pad_packed_sequence(self.gru(packed)[0], batch_first=True)
        return cast(Tensor, self.paper(padded + states, sizes))

    def _encode_sentences(self, ids: Tensor, lengths: Tensor) -> Tensor:
        """Encode sentences of similar length together, which halves the work on padding."""
        order, starts = lengths.argsort(), lengths.cumsum(0) - lengths
        buckets = order.chunk(_LENGTH_BUCKETS)
        positions = [starts[rows, None] + torch.arange(int(lengths[rows[-1]])) for rows in buckets]
        padded = torch.cat([at.flatten() for at in positions]).clamp(max=len(ids) - 1)
        words = self.words(ids[padded].to(self.words.weight.device))
        encoded = [
            self.sentence(vectors.unflatten(0, at.shape), lengths[rows])
            for rows, at, vectors in zip(
                buckets, positions, words.split([at.numel() for at in positions]), strict=True
            )
        ]
        return torch.cat(encoded)[order.argsort()]


class _BidirectionalAttention(nn.Module):
    """One head attends backward and one forward. The result is gated, then pooled by feature."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.read, self.ask = nn.Linear(inputs, width), nn.Linear(width, width)
        self.gate, self.weigh = nn.Linear(2 * width, width), nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, items: Tensor, lengths: Tensor) -> Tensor:
        hidden, mask = nn.functional.elu(self.read(items)), _mask(lengths, items)
        causal = mask.new_ones(mask.shape[1], mask.shape[1]).tril()
        allowed = torch.stack([causal, causal.T]) & (mask[:, None, None] | causal & causal.T)
        queries, keys = (
            x.unflatten(2, (2, -1)).transpose(1, 2) for x in (self.ask(hidden), hidden)
        )
        context = nn.functional.scaled_dot_product_attention(queries, keys, keys, allowed)
        context = context.transpose(1, 2).flatten(2)
        mixed = torch.lerp(hidden, context, self.gate(torch.cat([hidden, context], 2)).sigmoid())
        weights = self.weigh(mixed).masked_fill(~mask[..., None], -torch.inf).softmax(1)
        return cast(Tensor, self.norm((weights * mixed).sum(1)))


NETWORKS: dict[str, Any] = {
    "c_lstm": CLstm,
    "cnn_gru": CnnGru,
    "deepsentipeer": DeepSentiPeer,
    "habnet": HabNet,
}


def _join_sentences(reviews: Sequence[TokenizedReview]) -> tuple[Tensor, Tensor]:
    """Return all the reviews' word ids in one row, and each sentence's length."""
    lengths = [length for review in reviews for length in review.sentence_lengths]
    return torch.cat([review.words for review in reviews]), torch.tensor(lengths)


def _pad(rows: Sequence[Tensor], min_length: int = 1) -> tuple[Tensor, Tensor]:
    """Return the padded rows and their lengths, which are at least `min_length` in any batch."""
    filler = rows[0].new_zeros(min_length, *rows[0].shape[1:])
    lengths = torch.tensor([max(len(row), min_length) for row in rows])
    return pad_sequence([*rows, filler], batch_first=True)[:-1], lengths


def _mask(lengths: Tensor, padded: Tensor) -> Tensor:
    return (torch.arange(padded.shape[1]) < lengths[:, None]).to(padded.device)


def _max_pool(states: Tensor, lengths: Tensor) -> Tensor:
    """Max-pool over all steps. The last state alone forgets most of a review, and learns little."""
    return states.masked_fill(~_mask(lengths, states)[..., None], -torch.inf).amax(1)
