"""The commands `sheet export` and `sheet score`, for spreadsheets that people score blind.

A thread is a review with its discussion. A labeller gives threads their ten subscores.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from peerscope.cli.loading import open_corpus, open_workspace
from peerscope.cli.options import Json, Price, Seed, Workspace, Yes, require_sheet
from peerscope.cli.printing import fail_on, show, show_json, show_table, show_wrapped
from peerscope.core.errors import InputError
from peerscope.core.text import count

if TYPE_CHECKING:
    from peerscope.corpus.corpus import Corpus

_SUBSCORE_CODES = ("CL", "DI", "AT", "AO", "EV", "RI", "DE", "RQ", "RO", "CS")
_REVIEW_INSTRUCTIONS = (
    "Give each reader a copy. Under `score` they write the rating that they think the reviewer "
    "meant, from 1 to 10 with 6 as a borderline accept whatever the venue's own scale, and "
    "under `doubt` an x if they are unsure. Then run `peerscope sheet score FILE`."
)
_THREAD_INSTRUCTIONS = (
    "A reader works from the top, and puts a number from 1 to 5 into each empty cell. The "
    "reviewers' replies come last, so that they can't colour the other scores. Then run "
    "`peerscope sheet score FILE --labeller proxies --labeller MODEL@URL`."
)
_KINDS = {"neutral": "the reader was in doubt", "discrepant": "sure, and wrong"}


def export(
    study: Annotated[
        Literal["reviews", "rebuttals"],
        typer.Option(help="Sample reviews to rate, or rebuttal threads to give ten subscores."),
    ] = "reviews",
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", dir_okay=False, help="As .xlsx or .csv; by default in exports/."
        ),
    ] = None,
    run: Annotated[
        str | None, typer.Option(metavar="RUN_ID", help="Default: the study's latest run.")
    ] = None,
    each: Annotated[
        int, typer.Option(min=1, help="The N largest and N smallest errors of each of 4 types.")
    ] = 12,
    threads: Annotated[int, typer.Option(min=1, help="How many threads to sample.")] = 20,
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
    from peerscope.studies.store import ResultStore

    stored = ResultStore(corpus.workspace).last(study, run)
    if study == "rebuttals":
        from peerscope.studies.rebuttals.sheet import draw_sheet

        sheet, n_items = draw_sheet(corpus, stored, threads, seed)
        item, instructions = "thread", _THREAD_INSTRUCTIONS
    else:
        from peerscope.studies.reviews.sheet import draw_review_sheet

        sheet = draw_review_sheet(corpus, stored, each, seed % 2**32)
        item, instructions, n_items = "review", _REVIEW_INSTRUCTIONS, len(sheet)
    name = str(sheet["code"][0]).partition("-")[0]
    write_sheet(sheet, path := output or corpus.workspace.exports / f"sheet-{name}.xlsx")
    files = {"sheet": str(path)}
    if study == "rebuttals":
        files["rubric"] = str(_write_rubric(path))
    if as_json:
        show_json({**files, f"{item}s": n_items, "run_id": stored.run_id})
        return
    warning = " (SYNTHETIC data)" if stored.result.data.synthetic else ""
    show(f"{count(n_items, item)}{warning}: {path}")
    if "rubric" in files:
        show(f"The rubric: {files['rubric']}")
    show_wrapped(instructions)


def _write_rubric(sheet_path: Path) -> Path:
    """Write the subscores' rubric beside a sheet of threads, and return its path."""
    from peerscope.core import atomic
    from peerscope.features.subscores import SUBSCORES
    from peerscope.features.subscores.rubric import rubric_text

    path = sheet_path.with_name(f"{sheet_path.stem}-rubric.txt")
    atomic.write_bytes(path, (rubric_text(SUBSCORES).replace("\n", "\n\n") + "\n").encode())
    return path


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
    """Evaluate a filled sheet against the true ratings, or automatic labellers against the sheet.

    \b
    Example:
      peerscope sheet score reviews.xlsx
    """
    opened = open_workspace(workspace)

    from peerscope.studies.rebuttals.sheet import is_thread_sheet

    if labellers or is_thread_sheet(file):
        _score_threads(open_corpus(workspace), file, labellers, price, yes, as_json)
        return

    from peerscope.features.score_classes import NAMES
    from peerscope.studies.reviews.sheet import score_sheet

    scored = score_sheet(opened, file)
    tables, answers = scored.tables(), scored.answers
    ids_by_kind = {kind: list(answers["review_id"][answers["kind"] == kind]) for kind in _KINDS}
    if as_json:
        summary = {"groups": tables, **ids_by_kind, "blank": scored.blank}
        show_json({**summary, "answers": answers.to_dict("records"), "problems": scored.problems})
    else:
        n_scored = count(len(answers), "review")
        show(f"{n_scored} scored, {scored.blank:,} left blank. The model got each wrong.")
        for name, group in tables.items():
            accuracy = "{right} of {n} right, {accuracy:.0%} ({low:.0%} to {high:.0%})"
            show(f"\n{name.capitalize()}: {accuracy.format_map(group)}")
            rows = [(true, *given) for true, given in zip(NAMES, group["confusion"], strict=True)]
            show_table([("true / given", *NAMES), *rows], "  ")
        show()
        for kind, ids in ids_by_kind.items():
            heading = f"{kind.capitalize()} ({_KINDS[kind]})"
            show_wrapped(f"{heading}: {len(ids)}. {' '.join(ids)}", hang="  ")
    fail_on(scored.problems)


def _score_threads(
    corpus: "Corpus",
    file: Path,
    labellers: list[str] | None,
    price: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Show each labeller's error against the subscores that a reader gave in a sheet of threads."""
    from peerscope.features.subscores import PROXIES, SUBSCORES
    from peerscope.studies.rebuttals.config import RebuttalsConfig
    from peerscope.studies.rebuttals.sheet import compare_labellers, read_sheet

    config = RebuttalsConfig.from_options({"price": price, "yes": yes})
    ratings, problems = read_sheet(corpus, file)
    table = compare_labellers(corpus.workspace, ratings, labellers or [PROXIES], config)
    if as_json:
        rows = table.to_dict("records")
        show_json({"threads": len(ratings), "labellers": rows, "problems": problems})
    else:
        show(f"Mean squared error against the reader, on {count(len(ratings), 'thread')}:")
        figures = table[["seconds", *SUBSCORES, "average"]].map("{:.2f}".format, "ignore")
        lines = table[["labeller", "n", "failed"]].join(figures.fillna("")).to_numpy().tolist()
        header = ("labeller", "scores", "failed", "seconds", *_SUBSCORE_CODES, "average")
        show_table([header, *lines], "  ")
        codes = zip(_SUBSCORE_CODES, SUBSCORES, strict=True)
        legend = ", ".join(f"{code} {name.replace('_', ' ')}" for code, name in codes)
        show_wrapped(f"A failed score counts as 3. Seconds are for one thread. {legend}.", "  ")
    fail_on(problems)
