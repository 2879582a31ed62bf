"""Let MLflow load and serve a saved `Predictor` without pickle. Saved models name this module."""

import pandas as pd

from peerscope.evaluation.metrics import Floats
from peerscope.models.specs import load_predictor


class ServedPredictor:
    """A `ServedPredictor` gives a saved model the interface of an MLflow pyfunc."""

    def __init__(self, folder: str) -> None:
        self._predictor = load_predictor(folder)

    def predict(self, model_input: pd.DataFrame, params: object = None) -> Floats:
        return self._predictor.predict(model_input)


def _load_pyfunc(folder: str) -> ServedPredictor:
    return ServedPredictor(folder)
