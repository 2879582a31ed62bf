"""Measure the speed of `peerscope extract`, start-up included, and whether its memory grows."""

import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pypdfium2

import data
from measure import PEERSCOPE, report, run

_PEERS = Path(__file__).with_name("pdf_peers.py")
_ROUNDS = 3


@contextmanager
def limit_cores(count: int) -> Iterator[None]:
    """Limit the processes that start in the block to `count` cores."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(before)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def _count_pages(files: list[Path]) -> int:
    return sum(len(pypdfium2.PdfDocument(file)) for file in files)


def extracting(scratch: Path) -> None:
    data.require()
    files = data.pdfs()
    pages, ours = _count_pages(files), (PEERSCOPE, "extract", "--json")
    rounds = []
    for _ in range(_ROUNDS):
        with limit_cores(1):
            bare, one = run(sys.executable, _PEERS, "pypdfium2", *files), run(*ours, *files)
        with limit_cores(2):
            rounds.append((bare.seconds, one.seconds, run(*ours, *files).seconds))
    bare, one, two = (pages / statistics.median(times) for times in zip(*rounds, strict=True))
    report(
        f"Extracting {len(files)} PDFs of {pages:,} pages on one core: {one:.0f} pages a second; "
        f"bare pypdfium2 {bare:.0f}; ratio {one / bare:.2f}",
        "0.6 or more",
        one / bare >= 0.6,
    )
    report(f"On two cores: {two:.0f}; ratio {two / one:.2f}", "1.7 or more", two / one >= 1.7)
    few, many = run(*ours, *files), run(*ours, *files * 10)
    report(
        f"The largest process: {few.gigabytes:.3f} GB; with ten times the files "
        f"{many.gigabytes:.3f} GB, at {10 * pages / many.seconds:.0f} pages a second",
        "no more than a fifth larger",
        many.gigabytes < 1.2 * few.gigabytes,
    )


def extracting_beside_peers(scratch: Path) -> None:
    """Time other readers on every fourth PDF. PyMuPDF is AGPL, so it gets a separate venv."""
    data.require()
    files = data.pdfs()[::4]
    python = scratch / "bin" / "python"
    subprocess.run([sys.executable, "-m", "venv", scratch], check=True)
    subprocess.run([python, "-m", "pip", "install", "-qq", "pymupdf4llm"], check=True)
    with limit_cores(1):
        ours, flash, mupdf = (
            _count_pages(files) / run(*command, *files).seconds
            for command in (
                (PEERSCOPE, "extract", "--json"),
                (sys.executable, _PEERS, "mineru"),
                (python, _PEERS, "pymupdf4llm"),
            )
        )
    report(
        f"Extracting {len(files)} PDFs on one core: {ours:.0f} pages a second; MinerU flash "
        f"{flash:.1f}, ratio {ours / flash:.0f}; PyMuPDF4LLM {mupdf:.1f}, ratio {ours / mupdf:.0f}",
        "30 times MinerU or more",
        ours / flash >= 30,
    )
