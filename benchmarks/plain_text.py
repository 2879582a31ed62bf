"""Measure the plain-text reader's speed, and its agreement with other readings of the papers."""

import bz2
import hashlib
import json
import re
import shutil
import subprocess
import tarfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import data
import exactness
from measure import report
from peerscope import Document, paper_features, read_document
from peerscope.core.text import decode
from peerscope.documents.anonymise import anonymised_blocks
from peerscope.documents.cues import NO_LINE_NUMBERS
from peerscope.documents.formats import Format, detect_format
from peerscope.documents.markdown import parse_markdown
from peerscope.documents.plain.reader import parse_plain_text
from peerscope.documents.summary import count_structure
from peerscope.features.extra_features import compute_extra_features

TEXTS = data.ROOT / "more/texts/iclr2018_texts_2017-11-01.tar.xz"
NOTES = data.ROOT / "more/abstracts/iclr2018_notes_2017-11-01.json.bz2"
MARKDOWN = data.PAPERS / "text_mineru_2017_2025/2018.jsonl.bz2"
COMPARED = ("section_count", "main_figures", "main_tables", "numbered_equations", "references")


def read_2018_files() -> dict[str, bytes]:
    with tarfile.open(TEXTS) as archive:
        members = (member for member in archive if member.isfile())
        return {m.name.partition("id=")[2]: archive.extractfile(m).read() for m in members}


def is_held_out(forum: str) -> bool:
    """Return whether the paper is in the test half. The rules were tuned on the other half."""
    return hashlib.sha256(forum.encode()).digest()[0] % 2 == 1


def letters(text: str | None) -> str:
    return re.sub("[^a-z0-9]", "", (text or "").lower())


def measure_document(document: Document) -> dict[str, object]:
    """Return counts and features without the appendix, which the Markdown lacks."""
    main = replace(document, blocks=tuple(b for b in document.blocks if b.part != "appendix"))
    return (
        count_structure(main)
        | paper_features(main)
        | compute_extra_features(main, anonymised_blocks(main))
    )


def compare_with_notes(documents: dict[str, Document]) -> None:
    with bz2.open(NOTES) as file:
        notes = {note["id"]: note["content"] for note in json.load(file)["notes"]}
    held_out = [forum for forum in documents if forum in notes and is_held_out(forum)]
    titles = sum(letters(documents[f].title) == letters(notes[f]["title"]) for f in held_out)
    parsed = [len((documents[forum].abstract or "").split()) for forum in held_out]
    listed = [len(notes[forum]["abstract"].split()) for forum in held_out]
    report(
        f"Of {len(held_out)} held-out texts, {titles} have OpenReview's title letter for letter, "
        f"and {np.isclose(parsed, listed, rtol=0.1).sum()} its abstract's length within a tenth",
        "90% of titles",
        titles >= 0.9 * len(held_out),
    )


def compare_with_markdown(documents: dict[str, Document]) -> None:
    with bz2.open(MARKDOWN) as file:
        texts = {row["forum_id"]: row["text"] for row in map(json.loads, file)}
    forums = [forum for forum in texts if forum in documents and is_held_out(forum)]
    ours = pd.DataFrame([measure_document(documents[forum]) for forum in forums])
    theirs = pd.DataFrame([measure_document(parse_markdown(texts[forum])) for forum in forums])
    same_titles = sum(
        letters("".join(a)) == letters("".join(b))
        for a, b in zip(ours["section_titles"], theirs["section_titles"], strict=True)
    )
    print(f"Of {len(forums)} held-out papers, {same_titles} have the Markdown's section titles.")
    print("Measure, equal, within a tenth, rank correlation, mean in text, mean in Markdown")
    features = [name for name in paper_features(documents[forums[0]]) if theirs[name].any()]
    for name in (*COMPARED, "main_words", *features):
        text, markdown = ours[name].astype(float), theirs[name].astype(float)
        close = np.isclose(text, markdown, rtol=0.1, equal_nan=True).sum()
        rank = text.corr(markdown, method="spearman")
        means = f"{text.mean():.4g}, {markdown.mean():.4g}"
        print(f"    {name}, {(text == markdown).sum()}, {close}, {rank:.2f}, {means}")


def score_pdftotext(scratch: Path) -> None:
    """Score the output of `pdftotext` against the PDFs' true counts and their cues."""
    files = sorted({*exactness.load_truth(), *data.pdfs()})
    cues = {file: set(read_document(file).cues) - {NO_LINE_NUMBERS} for file in files}
    for flags in ([], ["-layout"]):
        documents = {}
        for file in files:
            subprocess.run(["pdftotext", "-q", *flags, file, scratch / "paper.txt"], check=True)
            documents[file] = read_document(scratch / "paper.txt")
        same = sum(set(documents[file].cues) == cues[file] for file in files)
        print(f"{' '.join(['pdftotext', *flags])}: the PDF's cues in {same} of {len(files)}")
        for column, (right, filled) in exactness.count_correct(documents, held_out=True).items():
            print(f"    {column}: {right} of {filled} held out")


def plain_text(scratch: Path) -> None:
    data.require()
    files = read_2018_files()
    texts = {forum: text for forum, text in files.items() if detect_format(text) == Format.TEXT}
    print(f"{len(texts):,} of {len(files):,} files are papers; not {files.keys() - texts.keys()}.")
    start = time.process_time()
    documents = {forum: parse_plain_text(decode(text)) for forum, text in texts.items()}
    print(f"One core parses {len(texts) / (time.process_time() - start):.0f} a second.")
    print("Cues:", {forum: document.cues for forum, document in documents.items() if document.cues})
    compare_with_notes(documents)
    compare_with_markdown(documents)
    if shutil.which("pdftotext"):
        score_pdftotext(scratch)
    else:
        print("Poppler's pdftotext is not installed, so its output is not measured.")
