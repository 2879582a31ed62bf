"""The list of all models. Reading it imports no machine-learning library."""

from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from peerscope.core.errors import InputError
from peerscope.core.names import StudyName
from peerscope.models.predictor import Card, Predictor

RIDGE, WORDS, STACK, BEST = "ridge", "words", "stack", "best"
TEXTS = ("abstract", "body")
WHITE_BOX, BLEND = "white_box", "blend"
_PREDICTORS = {
    WHITE_BOX: "peerscope.models.white_box:WhiteBox",
    "stack": "peerscope.models.stack:Stack",
    BLEND: "peerscope.models.blend:Blend",
    "neural": "peerscope.models.neural.predictor:NeuralModel",
    "reviews": "peerscope.models.reviews.model:ReviewModel",
    "rise": "peerscope.models.rise.model:RiseModel",
}
_NEURAL_OPTIONS = ("epochs", "learning_rate", "max_tokens")


@dataclass(frozen=True)
class ModelSpec:
    """A `ModelSpec` describes one model to the configs, the commands, the cache and the report."""

    study: StudyName
    name: str
    """This is the value of `--model`, and the `method` on a saved model's card."""
    label: str
    """This is the model's name in the report."""
    kind: str
    """This is the `kind` on a saved model's card, which picks its `Predictor` class."""
    estimator: str | None = None
    """The predictor wraps this scikit-learn class, as `module:Class`, or this checkpoint."""
    params: dict[str, Any] = field(default_factory=dict)
    """The scikit-learn class always gets these parameters."""
    grid: tuple[dict[str, Any], ...] = ({},)
    """Cross-validation chooses one of these sets of further parameters."""
    inputs: tuple[str, ...] = ("features",)
    """An acceptance model can read these values of `--input`."""
    options: tuple[str, ...] = ()
    """A review model takes these options, in addition to those common to all."""
    uses_embeddings: bool = False
    is_cheap: bool = True
    """A cheap model needs no torch, and the audit can afford to fit it again."""
    version: int = 1
    """Increment the version when the same train set would give another model, so studies rerun."""

    @property
    def predictor(self) -> Any:
        """Import and return the model's `Predictor` class."""
        return resolve_name(_PREDICTORS[self.kind])


def _neural(name: str, label: str, *options: str, checkpoint: str | None = None) -> ModelSpec:
    options += (
        *_NEURAL_OPTIONS,
        *(("encoder", "ranks", "zero") if checkpoint else ("word_vectors",)),
    )
    return ModelSpec(
        "reviews", name, label, "reviews", checkpoint, options=options, is_cheap=False, version=2
    )


MODELS = (
    ModelSpec("acceptance", RIDGE, "ridge regression", "stack", inputs=("features", *TEXTS)),
    ModelSpec(
        *("acceptance", "logistic_regression", "logistic regression", WHITE_BOX),
        estimator="sklearn.linear_model:LogisticRegression",
        params={"max_iter": 1000},
        grid=({"C": 0.01}, {"C": 0.1}, {"C": 1.0}),
    ),
    ModelSpec(
        "acceptance", "svm", "SVM", WHITE_BOX, "sklearn.svm:SVC", grid=({"C": 0.3}, {"C": 1.0})
    ),
    ModelSpec(
        *("acceptance", "random_forest", "random forest", WHITE_BOX),
        estimator="sklearn.ensemble:RandomForestClassifier",
        grid=({"n_estimators": 200, "min_samples_leaf": 5},),
    ),
    ModelSpec(
        *("acceptance", "gradient_boosting", "gradient boosting", WHITE_BOX),
        estimator="sklearn.ensemble:HistGradientBoostingClassifier",
        params={"early_stopping": False},
        grid=({"max_iter": 100, "learning_rate": 0.04, "max_depth": 3},),
    ),
    ModelSpec("acceptance", WORDS, "logistic regression on words", "stack", inputs=TEXTS),
    ModelSpec(
        "acceptance", STACK, "a stack", "stack", inputs=("features", *TEXTS), uses_embeddings=True
    ),
    ModelSpec("acceptance", BLEND, "a stack with a neural model", BLEND, inputs=(), is_cheap=False),
    ModelSpec("acceptance", "neural", "a neural model", "neural", inputs=(), is_cheap=False),
    ModelSpec("reviews", WORDS, "an ordinal model of words", "reviews", version=2),
    ModelSpec(
        "reviews", BEST, "a stack of ordinal models", "reviews", uses_embeddings=True, version=2
    ),
    _neural("bert", "BERT", "padding", checkpoint="google-bert/bert-base-uncased"),
    _neural("roberta", "RoBERTa", "padding", checkpoint="FacebookAI/roberta-base"),
    _neural("xlnet", "XLNet", "padding", checkpoint="xlnet/xlnet-base-cased"),
    _neural("minilm", "MiniLM", "padding", checkpoint="sentence-transformers/all-MiniLM-L6-v2"),
    _neural("c_lstm", "C-LSTM", "padding"),
    _neural("cnn_gru", "CNN-GRU", "padding"),
    _neural("deepsentipeer", "DeepSentiPeer"),
    _neural("habnet", "HabNet"),
    ModelSpec(
        "rebuttals",
        "logistic_with_words",
        "a logistic regression, corrected by the texts' words",
        "rise",
        version=2,
    ),
)


def model_specs(study: str) -> dict[str, ModelSpec]:
    """Return a study's models by name."""
    return {spec.name: spec for spec in MODELS if spec.study == study}


def model_label(name: str, study: str = "acceptance") -> str:
    """Return what the report calls a model. A recipe's or a user's model keeps its name."""
    spec = model_specs(study).get(name)
    return spec.label if spec else name


def saved_model_spec(card: Card, folder: str | Path) -> ModelSpec:
    """Return a spec of the same kind as a saved model, which gives its study and its class."""
    if spec := next((spec for spec in MODELS if spec.kind == card.kind), None):
        return spec
    raise InputError(
        f"The model in {folder} is of the unknown kind '{card.kind}'. Upgrade peerscope."
    )


def load_predictor(folder: str | Path) -> Predictor:
    """Load a saved model of any kind.

    Args:
        folder: The folder that `Predictor.save` wrote, such as the `model` of a study's `--json`.

    Example:
        >>> model = load_predictor("my-model")
        >>> row = paper_inputs(read_document("paper.pdf"))
        >>> probabilities = model.predict(pd.DataFrame([row]))
    """
    model: Predictor = saved_model_spec(Card.read(Path(folder)), folder).predictor.load(folder)
    return model


def embedding_column(text_column: str) -> str:
    """Return the name of the column that holds the embeddings of a column of texts."""
    return f"{text_column}_embedding"
