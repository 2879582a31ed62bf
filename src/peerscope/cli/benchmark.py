"""Define `benchmark list`, `benchmark export` and `benchmark score`."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from peerscope.benchmark.catalogue import BASELINE_PREFIX, METRIC_LABELS, TASKS, get_task
from peerscope.cli.loading import open_corpus
from peerscope.cli.options import Json, Workspace
from peerscope.cli.printing import show, show_json, show_table, show_wrapped
from peerscope.cli.results import show_audit, show_mlflow
from peerscope.core.data_flags import data_flags_suffix
from peerscope.core.errors import InputError

if TYPE_CHECKING:
    from peerscope.benchmark.dataset import TaskData
    from peerscope.benchmark.evaluate import Entry
    from peerscope.evaluation.audit.findings import Audit

app = typer.Typer(help="Export a frozen task, or score any model on it.", no_args_is_help=True)
_TaskName = Annotated[str, typer.Argument(help=f"One of {', '.join(t.name for t in TASKS)}.")]
_Demo = Annotated[
    bool, typer.Option("--demo", help="Use the simulated venues, even beside the public data.")
]
_OTHER_METRICS = {
    "accuracy": "Accuracy",
    "brier": "Brier score",
    "calibration_gap": "Mean score minus the true rate",
}
_MAX_NAME = 200


@app.command("list")
def list_(workspace: Workspace = None, as_json: Json = False) -> None:
    """List the tasks, with the size of each one's official version.

    \b
    Examples:
      peerscope benchmark list
    """
    if as_json:
        fields = ("name", "version", "question", "item", "phase", "inputs", "label", "metric")
        tasks = [
            {name: getattr(task, name) for name in (*fields, "fetch")} | asdict(task.content)
            for task in TASKS
        ]
        return show_json({"tasks": tasks})
    rows = [(t.name, t.version, t.content.n_train, t.content.n_test, t.question) for t in TASKS]
    show_table([("task", "version", "train", "test", "question"), *rows])
    return show("\nTo start on one, run: peerscope benchmark export TASK FOLDER")


@app.command("export")
def export(
    task: _TaskName,
    folder: Annotated[Path, typer.Argument(file_okay=False, help="Write the files here.")],
    demo: _Demo = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Write a task's train and test splits, with a card and a checksum.

    Only the train split has labels. pandas reads the files, and datasets.load_dataset the folder.

    \b
    Examples:
      peerscope benchmark export acceptance-abstract abstracts/
      peerscope benchmark export rating-rise rises/ --demo
    """
    chosen = get_task(task)
    from peerscope.benchmark.audit import audit_task
    from peerscope.benchmark.dataset import load_task
    from peerscope.benchmark.export import export_task
    from peerscope.corpus.importers.exports import CARD_FILE

    data = load_task(open_corpus(workspace), chosen, demo=demo)
    files, audit = export_task(data, folder), audit_task(data)
    if as_json:
        written = {"files": {str(p): n for p, n in files.items()}, "card": str(folder / CARD_FILE)}
        return show_json(_as_json(data, data.counts, audit, data.notes) | written)
    _show_heading(data, data.notes)
    show_table([("file", "rows"), *files.items()], "    ")
    show(f"  Checksum: {data.content.checksum}")
    show(f"  The card, with the columns, credits and licences: {folder / CARD_FILE}")
    show_audit(audit)
    command = ["peerscope", "benchmark", "score", task, "FILE", "--name", "NAME"]
    command += ["--demo"] * demo + (["--workspace", str(workspace)] if workspace else [])
    return show(f"\nWrite an id,score table for the test rows, and run:\n  {shlex.join(command)}")


@app.command("score")
def score(
    task: _TaskName,
    file: Annotated[
        Path, typer.Argument(help="A table of id and score, such as CSV, Parquet, xlsx or JSON.")
    ],
    name: Annotated[str, typer.Option(help="The model's name on the leaderboard.")],
    demo: _Demo = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Score a model's predictions for a task's test split, and log them to MLflow.

    A higher score stands for a higher label. Scores need not be probabilities.

    \b
    Examples:
      peerscope benchmark score acceptance-abstract scores.csv --name my-model
    """
    chosen, name = get_task(task), name.strip()
    if not (0 < len(name) <= _MAX_NAME and name.isprintable()):
        raise InputError(f"--name needs 1 to {_MAX_NAME} printable characters.")
    if name.startswith(BASELINE_PREFIX):
        raise InputError(f"Only our own models start with '{BASELINE_PREFIX}'. Change --name.")
    from peerscope.benchmark.dataset import load_task
    from peerscope.benchmark.evaluate import evaluate
    from peerscope.benchmark.scores import align_scores, read_scores

    scores = read_scores(file)
    data = load_task(open_corpus(workspace), chosen, demo=demo)
    aligned = align_scores(scores, data, file)
    from peerscope.tracking.leaderboard import Leaderboard

    leaderboard = Leaderboard(data)
    entry, baselines = evaluate(data, name, aligned)
    ours = [
        {"name": b.name, "run_id": leaderboard.add(b)[0]}
        | b.metrics[chosen.metric].columns(chosen.metric)
        for b in baselines
    ]
    run_id, reused = leaderboard.add(entry)
    if as_json:
        result = _as_json(data, entry.flat_metrics(data), entry.audit, entry.notes(data))
        run = {"run_id": run_id, "method": name, "tables": {"baselines": ours}, "model": None}
        return show_json(run | result | {"reused": reused, "experiment": leaderboard.experiment})
    _show_entry(data, entry, baselines)
    show(f"  MLflow run {run_id}{' (these scores were logged before)' if reused else ''}")
    show(f"\nThe leaderboard is MLflow's experiment {leaderboard.experiment}")
    return show_mlflow(data.corpus.workspace)


def _as_json(
    data: "TaskData", metrics: Mapping[str, float], audit: "Audit", notes: Sequence[str]
) -> dict[str, object]:
    """Return the keys of a study's JSON that both an export and a scoring have."""
    return {
        "metrics": metrics,
        "audit": audit.as_json(),
        "config": data.description,
        "data": data.provenance,
        "dropped": data.dropped.counts(),
        "notes": notes,
        "problems": [],
    }


def _show_heading(data: "TaskData", notes: Sequence[str]) -> None:
    show(f"\n{data.edition}{data_flags_suffix(data.provenance.data_flags.upper())}")
    show_wrapped(data.task.question, "  ")
    for note in notes:
        show_wrapped(f"Note: {note}", "  ")


def _show_entry(data: "TaskData", entry: "Entry", baselines: "list[Entry]") -> None:
    _show_heading(data, entry.notes(data))
    metric = data.task.metric
    show(f"  {entry.name} is tested on {len(data.test):,} {data.task.item}s.")
    rows = [("", METRIC_LABELS[metric], f"{entry.name} minus this baseline, paired")]
    rows.append((entry.name, str(entry.metrics[metric]), ""))
    for baseline in baselines:
        lead = entry.metrics[f"{metric}_over_{baseline.name.removeprefix(BASELINE_PREFIX)}"]
        rows.append((baseline.name, str(baseline.metrics[metric]), str(lead)))
    show_table(rows, "    ")
    if _OTHER_METRICS.keys() <= entry.metrics.keys():
        rows = [("As probabilities", entry.name, "always the train split's rate")]
        for name, label in _OTHER_METRICS.items():
            rows.append((label, str(other := entry.metrics[name]), f"{other.baseline:.3f}"))
        show()
        show_table(rows, "    ")
    show("  The intervals are at 95%, and resample papers.")
    show_audit(entry.audit)
