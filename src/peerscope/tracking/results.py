"""Log a study's result to its run: the name, description, datasets, metrics and files."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import orjson
from mlflow.entities import Metric

from peerscope.corpus.venues import get_year
from peerscope.evaluation.audit.findings import Audit, Verdict
from peerscope.reports.sections import get_section
from peerscope.studies.result import TRAINING_TABLE, StudyResult
from peerscope.studies.study import get_study
from peerscope.tracking.datasets import PaperSet
from peerscope.tracking.models import log_model
from peerscope.tracking.runs import DESCRIPTION_TAG, MAX_DESCRIPTION, StepLogger, Tracker

_FROM_PYTHON = "This result was logged from Python, so no command repeats it."
_VERDICTS = {
    Verdict.CLEAN: "The audit found no leak.",
    Verdict.UNVERIFIED: "**Unverified:** the audit can't rule out a leak.",
    Verdict.LEAKS: "**LEAKS:** these metrics are too high, so don't compare them with other runs.",
}


def log_saved_result(tracker: Tracker, run_id: str, result: StudyResult, folder: Path) -> None:
    """Log a result, with the model in its `folder` of the store if it has one."""
    has_model = (folder / "model").exists()
    model_id = log_model(tracker, run_id, folder / "model") if has_model else None
    log_result(tracker, run_id, result, model_id)


def log_result(
    tracker: Tracker, run_id: str, result: StudyResult, model_id: str | None = None, name: str = ""
) -> None:
    """Log a result. Its metrics also appear on the logged model, with their test papers."""
    data, params = result.data, result.config | {"audit": result.audit.verdict.value}
    train = PaperSet.from_ids("train papers", (p for s in result.splits for p in s.train))
    test = PaperSet.from_ids("test papers", (p for s in result.splits for p in s.test))
    if not result.splits:  # A study without a model measures all of its data.
        test = PaperSet("data", data.fingerprint[:16], 0)
    if train.size:
        train.log(tracker, run_id, "train")
    test.log(tracker, run_id, "eval")
    params["test_set"] = str(test) if test.size else f"all data, #{test.digest[:8]}"
    tags = {
        "study": result.study,
        "method": result.method,
        "audit": result.audit.verdict.value,
        **data.tags,
        "data_fingerprint": data.fingerprint,
        "record_batch": str(data.batch),
        "cycle": max(data.venues, key=get_year),
        "mlflow.runName": run_name(result, name),
    }
    tags |= {"command": result.command} if result.command else {"origin": "python"}
    tags |= {f"own_{argument}": description for argument, description in data.custom.items()}
    origin = f"Repeat with `{result.command}`" if result.command else _FROM_PYTHON
    paragraphs = [*summarise(result), origin, tracker.flow_link, *result.notes]
    tags[DESCRIPTION_TAG] = "\n\n".join(filter(None, paragraphs))[:MAX_DESCRIPTION]
    tracker.log_values(run_id, params, tags=tags)
    now = round(time.time() * 1000)
    metrics = [
        Metric(key, value, now, 0, model_id, test.name, test.digest)
        for key, value in result.flat_metrics().items()
    ]
    with tracker.service_errors():
        tracker.client.log_batch(run_id, metrics)
    if (training := result.tables.get(TRAINING_TABLE)) is not None:
        for (task, fold), steps in training.groupby(["task", "fold"]):
            logger = StepLogger(tracker, run_id, f"{task}/fold_{fold}" if fold else str(task))
            logger(steps.filter(regex="step|loss|validation").to_dict("records"))  # type: ignore[arg-type]
    tracker.log_files(run_id, _artifact_files(result))


def summarise(result: StudyResult) -> list[str]:
    """Return Markdown paragraphs: the audit's verdict with its causes, and the main metric."""
    section, verdict = get_section(result), result.audit.verdict
    causes = [f.message for f in result.audit.findings if f.verdict == verdict != Verdict.CLEAN]
    flags = f" ({result.data.data_flags})" if result.data.data_flags else ""
    return [
        " ".join([_VERDICTS[verdict], *causes[:3]]),
        f"{section.headline()}{flags}. **{section.main_metric()}.** {section.design()}",
    ]


def run_name(result: StudyResult, name: str = "") -> str:
    """Return `name`, or else one for the model and the data. It flags a leak and private data."""
    if not name:
        python = [] if result.command else [result.data.custom_names, "from Python"]
        words = [result.method, *_unusual_options(result.study, result.config), *python]
        name = ", ".join(filter(None, [*words, result.data.phase, _venues(result)]))
    return mark_leak(f"{name}, PRIVATE" if result.data.private else name, result.audit)


def mark_leak(name: str, audit: Audit) -> str:
    return f"LEAKS: {name}" if audit.verdict == Verdict.LEAKS else name


def _unusual_options(study_name: str, config: Mapping[str, Any]) -> list[str]:
    study = get_study(study_name)
    return [
        option if config[option] is True else config[option]
        for option in study.run_name_options
        if config[option] != study.config.model_fields[option].default
    ]


def _venues(result: StudyResult) -> str:
    splits = [result.config[name] for name in ("train", "test") if result.config.get(name)]
    return " > ".join(map(_format_venues, splits or [result.data.venues]))


def _format_venues(venues: Sequence[str]) -> str:
    return f"{venues[0]}..{venues[-1]}" if len(venues) > 2 else ",".join(venues)


def _artifact_files(result: StudyResult) -> dict[str, bytes]:
    figures = get_section(result).figure_files()
    files = {f"figures/{name}": content for name, content in figures.items()}
    for name, value in (("config", result.config), ("audit", result.audit.as_json())):
        files[f"{name}.json"] = orjson.dumps(value, option=orjson.OPT_INDENT_2)
    tables = {f"tables/{name}": table for name, table in result.tables.items()} | {
        "predictions": result.predictions.frame,
        "folds": result.fold_table(),
        "dropped": result.dropped_table(),
    }
    return files | {f"{name}.csv": t.to_csv(index=False).encode() for name, t in tables.items()}
