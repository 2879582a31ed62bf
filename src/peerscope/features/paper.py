"""Computes the 29 white-box features of one document. `catalogue` defines them."""

import re
from collections import Counter
from pathlib import Path
from statistics import fmean, pvariance
from typing import Any

from peerscope.documents.blocks import Block, BlockKind, Part
from peerscope.documents.document import Document
from peerscope.documents.patterns import CAPTION, is_statement
from peerscope.features import wording
from peerscope.features.catalogue import NAMES

VERSION = 3
"""Increment it when a feature, an extra feature, a cue, a sketch or the anonymised text changes."""

_MAIN = (Part.ABSTRACT, Part.BODY)
_KINDS = {"image": BlockKind.FIGURE, "table": BlockKind.TABLE, "equation": BlockKind.EQUATION}
_EXPERIMENT = re.compile(r"experiment|evaluation|empirical|ablation|results", re.IGNORECASE)


def paper_features(document: Document) -> dict[str, float | None]:
    """Return the 29 features by name. One that the document's format can't give is None.

    Args:
        document: A parsed paper. Its main text is the abstract and the body, up to the references
            or the appendix.

    Example:
        >>> paper_features(read_document("paper.pdf"))["total_words"]
    """
    blocks = document.blocks
    texts = [
        "" if b.kind == BlockKind.EQUATION else wording.without_formulas(b.text) for b in blocks
    ]
    sizes = [len(text.split()) for text in texts]
    words: Counter[Part] = Counter()
    prose, prose_words, abstract_words = [], 0, 0
    for block, text, size in zip(blocks, texts, sizes, strict=True):
        words[block.part] += size
        if block.kind == BlockKind.PARAGRAPH and block.part in _MAIN:
            prose.append(text)
            prose_words += size
            abstract_words += size if block.part == Part.ABSTRACT else 0
    main_text = "\n".join(prose)
    total = words.total()
    counted = _blocks_to_count(blocks)
    in_paper = Counter(block.kind for block in counted)
    in_appendix = Counter(block.kind for block in counted if block.part == Part.APPENDIX)
    captions = [
        len(text[label.end() :].split())
        for block, text in zip(blocks, texts, strict=True)
        if block.kind in (BlockKind.FIGURE, BlockKind.TABLE) and (label := CAPTION.match(text))
    ]
    citations = wording.count_citations(main_text)
    values: dict[str, float | None] = {
        "total_words": total,
        "total_pages": document.pages,
        "header_count": in_paper[BlockKind.HEADING],
        "section_balance_variance": _section_balance(blocks, sizes),
        "words_per_page": _ratio(total, document.pages),
        "avg_caption_length": fmean(captions) if captions else None,
        "citations_in_text": citations,
        "citation_density": _ratio(1000 * citations, sum(words[part] for part in _MAIN)),
        "experiment_count": sum(
            bool(_EXPERIMENT.search(b.text)) for b in document.select(BlockKind.HEADING, Part.BODY)
        ),
        "abstract_word_count": abstract_words or None,
        "avg_sentence_length": _ratio(prose_words, wording.count_sentences(main_text)),
        "appendix_word_count": words[Part.APPENDIX],
        "appendix_header_count": in_appendix[BlockKind.HEADING],
        **wording.count_phrases(main_text),
    }
    for name, kind in _KINDS.items():
        values[f"{name}_count"] = in_paper[kind]
        values[f"{name}_density"] = _ratio(1000 * in_paper[kind], total)
        values[f"appendix_{name}_count"] = in_appendix[kind]
    return {name: values[name] for name in NAMES}


def features_as_json(document: Document, path: Path) -> dict[str, Any]:
    """Return the JSON object that `peerscope features` prints for one file."""
    return {"features": paper_features(document)}


def _blocks_to_count(blocks: tuple[Block, ...]) -> list[Block]:
    """Return the blocks without the title, and with one block for each numbered figure or table.

    Converters cut long tables in pieces and turn formulas into pictures, none with a caption. An
    equation block is repeated for each of its numbers, since parsers split those differently.
    """
    floats = [b for b in blocks if b.kind in (BlockKind.FIGURE, BlockKind.TABLE)]
    numbered = {(b.kind, b.part, m[2]): b for b in floats if (m := CAPTION.match(b.text))}
    captioned = {block.kind for block in numbered.values()}
    others = (b for b in blocks if b.level != 0 and b.kind not in captioned)
    return [*(b for b in others for _ in b.numbers or [None]), *numbered.values()]


def _ratio(numerator: float, denominator: float | None) -> float | None:
    return numerator / denominator if denominator else None


def _section_balance(blocks: tuple[Block, ...], sizes: list[int]) -> float | None:
    """Return the variance of the top-level sections' proportions of the body's words."""
    sections: list[int] = []
    counting = False
    for block, size in zip(blocks, sizes, strict=True):
        if block.part != Part.BODY:
            continue
        if block.level == 1:
            counting = not is_statement(block.text)
            if counting:
                sections.append(0)
        if counting:
            sections[-1] += size
    whole = sum(sections)
    return pvariance([size / whole for size in sections]) if len(sections) > 1 and whole else None
