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

    titles: bool = Field(False, description="Read a review's title beside its body.")
    masked: bool = Field(
        False, description="Read last versions in every venue, without additions and stated scores."
    )
    padding: Padding = Field(
        "average",
        description="What fills a neural model's MLP input for a paper with under six reviews: "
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
    ranks: int = Field(0, ge=0, description="The processes of an encoder; 0 is one for each GPU.")
    zero: Literal[0, 1, 2, 3] = Field(2, description="The ZeRO stage of an encoder.")
    seed: int = Field(0, ge=0, lt=2**32, description="The seed of all that is random.")
