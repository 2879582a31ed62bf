"""A simulated paper's content, as submitted or camera-ready."""

import random
from dataclasses import dataclass

from peerscope.core.chunks import chunks
from peerscope.documents.blocks import Block, BlockKind
from peerscope.simulator import prose
from peerscope.simulator.config import Leak
from peerscope.simulator.truth import PaperTruth

_SECTIONS = ("Introduction", "Related work", "Method", "Experiments", "Conclusion")
_SHARES = (4, 3, 5, 6, 1)
_SENTENCES_IN_A_PARAGRAPH = 5


@dataclass(frozen=True)
class Manuscript:
    running_head: str
    title: str
    authors: tuple[str, ...]
    """The lines of the author block."""
    abstract: str
    blocks: tuple[Block, ...]
    line_numbers: bool


def author_names(paper: PaperTruth) -> list[str]:
    return [f"Author {paper.number}{letter}" for letter in "ABCDEF"[: paper.n_authors]]


def abstract(paper: PaperTruth, leaks: frozenset[Leak]) -> str:
    rng = random.Random(f"{paper.id}/abstract")
    text = prose.sentences(rng, rng.randint(5, 9))
    return f"{text} {prose.CODE_LINK}" if Leak.CODE_LINK in leaks and rng.random() < 0.6 else text


def write(paper: PaperTruth, leaks: frozenset[Leak]) -> Manuscript:
    """With no `leaks`, the paper as it was submitted."""
    status = "Published" if Leak.PUBLISHED_HEADER in leaks else "Under review"
    anonymous = ("Anonymous authors", "Paper under double-blind review")
    named = (", ".join(author_names(paper)), "Simulated Institute, authors@demo.example")
    return Manuscript(
        running_head=f"{status} as a conference paper at DEMO {paper.year} (synthetic)",
        title=paper.title,
        authors=named if Leak.AUTHOR_NAMES in leaks else anonymous,
        abstract=abstract(paper, leaks),
        blocks=tuple(_blocks(paper, longer=Leak.LONGER_CAMERA_READY in leaks)),
        line_numbers=Leak.PUBLISHED_HEADER not in leaks,
    )


def _blocks(paper: PaperTruth, *, longer: bool) -> list[Block]:
    rng, shape = random.Random(f"{paper.id}/body"), paper.shape
    sentences = [prose.sentence(rng) for _ in range(shape.sentences)]
    cited = [f"Source{n} et al., {paper.year - rng.randint(1, 9)}" for n in range(shape.citations)]
    for work in cited:
        at = rng.randrange(len(sentences))
        sentences[at] = f"{sentences[at][:-1]} ({work})."
    homes = sorted(rng.choices(range(len(_SECTIONS)), _SHARES, k=len(sentences)))
    sections = [[s for s, h in zip(sentences, homes, strict=True) if h == n] for n in range(5)]
    extras = {
        "Method": [
            Block(BlockKind.EQUATION, f"L = E[ f(x) - y ] + {n} r(w) ({n})")
            for n in range(1, shape.equations + 1)
        ],
        "Experiments": [
            Block(kind, f"{kind.title()} {n}: {prose.sentence(rng)}")
            for kind, count in ((BlockKind.FIGURE, shape.figures), (BlockKind.TABLE, shape.tables))
            for n in range(1, count + 1)
        ],
    }
    added = random.Random(f"{paper.id}/camera-ready")
    sections[3] += [prose.sentence(added) for _ in range(added.randint(5, 25) * longer)]
    blocks = []
    for number, (name, own) in enumerate(zip(_SECTIONS, sections, strict=True), 1):
        blocks += [*_section(f"{number} {name}", own), *extras.get(name, [])]
    blocks.append(Block(BlockKind.HEADING, "References"))
    for work in cited:
        author, year = work.split(", ")
        blocks.append(
            Block(BlockKind.REFERENCE, f"{author} {prose.title(rng)[1]}. In DEMO, {year}.")
        )
    if length := shape.appendix_sentences + added.randint(5, 30) * longer:
        blocks += _section("A Further details", [prose.sentence(rng) for _ in range(length)])
    return blocks


def _section(heading: str, sentences: list[str]) -> list[Block]:
    paragraphs = map(" ".join, chunks(sentences, _SENTENCES_IN_A_PARAGRAPH))
    return [Block(BlockKind.HEADING, heading), *(Block(BlockKind.PARAGRAPH, p) for p in paragraphs)]
