"""A model of any kind: a new one by its method, or a saved one from its folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from peerscope.core.errors import InputError
from peerscope.models import neural, reviews, rise
from peerscope.models.methods import RIDGE, STACK, WORDS
from peerscope.models.predictor import Card, Predictor

if TYPE_CHECKING:
    from peerscope.models.ngrams import Bags


def new_predictor(
    method: str, inputs: Sequence[str], seed: int, bags: "Bags | None" = None
) -> Predictor:
    from peerscope.models.stack import Stack
    from peerscope.models.white_box import WhiteBox

    if method in (RIDGE, STACK, WORDS):
        return Stack(method, inputs, seed, bags)
    return WhiteBox(method, inputs, seed)


def load_predictor(folder: str | Path) -> Predictor:
    kind = Card.read(Path(folder)).kind
    if kind == neural.KIND:
        from peerscope.models.neural.predictor import NeuralModel

        return NeuralModel.load(folder)
    if kind == reviews.KIND:
        from peerscope.models.reviews.model import ReviewModel

        return ReviewModel.load(folder)
    if kind == rise.KIND:
        from peerscope.models.rise.model import RiseModel

        return RiseModel.load(folder)
    from peerscope.models import stack, white_box

    kinds: dict[str, type[Predictor]] = {
        white_box.KIND: white_box.WhiteBox,
        stack.KIND: stack.Stack,
    }
    if kind not in kinds:
        raise InputError(
            f"The model in {folder} is of the unknown kind '{kind}'. Upgrade peerscope."
        )
    return kinds[kind].load(folder)
