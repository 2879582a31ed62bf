"""Extra features of a paper's structure and wording, for the stacked model and for `assess`.

They use the anonymised main text and the references, so an appendix or camera-ready wording has no
effect. They skip numbers and symbols, so a parser's way of writing formulas matters little.
"""

import re
from collections import Counter
from statistics import fmean, median

from peerscope.documents.blocks import Block, BlockKind, Part
from peerscope.documents.document import Document
from peerscope.documents.patterns import CAPTION
from peerscope.features import wording

_WORDS_TO_COUNT = {
    "appendix_mentions": "appendix appendices supplementary supplement",
    "figure_mentions": "figure figures fig",
    "table_mentions": "table tables tab",
    "section_mentions": "section sections sec",
    "theorem_mentions": "theorem theorems lemma proposition corollary proof",
    "ablation_mentions": "ablation ablations ablate",
    "limitation_mentions": "limitation limitations",
    "seed_mentions": "seeds runs deviation",
}
_WORDS_PER_THOUSAND = {
    "we_rate": "we our us",
    "the_rate": "the",
    "of_rate": "of",
    "passive_rate": "is are was were been",
    "hedge_rate": "may might could likely suggests suggest hypothesize believe possibly perhaps",
    "contrast_rate": "however while whereas despite although yet but unlike instead contrast",
    "finding_rate": "find found observe show shows reveal reveals demonstrate",
    "emphasis_rate": "surprisingly interestingly importantly notably crucially remarkably",
    "proposing_rate": "proposed propose proposes",
    "toy_data_rate": "mnist svhn toy synthetic",
}
_SECTIONS = {
    "introduction_share": re.compile("introduction", re.I),
    "related_work_share": re.compile("related|background|prior|previous|preliminar", re.I),
    "experiments_share": re.compile("experiment|evaluation|empirical|results|ablation", re.I),
    "conclusion_share": re.compile("conclu|discussion|future", re.I),
}
_YEAR = re.compile(r"[ (]((?:19|20)\d\d)[a-z]?[.,)]")
_TOP_VENUE = re.compile(
    "NeurIPS|NIPS|ICML|ICLR|[Nn]eural [Ii]nformation|Learning Representations|Machine Learning"
)
_FIRST_WORDS = 2000

NAMES = (
    *("main_words", "main_figures", "main_tables", "main_headings", "main_equations"),
    *("caption_words", "title_words", "word_length", "vocabulary", "questions", "parentheses_rate"),
    *("references", "reference_age", "preprint_share", "top_venue_share"),
    *_WORDS_TO_COUNT,
    *_WORDS_PER_THOUSAND,
    *_SECTIONS,
)


def compute_extra_features(document: Document, anonymised: list[Block]) -> dict[str, float | None]:
    """Return the features in `NAMES`, given a document and its anonymised blocks."""
    prose = [block for block in anonymised if block.kind == BlockKind.PARAGRAPH]
    text = wording.without_formulas("\n".join(block.text for block in prose))
    words = wording.real_words(text)
    tally, thousands = Counter(words), max(len(words), 1) / 1000
    main = [block for block in document.blocks if block.part in (Part.ABSTRACT, Part.BODY)]
    floats = [block for block in main if block.kind in (BlockKind.FIGURE, BlockKind.TABLE)]
    captions = {(b.kind, m[2]): b.text for b in floats if (m := CAPTION.match(b.text))}
    caption_text = wording.without_formulas(" ".join(captions.values()))
    kinds = Counter(kind for kind, _ in captions)

    def occurrences(listed: str) -> int:
        return sum(tally[word] for word in listed.encode().split())

    values: dict[str, float | None] = {
        "main_words": len(words),
        "main_figures": kinds[BlockKind.FIGURE],
        "main_tables": kinds[BlockKind.TABLE],
        "main_headings": sum(b.kind == BlockKind.HEADING and b.level != 0 for b in anonymised),
        "main_equations": sum(len(b.numbers) or 1 for b in main if b.kind == BlockKind.EQUATION),
        "caption_words": len(wording.real_words(caption_text)),
        "title_words": len((document.title or "").split()),
        "word_length": fmean(map(len, words)) if words else None,
        "vocabulary": len(set(words[:_FIRST_WORDS])),
        "questions": text.count("?"),
        "parentheses_rate": text.count(" (") / thousands,
        **_reference_features([block.text for block in document.select(BlockKind.REFERENCE)]),
        **{name: occurrences(listed) for name, listed in _WORDS_TO_COUNT.items()},
        **{name: occurrences(listed) / thousands for name, listed in _WORDS_PER_THOUSAND.items()},
        **_section_shares(anonymised),
    }
    return {name: values[name] for name in NAMES}


def _reference_features(entries: list[str]) -> dict[str, float | None]:
    """Describe the references. A file has no date, so age counts from the 90th percentile year."""
    years = sorted(int(matches[-1]) for entry in entries if (matches := _YEAR.findall(entry)))
    count, top = len(entries), sum(bool(_TOP_VENUE.search(entry)) for entry in entries)
    return {
        "references": count,
        "reference_age": years[int(0.9 * len(years))] - median(years) if years else None,
        "preprint_share": sum("arxiv" in e.lower() for e in entries) / count if count else None,
        "top_venue_share": top / count if count else None,
    }


def _section_shares(blocks: list[Block]) -> dict[str, float]:
    sizes: Counter[str | None] = Counter()
    section = None
    for block in blocks:
        if block.level == 1:
            section = next((n for n, regex in _SECTIONS.items() if regex.search(block.text)), None)
        elif block.kind == BlockKind.PARAGRAPH:
            sizes[section] += len(block.text)
    return {name: sizes[name] / max(sizes.total(), 1) for name in _SECTIONS}
