"""`assess` for authors, and `models refit` for its model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from peerscope.cli.options import Json, Workspace, champion_for, fetched_model, require_html
from peerscope.cli.printing import show, show_json, show_table, show_wrapped
from peerscope.core.errors import InputError
from peerscope.core.text import encodable

if TYPE_CHECKING:
    from peerscope.corpus.corpus import Corpus
    from peerscope.tools.assess.assessment import Assessment


def assess(
    file: Annotated[
        Path, typer.Argument(exists=True, help="A PDF, Markdown, plain text or MinerU's output.")
    ],
    model: Annotated[
        str | None,
        typer.Option(
            help="shipped, a file from `models refit`, or a trained model's folder or MLflow URI. "
            "By default the champion, or else the workspace's own."
        ),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="The page; by default in reports/."),
    ] = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Compare a draft with accepted and rejected papers.

    It also finds slips of anonymity and hidden text. The draft stays on this machine.

    \b
    Example:
      peerscope assess paper.pdf -o standing.html
    """
    from dataclasses import asdict, replace

    from peerscope.core import atomic, environment
    from peerscope.core import workspace as workspaces
    from peerscope.reports.draft import render_assessment
    from peerscope.tools.assess import assessment as assessing

    opened = workspaces.Workspace(workspace)
    environment.confine_to(opened)
    page = output or opened.reports / f"assess-{file.resolve().stem[:100]}.html"
    if page.resolve() == file.resolve():
        raise InputError(f"--output would overwrite the draft {file}.")
    require_html(output)
    champion = champion_for(model, opened, "acceptance")
    chosen = str(champion.folder) if champion else model and fetched_model(model, workspace)
    assessment = assessing.assess(file, opened, chosen)
    if champion:
        assessment = replace(assessment, notes=(champion.note, *assessment.notes))
    atomic.write_bytes(page, render_assessment(assessment).encode())
    if not output:
        opened.keep_private()
    if as_json:
        show_json(asdict(assessment) | {"page": encodable(page)})
    else:
        _show_assessment(assessment)
        show(f"\nPage: {page}")


def refit_draft(corpus: "Corpus", train: str | None, output: Path | None, as_json: bool) -> None:
    from peerscope.tools.assess.draft_model import own_model_path
    from peerscope.tools.assess.refit import refit_draft_model

    model, path = refit_draft_model(corpus, train), output or own_model_path(corpus.workspace)
    model.write(path)
    if as_json:
        show_json(
            model.model_dump(exclude={"terms", "wording", "covariance"}) | {"file": str(path)}
        )
    else:
        show_wrapped(
            f"Fitted on {model.papers:,} {'SYNTHETIC ' * model.synthetic}papers of "
            f"{', '.join(model.venues)}. On held-out papers its AUC is "
            "{:.3f} ({:.3f} to {:.3f}).".format(*model.auc)
        )
        show(f"Saved as {path}")


def _show_assessment(assessment: "Assessment") -> None:
    from peerscope.reports import draft

    show_wrapped(assessment.title or assessment.file)
    for note in assessment.notes:
        show_wrapped(f"Note: {note}")
    show(f"\nChance of acceptance, from its form and wording: {draft.chance(assessment)}")
    show_wrapped(draft.how_weak(assessment), "  ")
    rows = [
        (
            row.label,
            *(f"{draft.amount(n):>8}" for n in (row.value, row.accepted[2], row.rejected[2])),
            *(
                "" if n is None else f"{n:>8}"
                for n in (row.accepted_percentile, row.rejected_percentile)
            ),
        )
        for row in assessment.features
    ]
    show("\nWhere the main text stands")
    above = ("", "", *["  median"] * 2, *["  % below"] * 2)
    show_table([above, ("", "   draft", *("accepted", "rejected") * 2), *rows], "  ")
    show_wrapped(draft.NOT_ADVICE, "  ")
    _show_passages("Slips of anonymity", [(s.kind, s.page, s.text) for s in assessment.slips])
    if assessment.hidden_text is None:
        show("\nHidden text: plain text can't show it. Assess the PDF to check.")
    else:
        hidden = [(h.reason, h.page, h.text[:200]) for h in assessment.hidden_text]
        _show_passages("Hidden text", hidden)


def _show_passages(heading: str, passages: list[tuple[str, int | None, str]]) -> None:
    from peerscope.reports import draft

    show(f"\n{heading}" if passages else f"\n{heading}: none found")
    for kind, page, text in passages:
        show_wrapped(f"{kind}{draft.place(page)}: {text}", "  ", hang="  ")
