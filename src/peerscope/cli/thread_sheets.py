"""`sheet export` and `sheet score` for the rebuttal study's threads."""

from pathlib import Path
from typing import TYPE_CHECKING

from peerscope.cli.printing import fail_on, show, show_json, show_table, show_wrapped
from peerscope.core.text import count

if TYPE_CHECKING:
    from peerscope.corpus.corpus import Corpus
    from peerscope.studies.store import StoredResult

_SHORT = ("CL", "DI", "AT", "AO", "EV", "RI", "DE", "RQ", "RO", "CS")


def export_threads(
    corpus: "Corpus",
    stored: "StoredResult",
    size: int,
    seed: int,
    output: Path | None,
    as_json: bool,
) -> None:
    from peerscope.core import atomic
    from peerscope.features.subscores import SUBSCORES
    from peerscope.features.subscores.rubric import rubric_text
    from peerscope.reports.spreadsheets import write_sheet
    from peerscope.studies.rebuttals.sheet import draw_sheet

    sheet, threads = draw_sheet(corpus, stored, size, seed)
    name = str(sheet["code"][0]).partition("-")[0]
    write_sheet(sheet, path := output or corpus.workspace.exports / f"sheet-{name}.xlsx")
    rubric = path.with_name(f"{path.stem}-rubric.txt")
    atomic.write_bytes(rubric, (rubric_text(SUBSCORES).replace("\n", "\n\n") + "\n").encode())
    if as_json:
        files = {"sheet": str(path), "rubric": str(rubric)}
        show_json({**files, "threads": threads, "run_id": stored.run_id})
        return
    show(f"{count(threads, 'thread')}{' (SYNTHETIC data)' * stored.result.data.synthetic}: {path}")
    show(f"The rubric: {rubric}")
    show_wrapped(
        "A reader works from the top, and puts a number from 1 to 5 into each empty cell. The "
        "reviewers' replies come last, so that they can't colour the other scores. Then run "
        "`peerscope sheet score FILE --labeller proxies --labeller MODEL@URL`."
    )


def score_threads(
    corpus: "Corpus",
    file: Path,
    labellers: list[str] | None,
    price: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    from peerscope.features.subscores import PROXIES, SUBSCORES
    from peerscope.studies.rebuttals.config import RebuttalsConfig
    from peerscope.studies.rebuttals.sheet import compare_labellers, read_sheet

    terms = RebuttalsConfig.from_options({"price": price, "yes": yes})
    people, problems = read_sheet(corpus, file)
    table = compare_labellers(corpus.workspace, people, labellers or [PROXIES], terms)
    if as_json:
        rows = table.to_dict("records")
        show_json({"threads": len(people), "labellers": rows, "problems": problems})
    else:
        show(f"Mean squared error against the reader, on {count(len(people), 'thread')}:")
        figures = (
            table[["seconds", *SUBSCORES, "average"]].map("{:.2f}".format, "ignore").fillna("")
        )
        lines = table[["labeller", "n", "failed"]].join(figures).to_numpy().tolist()
        show_table([("labeller", "scores", "failed", "seconds", *_SHORT, "average"), *lines], "  ")
        meanings = (f"{a} {b.replace('_', ' ')}" for a, b in zip(_SHORT, SUBSCORES, strict=True))
        show_wrapped(
            f"A failed score counts as 3. Seconds are for one thread. {', '.join(meanings)}.", "  "
        )
    fail_on(problems)
