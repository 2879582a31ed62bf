"""One draft against accepted and rejected papers. It needs no workspace, and stores nothing."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peerscope.core.errors import InputError
from peerscope.core.extraction_settings import ExtractionSettings
from peerscope.core.marks import PRIVATE_NOTE
from peerscope.core.text import encodable
from peerscope.core.workspace import Workspace
from peerscope.documents.jobs import read_all
from peerscope.documents.model import Hidden
from peerscope.documents.readings import EXCERPTS, FIGURES, PICTURES
from peerscope.tools.assess.anonymity import Slip
from peerscope.tools.assess.draft import LABELS
from peerscope.tools.assess.draft_model import SHIPPED, DraftModel, own_model_path, percentile

_LEAST_WORDS = 300


@dataclass(frozen=True)
class Standing:
    feature: str
    label: str
    value: float | None
    accepted_percentile: int | None
    rejected_percentile: int | None
    accepted: tuple[float, ...]
    """The 10th, 25th, 50th, 75th and 90th percentile, as for `rejected`."""
    rejected: tuple[float, ...]


@dataclass(frozen=True)
class Assessment:
    file: str
    title: str | None
    probability: float
    low: float | None
    """With `high`: None from a trained model, which knows no range."""
    high: float | None
    model: dict[str, Any]
    features: tuple[Standing, ...]
    slips: tuple[Slip, ...]
    hidden_text: tuple[Hidden, ...] | None
    """It is None for plain text, which can't show what was hidden."""
    notes: tuple[str, ...]


def assess(path: Path, workspace: Workspace, model: str | None = None) -> Assessment:
    """`model` is `shipped`, a file from `models refit`, or a trained model's folder.

    By default it is the workspace's own if there is one. A trained model gives only the
    probability; the draft's standing still comes from the small one.
    """
    own = own_model_path(workspace)
    source = own if own.exists() and model != "shipped" else SHIPPED
    trained = Path(model) if model and model != "shipped" else None
    if trained and not trained.exists():
        raise InputError(
            f"The model '{model}' is not `shipped`, a file, a folder or an MLflow URI."
        )
    if trained and trained.is_file():
        source, trained = trained, None
    small = DraftModel.read(source)
    [draft] = read_all(
        [(path, {})], "peerscope.tools.assess.draft:read_draft", ExtractionSettings(workers=1)
    )
    if "error" in draft:
        raise InputError(f"{path}: {draft['error']}")
    values, hidden = draft["values"], draft["hidden_text"]
    about = small.model_dump(include={"venues", "papers", "synthetic", "acceptance_rate", "auc"})
    about["name"] = "shipped" if source == SHIPPED else str(source)
    chance: tuple[float, float | None, float | None] = small.probability(
        values, draft["body"] or ""
    )
    notes: list[str] = []
    if trained:
        score, about, notes = _by_trained(trained, path, draft, workspace, small.acceptance_rate)
        chance = score, None, None
    if values["main_words"] < _LEAST_WORDS:
        notes.append(
            f"Only {values['main_words']:,} words of prose were found, so this is no whole paper, "
            "and the figures mean little."
        )
    return Assessment(
        encodable(path),
        draft["title"],
        *chance,
        about,
        tuple(_standing(name, values.get(name), small) for name in small.terms),
        tuple(Slip(**slip) for slip in draft["slips"]),
        None if hidden is None else tuple(Hidden(**passage) for passage in hidden),
        tuple(notes),
    )


def _standing(name: str, value: float | None, model: DraftModel) -> Standing:
    both = model.terms[name].accepted, model.terms[name].rejected
    above, below = (None if value is None else percentile(value, own) for own in both)
    spans = [tuple(q[round(at * (len(q) - 1))] for at in (0.1, 0.25, 0.5, 0.75, 0.9)) for q in both]
    return Standing(name, LABELS.get(name, name), value, above, below, *spans)


def _by_trained(
    folder: Path, path: Path, draft: dict[str, Any], workspace: Workspace, rate: float
) -> tuple[float, dict[str, Any], list[str]]:
    import pandas as pd

    from peerscope.evaluation.calibration import at_rate
    from peerscope.features.embeddings import Embedder
    from peerscope.models.specs import TEXTS, embedding_column, load_predictor

    model = load_predictor(folder)
    texts = {text: draft[text] or "" for text in (*TEXTS, *EXCERPTS)}
    card, row = model.card, draft["values"] | texts
    for text in TEXTS:
        if embedding_column(text) in card.inputs:
            row[embedding_column(text)] = Embedder(workspace).vector(row[text])
    with tempfile.TemporaryDirectory() as scratch:
        for name in set(PICTURES) & set(card.inputs):
            row[name] = _pictures(
                path, draft["figure_places"] if name == FIGURES else None, scratch
            )
        [score] = at_rate(model.predict(pd.DataFrame([row])), card.base_rate, rate)
    [cut] = model.truncated(pd.DataFrame([row]))
    about = {
        "name": str(folder),
        "papers": len(card.training_ids),
        "synthetic": card.synthetic,
        "acceptance_rate": rate,
        "auc": (card.details["validation_auc"],) if "validation_auc" in card.details else (),
    }
    notes = [
        "A trained model may read features that a PDF and its training texts count differently."
    ]
    notes += [PRIVATE_NOTE] * card.private
    if cut:
        notes.append(
            f"The model reads only the start of the text, without its last {cut:,} tokens."
        )
    if card.phase != "submission":
        notes.append(f"It learnt from versions of the phase '{card.phase}', which can leak.")
    return float(score), about, notes


def _pictures(path: Path, places: list[Any] | None, folder: str) -> tuple[str, ...]:
    """Of these places, or of the first pages."""
    from peerscope.core.workers import Stopped, run_isolated
    from peerscope.features.readings import RENDERER

    made = {"error": "none was found in it"}
    if places != []:
        item = {"file": str(path), "folder": folder, "places": places}
        [made] = run_isolated(RENDERER, [item], 1, ExtractionSettings().caps)
    if isinstance(made, Stopped) or "error" in made:
        reason = f"rendering {made.reason}" if isinstance(made, Stopped) else made["error"]
        what = "pages" if places is None else "figures"
        raise InputError(f"{path}: the model reads the first {what} of a PDF, and {reason}.")
    return tuple(str(Path(folder) / name) for name in made["names"])
