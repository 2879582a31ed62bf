"""The methods, and the settings of the white-box ones that validation chooses between."""

from typing import Any

RIDGE, WORDS, STACK = "ridge", "words", "stack"
TEXTS = ("abstract", "body")
CANDIDATES: dict[str, list[dict[str, Any]]] = {
    "logistic_regression": [{"C": 0.01}, {"C": 0.1}, {"C": 1.0}],
    "svm": [{"C": 0.3}, {"C": 1.0}],
    "random_forest": [{"n_estimators": 200, "min_samples_leaf": 5}],
    "gradient_boosting": [{"max_iter": 100, "learning_rate": 0.04, "max_depth": 3}],
}
LABELS = {
    "logistic_regression": "logistic regression",
    "svm": "SVM",
    "random_forest": "random forest",
    "gradient_boosting": "gradient boosting",
    RIDGE: "ridge regression",
    WORDS: "logistic regression on words",
    STACK: "a stack",
}


def embedding_column(text: str) -> str:
    """The name of the column that holds a text's embedding."""
    return f"{text}_embedding"
