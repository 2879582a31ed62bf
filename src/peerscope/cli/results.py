"""A study's result on the terminal."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from peerscope.cli.printing import show, show_table, show_wrapped
from peerscope.cli.rebuttal_results import show_rebuttal_tables
from peerscope.core.marks import in_brackets

if TYPE_CHECKING:
    from peerscope.core.workspace import Workspace
    from peerscope.evaluation.audit.findings import Audit
    from peerscope.studies.result import StudyResult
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
    from peerscope.reports import wording

    result, indent = run.stored.result, "  "
    show(f"\n{wording.headline(result)}" + in_brackets(result.data.mark.upper()))
    for note in result.notes:
        show_wrapped(f"Note: {note}", indent)
    method = wording.method_name(result.method, result.study)
    show_wrapped(f"{wording.design(result)} Model: {method}.", indent)
    rows = [
        (
            label,
            f"{e.value:6.3f}",
            f"{e.low:6.3f} to {e.high:6.3f}",
            f"{e.baseline:.3f}",
        )
        for name, label in wording.METRIC_NAMES.items()
        if (e := result.metrics.get(name))
    ]
    show_table([("", " value", " 95% interval", "trivial baseline"), *rows], indent * 2)
    if "domains" in result.tables:
        _show_domains(result)
    if "scenarios" in result.tables:
        _show_groups(result)
    if "effects" in result.tables:
        show_rebuttal_tables(result)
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


def _show_groups(result: "StudyResult") -> None:
    table = result.tables["scenarios"]
    rows = [
        (
            "{task}, {tested_on}".format_map(row),
            row["n"],
            *(f"{row[name]:8.3f}" for name in ("accuracy", "baseline", "auc")),
        )
        for row in table[(table["trained_on"] == "all") & (table["n"] > 0)].to_dict("records")
    ]
    if rows:
        show(
            "  Easy: no change after the rebuttal. Hard: of the text. Hardest: of the score alone."
        )
        show_table([("", "n", "accuracy", "baseline", "     AUC"), *rows], "    ")


def _show_domains(result: "StudyResult") -> None:
    from peerscope.reports import wording

    table = result.tables["domains"]
    rows = [
        (
            row["domain"],
            *(row["n_train"], row["n_test"], wording.method_name(row["method"])),
            *(f"{row[name]:.3f}" for name in ("accuracy", "f1")),
            "{auc:.3f} ({auc_low:.3f} to {auc_high:.3f})".format_map(row),
        )
        for row in table[table["note"].isna()].to_dict("records")
    ]
    show_table([("domain", "train", "test", "model", "accuracy", "F1", "AUC"), *rows], "    ")
    for row in table.dropna(subset="note").to_dict("records"):
        show_wrapped(f"{row['domain']}: {row['note']}", "    ")


def show_summary(runs: Sequence["StudyRun"]) -> None:
    from peerscope.reports import wording

    show("\nIn short, with 95% intervals")
    for result in (run.stored.result for run in runs):
        show(f"  {wording.headline(result)}" + in_brackets(result.data.mark.upper()))
        show(f"    {wording.main_metric(result)}. Audit: {result.audit.verdict}.")


def show_where(workspace: "Workspace", report: Path, *, has_runs: bool = True) -> None:
    from peerscope.tracking.location import how_to_open

    show(f"\nReport: {report}")
    if has_runs:
        how = how_to_open(workspace)
        show(f"MLflow: {'open' if how.startswith('http') else 'run'} {how}")
