"""The settings of the review models. Each is also a flag of `peerscope study reviews`."""

from typing import Literal

from pydantic import Field

from peerscope.core.config import Config

ENDING = 400
"""This many characters are a review's ending, where many reviews give their verdict."""
EMBEDDING = "ending_embedding"
Padding = Literal["average", "half", "zero"]


class ReviewSettings(Config):
    """These settings are saved on a review model's card."""

    titles: bool = Field(False, description="Read a review's title as well as its body.")
    masked: bool = Field(
        False,
        description="In every venue, read each review's last version, with later additions and "
        "stated scores removed.",
    )
    padding: Padding = Field(
        "average",
        description="How a neural model's decision MLP pads a paper with fewer than six reviews: "
        "average, half or zero.",
    )
    encoder: str | None = Field(
        None, description="Another checkpoint for an encoder, by its Hugging Face name or folder."
    )
    word_vectors: str | None = Field(
        None,
        description="The path to GloVe or word2vec vectors. By default, vectors are trained on "
        "the train set.",
    )
    epochs: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="The epochs of a neural model."
    )
    learning_rate: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="The learning rate of a neural model."
    )
    max_tokens: int | None = Field(
        None, ge=16, description="The most tokens of a review that a neural model reads."
    )
    ranks: int = Field(0, ge=0, description="An encoder's training processes; 0 is one per GPU.")
    zero: Literal[0, 1, 2, 3] = Field(2, description="The ZeRO stage for training an encoder.")
    seed: int = Field(0, ge=0, lt=2**32, description="The random seed.")
