"""Telling a model in MLflow from a method's name or a folder."""


def is_model_uri(model: str) -> bool:
    return model.startswith(("runs:/", "models:/"))
