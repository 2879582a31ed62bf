"""Print a study's result, as text or as JSON."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from peerscope.cli.printing import show, show_table, show_wrapped
from peerscope.core.data_flags import data_flags_suffix
from peerscope.core.text import count

if TYPE_CHECKING:
    from peerscope.core.workspace import Workspace
    from peerscope.evaluation.audit.findings import Audit
    from peerscope.tracking.study_job import StudyRun


def run_as_json(run: "StudyRun") -> dict[str, object]:
    result = run.stored.result
    return {
        "run_id": run.stored.run_id,
        "metrics": result.flat_metrics(),
        "audit": result.audit.as_json(),
        "method": result.method,
        "config": result.config,
        "data": result.data,
        "dropped": result.dropped.counts(),
        "notes": result.notes,
        "tables": {name: table.to_dict("records") for name, table in result.tables.items()},
        "model": str(run.stored.folder / "model") if result.method else None,
        "reused": run.reused,
    }


def show_run(run: "StudyRun") -> None:
    """Print a result's design, metrics, study-specific details, dropped items and leakage audit."""
    from peerscope.reports import wording
    from peerscope.reports.sections import get_section

    result, indent = run.stored.result, "  "
    section = get_section(result)
    show(f"\n{section.headline()}" + data_flags_suffix(result.data.data_flags.upper()))
    for note in result.notes:
        show_wrapped(f"Note: {note}", indent)
    show_wrapped(section.design(), indent)
    rows = []
    for name, label in section.metric_labels.items():
        if metric := result.metrics.get(name):
            interval = f"{metric.low:6.3f} to {metric.high:6.3f}"
            baseline = "" if metric.baseline is None else f"{metric.baseline:.3f}"
            rows.append((label, f"{metric.value:6.3f}", interval, baseline))
    show_table([("", " value", " 95% interval", "trivial baseline"), *rows], indent * 2)
    for detail in section.terminal_details():
        if not isinstance(detail, str):
            show_table(detail, indent * 2)
        elif detail.startswith("- "):
            show_wrapped(detail, indent * 2, hang="  ")
        else:
            show_wrapped(detail, indent)
    for reason, n, classes in wording.summarise_dropped(result.dropped):
        show_wrapped(f"Dropped {n:,}, {reason}: {classes}.", indent)
    show_audit(result.audit)
    reused = " (nothing has changed since it)" if run.reused else ""
    show(f"{indent}MLflow run {run.stored.run_id}{reused}")


def show_audit(audit: "Audit") -> None:
    """Print an audit. Passed checks are only counted, except for `phase` and `sensitivity`."""
    show(f"  Audit: {audit.verdict}.")
    messages, passed, shown_remedies = [], 0, set[str | None]()
    for finding in audit.findings:
        if finding.verdict != "clean":
            examples = f" For example: {', '.join(finding.examples)}." if finding.examples else ""
            remedy = "" if finding.remedy in shown_remedies else finding.remedy or ""
            shown_remedies.add(finding.remedy)
            show_wrapped(f"- {finding.message}{examples} {remedy}", "    ", hang="  ")
        elif finding.check in ("phase", "sensitivity"):
            messages.append(finding.message)
        else:
            passed += 1
    if passed:
        messages.append(f"{count(passed, 'further check')} found nothing.")
    show_wrapped(" ".join(messages), "    ")


def show_findings(runs: Sequence["StudyRun"]) -> None:
    """Print each study's question, answer and audit verdict, and one line on what was left out."""
    from peerscope.reports.sections import get_section

    left_out: dict[str, str] = {}
    for result in (run.stored.result for run in runs):
        section = get_section(result)
        show()
        show_wrapped(section.question() + data_flags_suffix(result.data.data_flags.upper()))
        show_wrapped(f"{section.answer()} Leakage audit: {result.audit.verdict}.", "  ")
        if result.dropped.total:
            left_out.setdefault(result.study, count(result.dropped.total, section.item))
    if left_out:
        counts = ", ".join(f"{items} ({study})" for study, items in left_out.items())
        show()
        show_wrapped(f"Left out: {counts}.")


def show_locations(workspace: "Workspace", report: Path, *, has_runs: bool = True) -> None:
    """Print where the report is, and how to open the runs in MLflow."""
    show(f"\nReport: {report}")
    if has_runs:
        show_mlflow(workspace)


def show_mlflow(workspace: "Workspace") -> None:
    """Print the address or the command that opens the workspace's runs."""
    from peerscope.tracking.location import how_to_open

    target = how_to_open(workspace)
    show(f"MLflow: {'open' if target.startswith('http') else 'run'} {target}")
