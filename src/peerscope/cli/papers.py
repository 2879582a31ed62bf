"""The commands `extract` and `features`, which read paper files and add nothing to a workspace."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from peerscope.cli.options import EXIT_SOME_FAILED, Json, Workspace
from peerscope.cli.printing import show, show_json, show_table, show_wrapped
from peerscope.core import progress
from peerscope.core.errors import InputError
from peerscope.core.text import count, to_encodable

if TYPE_CHECKING:
    from peerscope.core.extraction_settings import ExtractionSettings

Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...", help="PDFs, Markdown, plain text, MinerU's output, or folders of those."
    ),
]
Backend = Annotated[str, typer.Option(help="The PDF parser: native, or mineru (an extra).")]
Tier = Annotated[
    str, typer.Option(help="MinerU tier: flash, or (scans, LaTeX) basic, standard or advanced.")
]
Workers = Annotated[int | None, typer.Option(help="Worker processes; by default one per core.")]
Timeout = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="Per file. Default: 60; MinerU: 1800.")
]
MaxMemory = Annotated[
    float | None, typer.Option(metavar="GB", help="Per file. Default: 2; MinerU: 16.")
]


def extract(
    files: Files,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Save each text as NAME.txt, its blocks as NAME.json."),
    ] = None,
    figures: Annotated[
        bool, typer.Option("--figures", help="Save each figure as PNG too.")
    ] = False,
    pages: Annotated[bool, typer.Option("--pages", help="Save each page as PNG too.")] = False,
    appendix: Annotated[
        bool, typer.Option("--appendix", help="Keep the appendix in the text.")
    ] = False,
    backend: Backend = "native",
    tier: Tier = "flash",
    workers: Workers = None,
    timeout: Timeout = None,
    max_memory: MaxMemory = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Extract the structure and the anonymised text of papers.

    It also detects post-decision versions, such as camera-ready ones, and hidden text.

    \b
    Examples:
      peerscope extract paper.pdf
      peerscope extract pdfs/ --json > papers.jsonl
      peerscope extract paper.pdf --out extracted --figures
    """
    from peerscope.core.extraction_settings import ExtractionSettings

    settings = ExtractionSettings(backend, tier, workers, timeout, max_memory)
    if (figures or pages) and not out:
        raise InputError("--figures and --pages need --out FOLDER.")
    papers = _list_papers(files)
    options = {"appendix": appendix, "figures": figures, "pages": pages}
    stems = _output_stems(papers, out) if out else [None] * len(papers)
    jobs = [(file, {**options, "save_as": stem}) for file, stem in zip(papers, stems, strict=True)]
    for file, row in _read_papers(jobs, "peerscope.documents.summary:describe", settings, as_json):
        _show_extracted(file, row)
        if len(papers) == 1 and not out:
            show(f"\n{row['text']}")
    if out:
        progress.say(f"Saved in {out}")


def features(
    files: Files,
    backend: Backend = "native",
    tier: Tier = "flash",
    workers: Workers = None,
    timeout: Timeout = None,
    max_memory: MaxMemory = None,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Compute the 29 features of papers.

    Nothing is stored. A feature that can't be computed from the file's format is null.

    \b
    Examples:
      peerscope features paper.pdf
      peerscope features pdfs/ --json > features.jsonl
    """
    from peerscope.core.extraction_settings import ExtractionSettings
    from peerscope.features.catalogue import FEATURES

    settings = ExtractionSettings(backend, tier, workers, timeout, max_memory)
    jobs: list[tuple[Path, dict[str, Any]]] = [(file, {}) for file in _list_papers(files)]
    use = "peerscope.features.paper:features_as_json"
    for file, row in _read_papers(jobs, use, settings, as_json):
        show(str(file))
        values = row["features"]
        show_table(((f.group, f.name, _as_text(values[f.name])) for f in FEATURES), indent="  ")


def _list_papers(paths: list[Path]) -> list[Path]:
    from peerscope.documents.formats import find_papers

    if not any(path.exists() for path in paths):
        raise InputError(f"{paths[0]} doesn't exist.")
    return [file for path in paths for file in (path.is_dir() and find_papers(path)) or [path]]


def _output_stems(papers: list[Path], out: Path) -> list[str]:
    """Return a unique output path stem for each paper, so that no input is overwritten."""
    out.mkdir(parents=True, exist_ok=True)
    inputs = {paper.resolve() for paper in papers}
    used: Counter[str] = Counter()
    stems = []
    for paper in papers:
        name = to_encodable(paper.resolve().name if paper.is_dir() else paper.stem)
        stem = first = str(out.resolve() / name)
        while used[stem.lower()] or {Path(f"{stem}.txt"), Path(f"{stem}.json")} & inputs:
            used[first.lower()] += 1
            stem = f"{first}-{max(used[first.lower()], 2)}"
        used[stem.lower()] += 1
        stems.append(stem)
    return stems


def _read_papers(
    jobs: list[tuple[Path, dict[str, Any]]], use: str, settings: "ExtractionSettings", as_json: bool
) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Apply `use` (`module:function`) to each paper. Print errors and JSON; yield other rows."""
    from peerscope.documents.parallel import read_all

    failed = 0
    total = len(jobs) if len(jobs) > 1 else 0  # A single file gets no progress bar.
    with (
        progress.bar("Reading papers", total, beside_output=True) as advance,
        closing(read_all(jobs, use, settings)) as results,
    ):
        for (file, _), result in zip(jobs, results, strict=True):
            if error := result.get("error"):
                failed += 1
                result = {"error": error}
                progress.say(f"{file}: {error}")
            if as_json:
                show_json({"file": to_encodable(file), **result})
            elif not error:
                yield file, result
            advance(1)
    if failed:
        if len(jobs) > 1:
            progress.say(f"{failed:,} of {count(len(jobs), 'file')} could not be read.")
        raise typer.Exit(EXIT_SOME_FAILED)


def _show_extracted(file: Path, row: dict[str, Any]) -> None:
    amounts = [count(row["pages"], "page")] if row["pages"] else []
    nouns = ("figure", "table", "numbered equation", "reference")
    amounts += [count(row[f"{noun}s".replace(" ", "_")], noun) for noun in nouns]
    amounts.append("an appendix" if row["appendix_present"] else "no appendix")
    cues = ", ".join(row["cues"]).replace("_", " ")
    show(str(file))
    for line in (
        f"Title: {row['title'] or 'none found'}",
        f"Sections: {'; '.join(row['section_titles']) or 'none found'}",
        f"Holds: {', '.join(amounts)}",
        f"Version: made after the decision ({cues})" if cues else "Version: no sign of a late one",
        f"Anonymised text: {count(len(row['text'].split()), 'word')}",
        *(_hidden_line(**passage) for passage in row["hidden_text"] or ()),
    ):
        show_wrapped(line, indent="  ", hang="  ")


def _hidden_line(page: int | None, reason: str, text: str) -> str:
    where = f" on page {page}" if page else ""
    excerpt = f"{text[:200]}..." if len(text) > 200 else text
    return f'Hidden text{where} ({reason}), left out: "{excerpt}"'


def _as_text(value: float | None) -> str:
    return "null" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.4g}"
