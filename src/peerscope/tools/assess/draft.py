"""What `assess` and a saved model read in a draft."""

from pathlib import Path
from typing import Any

from peerscope.documents.anonymise import anonymised_blocks
from peerscope.documents.excerpts import excerpts, figure_places
from peerscope.documents.model import Document
from peerscope.features.paper import paper_features
from peerscope.features.traits import paper_traits
from peerscope.tools.assess.anonymity import find_slips

LABELS = {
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
"""Measures of the main text that come out alike from a PDF and from its Markdown."""


def paper_inputs(document: Document) -> dict[str, float | str | None]:
    """Return a document's features, traits, abstract and anonymised body.

    That is the row which a saved model of acceptance reads, unless it needs an embedding:
    `load_predictor(folder).predict(pd.DataFrame([paper_inputs(read_document("paper.pdf"))]))`.
    """
    blocks = anonymised_blocks(document)
    measures = paper_features(document) | paper_traits(document, blocks)
    return {**measures, "abstract": document.abstract, "body": excerpts(blocks)["body"]}


def read_draft(document: Document, path: Path) -> dict[str, Any]:
    blocks = anonymised_blocks(document)
    return {
        "title": document.title,
        "values": paper_features(document) | paper_traits(document, blocks),
        "abstract": document.abstract,
        **excerpts(blocks),
        "figure_places": figure_places(document),
        "slips": find_slips(document, path),
        "hidden_text": document.hidden if document.can_show_hidden else None,
    }
