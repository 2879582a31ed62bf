"""Log a saved model as a pyfunc that MLflow can load and serve, with a signature and example."""

from importlib import metadata
from pathlib import Path

import mlflow
import pandas as pd
from mlflow.entities import LoggedModelOutput
from mlflow.models import ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

from peerscope.corpus.review_fields import REVIEW_PARTS
from peerscope.documents.input_names import EXCERPTS, PICTURES
from peerscope.features.embeddings import DIMENSIONS
from peerscope.models import reviews, rise, specs
from peerscope.models.predictor import Card
from peerscope.tracking.runs import Tracker

# peerscope itself is left out: it is installed from its repository, not by name.
_REQUIREMENTS = ("numpy", "pandas", "scikit-learn")
_LINEAR_REQUIREMENTS = ("skops",)
_NEURAL_REQUIREMENTS = ("peft", "pillow", "torch", "transformers")
_TEXTS = (*specs.TEXTS, *EXCERPTS, *rise.TEXTS, "text", "title", "paper_id")


def log_model(tracker: Tracker, run_id: str, folder: Path) -> str:
    """Store the model once, where `runs:/RUN/model` also finds it. Return its id."""
    is_neural = any(folder.rglob("*.safetensors"))
    requirements = _REQUIREMENTS + (_NEURAL_REQUIREMENTS if is_neural else _LINEAR_REQUIREMENTS)
    card, client = Card.read(folder), tracker.client
    with tracker.service_errors(), tracker.temporary_folder() as temporary:
        mlflow.pyfunc.save_model(
            str(temporary / "model"),
            loader_module="peerscope.tracking.pyfunc",
            data_path=str(folder),
            signature=_signature(card),
            input_example=pd.DataFrame([{name: _example(name) for name in card.inputs}]),
            pip_requirements=[f"{name}=={metadata.version(name)}" for name in sorted(requirements)],
        )
        logged = client.create_logged_model(tracker.experiment_id, "model", source_run_id=run_id)
        client.log_model_artifacts(logged.model_id, str(temporary / "model"))
        client.finalize_logged_model(logged.model_id, "READY")
        client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, 0)])
    return str(logged.model_id)


def _signature(card: Card) -> ModelSignature:
    """Name every column that the model reads, since MLflow drops the others.

    A number's type is `any`, because MLflow refuses integers where it expects doubles. So is an
    optional text's, which may be all nulls.
    """
    optional = REVIEW_PARTS if card.kind == reviews.KIND else ()
    columns = [
        ColSpec("string" if name in _TEXTS else AnyType(), name, required=name not in optional)
        for name in (*card.inputs, *optional)
    ]
    output = ColSpec("double", "mean_rating" if card.predicts_rating else "probability")
    return ModelSignature(Schema([*columns]), Schema([output]))


def _example(column: str) -> object:
    """Return a made-up value. A real row would copy a paper, perhaps a private one, into MLflow."""
    if column.endswith("embedding"):
        return [0.0] * DIMENSIONS
    if column in PICTURES:
        return []
    return f"An example of the {column.replace('_', ' ')}." if column in _TEXTS else 1.0
