"""`sheet export` and `sheet score`: a blind sample for people to score."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from peerscope.cli.options import (
    Json,
    Price,
    Seed,
    Workspace,
    Yes,
    open_corpus,
    open_workspace,
    require_sheet,
)
from peerscope.cli.printing import fail_on, show, show_json, show_table, show_wrapped
from peerscope.cli.thread_sheets import export_threads, score_threads
from peerscope.core.errors import InputError
from peerscope.core.text import count


def export(
    study: Annotated[
        Literal["reviews", "rebuttals"],
        typer.Option(help="Reviews to give a rating, or threads to give the ten subscores."),
    ] = "reviews",
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", dir_okay=False, help="As .xlsx or .csv; by default in exports/."
        ),
    ] = None,
    run: Annotated[
        str | None, typer.Option(metavar="RUN_ID", help="By default the study's last.")
    ] = None,
    each: Annotated[
        int, typer.Option(min=1, help="For each of four mistakes: how many large ones, and small.")
    ] = 12,
    threads: Annotated[int, typer.Option(min=1, help="For rebuttals: how many.")] = 20,
    seed: Seed = 0,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Draw a sample for people to score blind: the review model's worst mistakes, or threads.

    \b
    Examples:
      peerscope sheet export -o reviews.xlsx
      peerscope sheet export --study rebuttals --threads 50
    """
    corpus = open_corpus(workspace, needs_data=True)
    require_sheet(output)
    if output and output.exists():
        raise InputError(f"{output} exists, and may hold someone's scores. Name another file.")

    from peerscope.reports.spreadsheets import write_sheet
    from peerscope.studies.reviews.sheet import draw_sheet
    from peerscope.studies.store import ResultStore

    stored = ResultStore(corpus.workspace).last(study, run)
    if study == "rebuttals":
        export_threads(corpus, stored, threads, seed, output, as_json)
        return
    sheet = draw_sheet(corpus, stored, each, seed % 2**32)
    name = str(sheet["code"][0]).partition("-")[0]
    write_sheet(sheet, path := output or corpus.workspace.exports / f"sheet-{name}.xlsx")
    if as_json:
        show_json({"sheet": str(path), "reviews": len(sheet), "run_id": stored.run_id})
        return
    show(
        f"{count(len(sheet), 'review')}{' (SYNTHETIC data)' * stored.result.data.synthetic}: {path}"
    )
    show_wrapped(
        "Give each reader a copy. Under `score` they write the rating that they think the reviewer "
        "meant, from 1 to 10 with 6 as a borderline accept whatever the venue's own scale, and "
        "under `doubt` an x if they are unsure. Then run `peerscope sheet score FILE`."
    )


def score(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="One reader's sheet.")],
    labellers: Annotated[
        list[str] | None,
        typer.Option(
            "--labeller", help="For threads: proxies, MODEL@URL or a local model; may be repeated."
        ),
    ] = None,
    price: Price = None,
    yes: Yes = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Hold a reader's scores against the true ones, or labellers' subscores against a reader's.

    \b
    Example:
      peerscope sheet score reviews.xlsx
    """
    opened = open_workspace(workspace)

    from peerscope.studies.rebuttals.sheet import is_of_threads

    if labellers or is_of_threads(file):
        score_threads(open_corpus(workspace), file, labellers, price, yes, as_json)
        return

    from peerscope.features.score_classes import NAMES
    from peerscope.studies.reviews.sheet import score_sheet

    scored = score_sheet(opened, file)
    tables, answers = scored.tables(), scored.answers
    kinds = {
        kind: list(answers["review_id"][answers["kind"] == kind])
        for kind in ("neutral", "discrepant")
    }
    if as_json:
        rest = {
            "blank": scored.blank,
            "answers": answers.to_dict("records"),
            "problems": scored.problems,
        }
        show_json({"groups": tables, **kinds, **rest})
    else:
        show(
            f"{count(len(answers), 'review')} scored, {scored.blank:,} left blank. "
            "The model got each wrong."
        )
        for name, own in tables.items():
            show(
                "\n{}: {right} of {n} right, {accuracy:.0%} ({low:.0%} to {high:.0%})".format(
                    name.capitalize(), **own
                )
            )
            rows = [(true, *given) for true, given in zip(NAMES, own["confusion"], strict=True)]
            show_table([("true / given", *NAMES), *rows], "  ")
        show()
        for kind, meaning in (
            ("neutral", "the reader was in doubt"),
            ("discrepant", "sure, and wrong"),
        ):
            show_wrapped(
                f"{kind.capitalize()} ({meaning}): {len(kinds[kind])}. {' '.join(kinds[kind])}",
                hang="  ",
            )
    fail_on(scored.problems)
