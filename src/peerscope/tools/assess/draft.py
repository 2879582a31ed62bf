"""Read from a draft what `assess` needs: model inputs, and passages that reveal its authors."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peerscope.documents.anonymise import anonymised_blocks, find_links, sentences
from peerscope.documents.authors import EMAIL, author_block, reveals_authors
from peerscope.documents.blocks import Block, BlockKind, Part
from peerscope.documents.cues import PUBLISHED_HEADER
from peerscope.documents.document import Document
from peerscope.documents.excerpts import excerpts, figure_places
from peerscope.documents.formats import Format
from peerscope.documents.read import file_content
from peerscope.features.extra_features import compute_extra_features
from peerscope.features.paper import paper_features
from peerscope.features.text_cues import is_open_link

FEATURE_LABELS = {
    "main_words": "Words of prose",
    "abstract_word_count": "Words in the abstract",
    "main_figures": "Figures",
    "main_tables": "Tables",
    "caption_words": "Words in captions",
    "references": "References",
    "citations_in_text": "Citations",
    "top_venue_share": "Share of references to ML venues",
    "appendix_mentions": "Pointers to an appendix",
    "theorem_mentions": "Mentions of theorems and proofs",
    "dataset_mentions": "Mentions of data sets",
    "baseline_mentions": "Mentions of baselines",
    "ablation_mentions": "Mentions of ablations",
    "comparison_studies": "Words of comparison",
    "contribution_statements": "Statements of contribution",
    "novel_method_claims": "Claims of novelty",
}
"""Display names of the model's features, which come out alike from a PDF and its Markdown."""
_CLAIM = re.compile(
    r"\b(?:our|we (?:\w+ ){0,2}(?:release|provide|share|publish|open))"
    r"|^\W*\d* ?(?:the |source )*code\b"
    r"|project (?:web ?)?(?:page|site)",
    re.I,
)
_CODE_OFFER = re.compile(
    r"\b(?:our|we (?:release|provide|share) (?:\w+ ){0,2})\W?(?:source )?code", re.I
)
_SELF_CITATION = re.compile(
    r"\b(?:our|my) (?:own )?(?:previous|prior|earlier|recent) (?:work|paper|study)s?,? ?(?:in )?"
    r"(?:[(\[]|(?-i:[A-Z]\w+ (?:et al|\(|&)))",
    re.I,
)
_ACKNOWLEDGEMENT = re.compile(
    r"^[\W\d]*acknowledge?ments?\b|\bwe (?:\w+ ){0,3}thank\b"
    r"|\b(?:supported|funded) (?:in part )?by "
    r".{0,80}\b(?:grant|foundation|award|fellowship)",
    re.I,
)
_MAX_QUOTE_LENGTH = 160


@dataclass(frozen=True)
class AnonymityIssue:
    """An `AnonymityIssue` quotes a part of a draft that may tell a reviewer who wrote it."""

    kind: str
    page: int | None
    text: str


def paper_inputs(document: Document) -> dict[str, float | str | None]:
    """Return the row that a saved acceptance model reads, unless the model needs an embedding.

    Args:
        document: The paper, from `read_document`. The row has its features, extra features,
            abstract and anonymised body.

    Example:
        >>> row = paper_inputs(read_document("paper.pdf"))
        >>> [probability] = load_predictor(folder).predict(pd.DataFrame([row]))
    """
    blocks = anonymised_blocks(document)
    features = paper_features(document) | compute_extra_features(document, blocks)
    return {**features, "abstract": document.abstract, "body": excerpts(blocks)["body"]}


def read_draft(document: Document, path: Path) -> dict[str, Any]:
    """Return all that `assess` reads from a parsed draft. It runs in a worker process."""
    blocks = anonymised_blocks(document)
    return {
        "title": document.title,
        "values": paper_features(document) | compute_extra_features(document, blocks),
        "abstract": document.abstract,
        **excerpts(blocks),
        "figure_places": figure_places(document),
        "slips": list(find_anonymity_issues(document, path)),
        "hidden_text": document.hidden if document.can_show_hidden else None,
    }


def find_anonymity_issues(document: Document, path: Path) -> Iterator[AnonymityIssue]:
    """Yield the issues in the draft's author block, page header, PDF metadata and text."""
    if reveals_authors(lines := author_block(document.blocks)):
        names = ", ".join(lines)[:_MAX_QUOTE_LENGTH]
        yield AnonymityIssue("named authors", document.blocks[0].page, names)
    if PUBLISHED_HEADER in document.cues:
        yield AnonymityIssue("final version", 1, "The running head says that it is published.")
    if document.format == Format.PDF and (author := _author_in_properties(path)):
        yield AnonymityIssue("author in the file's properties", None, author[:_MAX_QUOTE_LENGTH])
    paragraphs = document.select(BlockKind.PARAGRAPH)
    pages_offering_code = {block.page for block in paragraphs if _CODE_OFFER.search(block.text)}
    for block in document.blocks:
        is_footnote = block.kind == BlockKind.FOOTNOTE
        if is_footnote or block.part not in (Part.FRONT, Part.REFERENCES):
            yield from _find_block_issues(block, is_footnote and block.page in pages_offering_code)


def _find_block_issues(block: Block, is_code_footnote: bool) -> Iterator[AnonymityIssue]:
    """Yield at most one issue a sentence. A link counts only if it seems to be the authors' own."""
    for sentence in sentences(block.text):
        is_claimed = is_code_footnote or block.part == Part.ABSTRACT or _CLAIM.search(sentence)
        checks = {
            "link": is_claimed and any(map(is_open_link, find_links(sentence))),
            "e-mail address": "@" in sentence and EMAIL.search(sentence),
            "acknowledgement": _ACKNOWLEDGEMENT.search(sentence),
            "own work cited as own": _SELF_CITATION.search(sentence),
        }
        if kind := next((kind for kind, present in checks.items() if present), None):
            yield AnonymityIssue(kind, block.page, " ".join(sentence.split())[:_MAX_QUOTE_LENGTH])


def _author_in_properties(path: Path) -> str | None:
    from peerscope.documents.native.pdfium import open_pdf

    with open_pdf(file_content(path)[0]) as pdf:
        author = str(pdf.get_metadata_value("Author")).strip()
    return None if re.search("anonym|^$", author, re.I) else author
