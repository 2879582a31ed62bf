"""The command `assess`, which compares an author's draft with past papers."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from peerscope.cli.loading import resolve_champion, resolve_model_uri
from peerscope.cli.options import Json, Workspace, require_html
from peerscope.cli.printing import show, show_json, show_table, show_wrapped
from peerscope.core.errors import InputError
from peerscope.core.text import to_encodable

if TYPE_CHECKING:
    from peerscope.tools.assess.assessment import Assessment


def assess(
    file: Annotated[
        Path, typer.Argument(exists=True, help="A PDF, Markdown, plain text or MinerU's output.")
    ],
    model: Annotated[
        str | None,
        typer.Option(
            help="shipped (built in), a file from `models refit`, or a trained model's folder or "
            "MLflow URI. Default: the champion, else the workspace's refit, else shipped."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="HTML file; by default in reports/."),
    ] = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Compare a draft with accepted and rejected papers.

    It also finds anonymity issues and hidden text. The draft stays on this machine.

    \b
    Example:
      peerscope assess paper.pdf -o standing.html
    """
    from dataclasses import asdict, replace

    from peerscope.core import atomic, environment
    from peerscope.core import workspace as workspaces
    from peerscope.reports.draft import render_assessment
    from peerscope.tools.assess import assessment as tool

    opened = workspaces.Workspace(workspace)
    environment.confine_to(opened)
    page = output or opened.reports / f"assess-{file.resolve().stem[:100]}.html"
    if page.resolve() == file.resolve():
        raise InputError(f"--output would overwrite the draft {file}.")
    require_html(output)
    champion = resolve_champion(model, opened, "acceptance")
    model_name = str(champion.folder) if champion else model and resolve_model_uri(model, workspace)
    assessment = tool.assess(file, opened, model_name)
    if champion:
        assessment = replace(assessment, notes=(champion.note, *assessment.notes))
    atomic.write_bytes(page, render_assessment(assessment).encode())
    if not output:
        opened.keep_private()
    if as_json:
        show_json(asdict(assessment) | {"page": to_encodable(page)})
    else:
        _show_assessment(assessment)
        show(f"\nPage: {page}")


def _show_assessment(assessment: "Assessment") -> None:
    from peerscope.reports import draft

    show_wrapped(assessment.title or assessment.file)
    for note in assessment.notes:
        show_wrapped(f"Note: {note}")
    probability = draft.format_probability(assessment)
    show(f"\nChance of acceptance, from its form and wording: {probability}")
    show_wrapped(draft.describe_model(assessment), "  ")
    rows = []
    for row in assessment.features:
        values = map(draft.format_value, (row.value, row.accepted[2], row.rejected[2]))
        ranks = (row.accepted_percentile, row.rejected_percentile)
        cells = ("" if cell is None else f"{cell:>8}" for cell in (*values, *ranks))
        rows.append((row.label, *cells))
    show("\nWhere the main text stands")
    groups = ("", "", "  median", "  median", "  % below", "  % below")
    header = ("", "   draft", "accepted", "rejected", "accepted", "rejected")
    show_table([groups, header, *rows], "  ")
    show_wrapped(draft.DISCLAIMER, "  ")
    _show_passages("Anonymity issues", [(s.kind, s.page, s.text) for s in assessment.slips])
    if assessment.hidden_text is None:
        show("\nHidden text: plain text can't show it. Assess the PDF to check.")
    else:
        hidden = [(h.reason, h.page, h.text[:200]) for h in assessment.hidden_text]
        _show_passages("Hidden text", hidden)


def _show_passages(heading: str, passages: list[tuple[str, int | None, str]]) -> None:
    from peerscope.reports import draft

    show(f"\n{heading}" if passages else f"\n{heading}: none found")
    for kind, page, text in passages:
        show_wrapped(f"{kind}{draft.format_page(page)}: {text}", "  ", hang="  ")
