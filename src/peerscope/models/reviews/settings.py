"""The methods for reviews, and what can be set of them."""

from typing import Literal

from pydantic import Field

from peerscope.core.config import Config

WORDS, BEST = "words", "best"
ENCODERS = {
    "bert": "google-bert/bert-base-uncased",
    "roberta": "FacebookAI/roberta-base",
    "xlnet": "xlnet/xlnet-base-cased",
}
NETWORKS = ("c_lstm", "cnn_gru", "deepsentipeer", "habnet")
METHODS = (WORDS, BEST, *ENCODERS, *NETWORKS)
LABELS = {
    WORDS: "an ordinal model of words",
    BEST: "a stack of ordinal models",
    "bert": "BERT",
    "roberta": "RoBERTa",
    "xlnet": "XLNet",
    "c_lstm": "C-LSTM",
    "cnn_gru": "CNN-GRU",
    "deepsentipeer": "DeepSentiPeer",
    "habnet": "HabNet",
}
ENDING = 400
"""Characters. Many reviews end with their verdict."""
EMBEDDING = "ending_embedding"
Padding = Literal["average", "half", "zero"]


class ReviewSettings(Config):
    titles: bool = False
    """Read a review's title beside its body."""
    masked: bool = False
    """Read every review's last version, without additions and stated scores."""
    padding: Padding = "average"
    """What fills the MLP's input for a paper with fewer than six reviews."""
    encoder: str | None = None
    """For bert, roberta and xlnet: any other encoder's name on Hugging Face, or its folder."""
    word_vectors: str | None = None
    """A file of GloVe or word2vec. Without it, they are learnt on the training side."""
    epochs: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    learning_rate: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    max_tokens: int | None = Field(default=None, ge=16)
    ranks: int = Field(default=0, ge=0)
    zero: Literal[0, 1, 2, 3] = 2
    seed: int = Field(default=0, ge=0, lt=2**32)
