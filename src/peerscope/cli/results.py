"""A study's result on the terminal."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from peerscope.cli.printing import show, show_table, show_wrapped
from peerscope.core.data_flags import data_flags_suffix

if TYPE_CHECKING:
    from peerscope.core.workspace import Workspace
    from peerscope.evaluation.audit.findings import Audit
    from peerscope.tasks.studies import StudyRun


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
        "model": str(run.stored.folder / "model"),
        "reused": run.reused,
    }


def show_run(run: "StudyRun") -> None:
    """Print a result: its design, its metrics, its section's details, its drops and its audit."""
    from peerscope.reports import wording
    from peerscope.reports.sections import get_section

    result, indent = run.stored.result, "  "
    section = get_section(result)
    show(f"\n{section.headline()}" + data_flags_suffix(result.data.mark.upper()))
    for note in result.notes:
        show_wrapped(f"Note: {note}", indent)
    show_wrapped(section.design(), indent)
    rows = [
        (
            *(label, f"{e.value:6.3f}", f"{e.low:6.3f} to {e.high:6.3f}"),
            "" if e.baseline is None else f"{e.baseline:.3f}",
        )
        for name, label in section.metric_labels.items()
        if (e := result.metrics.get(name))
    ]
    show_table([("", " value", " 95% interval", "trivial baseline"), *rows], indent * 2)
    for detail in section.terminal_details():
        if not isinstance(detail, str):
            show_table(detail, indent * 2)
        elif detail.startswith("- "):
            show_wrapped(detail, indent * 2, hang="  ")
        else:
            show_wrapped(detail, indent)
    for reason, n, classes in wording.drops(result.dropped):
        show_wrapped(f"Dropped {n:,}, {reason}: {classes}.", indent)
    show_audit(result.audit)
    show(f"{indent}MLflow run {run.stored.run_id}" + " (nothing has changed since it)" * run.reused)


def show_audit(audit: "Audit") -> None:
    """Of the checks that passed, only the phases and the audit's reach are spelled out."""
    passed = [finding for finding in audit.findings if finding.verdict == "clean"]
    told = [f.message for f in passed if f.check in ("phase", "sensitivity")]
    others = [f.check.replace("_", " ") for f in passed if f.check not in ("phase", "sensitivity")]
    show(f"  Audit: {audit.verdict}.")
    remedies: set[str | None] = set()
    for finding in audit.findings:
        if finding.verdict != "clean":
            examples = f" For example: {', '.join(finding.examples)}." * bool(finding.examples)
            remedy = "" if finding.remedy in remedies else finding.remedy or ""
            remedies.add(finding.remedy)
            show_wrapped(f"- {finding.message}{examples} {remedy}", "    ", hang="  ")
    show_wrapped(" ".join([*told, *[f"Passed: {', '.join(others)}."] * bool(others)]), "    ")


def show_summary(runs: Sequence["StudyRun"]) -> None:
    from peerscope.reports.sections import get_section

    show("\nIn short, with 95% intervals")
    for result in (run.stored.result for run in runs):
        show(f"  {get_section(result).headline()}" + data_flags_suffix(result.data.mark.upper()))
        show(f"    {get_section(result).main_metric()}. Audit: {result.audit.verdict}.")


def show_where(workspace: "Workspace", report: Path, *, has_runs: bool = True) -> None:
    from peerscope.tracking.location import how_to_open

    show(f"\nReport: {report}")
    if has_runs:
        how = how_to_open(workspace)
        show(f"MLflow: {'open' if how.startswith('http') else 'run'} {how}")
