"""Measure the accuracy and agreement of the two PDF back ends, and what the anonymiser loses."""

import csv
import hashlib
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import data
from measure import report
from peerscope import Document, anonymise, paper_features
from peerscope.core.extraction_settings import ExtractionSettings
from peerscope.documents.parallel import read_all
from peerscope.documents.patterns import is_statement
from peerscope.documents.summary import count_structure

Documents = dict[Path, Document]

EXACT = ("section_count", "section_titles", "figures", "tables", "references_start_page")
TARGETS = dict.fromkeys([*EXACT, "appendix_present"], 0.95)
TARGETS |= dict.fromkeys(["numbered_equations", "references"], 0.9)


def is_held_out(file: Path) -> bool:
    """Return whether a file is in the test half. The rules were tuned on the other half."""
    return hashlib.sha256(file.stem.encode()).digest()[0] % 2 == 1


def load_truth() -> dict[Path, dict[str, str]]:
    """Return each paper's true counts. Those from LaTeX override those from the PDF's anchors."""
    rows: dict[Path, dict[str, str]] = {}
    for name in ("anchors", "latex"):
        with (data.PAPERS / f"extraction_truth/truth_from_{name}.csv").open(encoding="utf-8") as f:
            for row in csv.DictReader(f):
                filled = {column: row[column] for column in TARGETS if row[column]}
                rows.setdefault(data.PAPERS / row["file"], {}).update(filled)
    return rows


def letters(text: str) -> str:
    return re.sub("[^a-z0-9|]", "", text.lower())


def is_correct(column: str, extracted: object, true: str) -> bool:
    if column == "section_titles":
        return letters("|".join(extracted)) == letters(true)
    slack = int(true) / 10 if TARGETS[column] < 0.95 else 0
    return extracted is not None and abs(extracted - int(true)) <= slack


def read(files: list[Path], backend: str) -> Documents:
    jobs = [(file, {}) for file in files]
    results = read_all(
        jobs, "peerscope.documents.parallel:return_document", ExtractionSettings(backend)
    )
    return {f: Document.from_json(r["document"]) for f, r in zip(files, results, strict=True)}


def count_correct(documents: Documents, *, held_out: bool) -> dict[str, tuple[int, int]]:
    """Return, for each column, the numbers of correct cells and of cells with a true value."""
    right, filled = Counter(), Counter()
    for file, row in load_truth().items():
        if is_held_out(file) == held_out:
            extracted = count_structure(documents[file])
            filled.update(list(row))
            right.update(
                column for column in row if is_correct(column, extracted[column], row[column])
            )
    return {column: (right[column], filled[column]) for column in TARGETS}


def agreement(native: Documents, flash: Documents) -> None:
    ours, theirs = (
        pd.DataFrame([paper_features(documents[file]) for file in data.pdfs()], dtype=float)
        for documents in (native, flash)
    )
    print("Feature, rank correlation, share within a tenth, native median, MinerU's median")
    for name in ours:
        close = np.isclose(theirs[name], ours[name], rtol=0.1, equal_nan=True).mean()
        rank = ours[name].corr(theirs[name], method="spearman")
        medians = f"{ours[name].median():.4g}, {theirs[name].median():.4g}"
        print(f"    {name}, {rank:.2f}, {close:.0%}, {medians}")


def lost_words(native: Document, flash: Document) -> tuple[int, int]:
    """Return how many words of MinerU's body prose our text lacks, and how many there are.

    It is an upper bound. It counts the sentences that the anonymiser means to drop, and any text
    of a figure, table or footnote that MinerU takes for a paragraph.
    """
    text = re.sub("[^a-z]", "", anonymise(native).lower())
    lost = total = 0
    for section in flash.sections:
        if section.part not in ("abstract", "body") or is_statement(section.title):
            continue
        sections = [section]
        for subsection in sections:
            sections += subsection.children
            for block in subsection.blocks:
                prose = block.text if block.kind == "paragraph" else ""
                for run in re.findall(r"(?:\b[A-Za-z][a-z]+,? ){5}", prose):
                    total += 5
                    if re.sub("[^a-z]", "", run.lower()) not in text:
                        lost += 5
    return lost, total


def exactness(scratch: Path) -> None:
    data.require()
    files = sorted({*load_truth(), *data.pdfs()})
    native, flash = read(files, "native"), read(files, "mineru")
    tuned, test = count_correct(native, held_out=False), count_correct(native, held_out=True)
    peer = count_correct(flash, held_out=True)
    for column, target in TARGETS.items():
        figures = [
            f"{right} of {filled}" for right, filled in (test[column], peer[column], tuned[column])
        ]
        report(
            "{}: {} held out (MinerU flash {}); {} in the tuning half".format(column, *figures),
            f"{target:.0%} held out",
            test[column][0] >= target * test[column][1],
        )
    lost, total = np.array([lost_words(native[f], flash[f]) for f in data.pdfs()]).T
    report(
        f"Body words missing from the anonymised text: at most {lost.sum() / total.sum():.2%}; "
        f"in the median paper {np.median(lost / total):.2%}, the worst {max(lost / total):.1%}",
        "under 2%",
        lost.sum() < 0.02 * total.sum(),
    )
    agreement(native, flash)
