"""A study's result on the terminal."""

from typing import TYPE_CHECKING

from peerscope.cli.printing import show, show_table, show_wrapped

if TYPE_CHECKING:
    from peerscope.core.workspace import Workspace
    from peerscope.flows.main import Outcome
    from peerscope.tasks.studies import StudyRun


def run_as_json(run: "StudyRun") -> dict[str, object]:
    result = run.stored.result
    return {
        "run_id": run.stored.run_id,
        "metrics": result.flat_metrics(),
        "audit": {"verdict": result.audit.verdict, "findings": result.audit.findings},
        "method": result.method,
        "config": result.config,
        "data": result.data,
        "dropped": result.dropped.counts(),
        "notes": result.notes,
        "model": str(run.stored.folder / "model"),
        "reused": run.reused,
    }


def show_run(run: "StudyRun") -> None:
    from peerscope.reports import wording

    result, indent = run.stored.result, "  "
    show(f"\n{wording.headline(result)}" + " (SYNTHETIC data)" * result.data.synthetic)
    for note in result.notes:
        show_wrapped(f"Note: {note}", indent)
    show_wrapped(f"{wording.design(result)} Model: {wording.method_name(result.method)}.", indent)
    rows = [
        (
            wording.METRIC_NAMES[name],
            f"{e.value:6.3f}",
            f"{e.low:6.3f} to {e.high:6.3f}",
            f"{e.baseline:.3f}",
        )
        for name, e in result.metrics.items()
    ]
    show_table([("", " value", " 95% interval", "trivial baseline"), *rows], indent * 2)
    for reason, n, classes in wording.drops(result):
        show_wrapped(f"Dropped {n:,}, {reason}: {classes}.", indent)
    findings = " ".join(f"{f.message} {f.remedy or ''}".strip() for f in result.audit.findings)
    show_wrapped(f"Audit: {result.audit.verdict}. {findings}", indent)
    show(f"{indent}MLflow run {run.stored.run_id}" + " (nothing has changed since it)" * run.reused)


def show_where(workspace: "Workspace", outcome: "Outcome") -> None:
    from peerscope.tracking.location import how_to_open

    show(f"\nReport: {outcome.report}")
    if outcome.runs:
        how = how_to_open(workspace)
        steps = "open" if how.startswith("http") else "run this, then open http://127.0.0.1:5000\n "
        show(f"MLflow: {steps} {how}")
