"""A saved model of any kind, from its folder."""

from pathlib import Path

from peerscope.core.errors import InputError
from peerscope.models.predictor import Card, Predictor


def load_predictor(folder: str | Path) -> Predictor:
    from peerscope.models import white_box

    kind = Card.read(Path(folder)).kind
    if kind != white_box.KIND:
        raise InputError(
            f"The model in {folder} is of the unknown kind '{kind}'. Upgrade peerscope."
        )
    return white_box.WhiteBox.load(folder)
