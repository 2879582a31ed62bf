"""The 29 white-box features: their names, groups and definitions."""

from typing import NamedTuple


class Feature(NamedTuple):
    name: str
    group: str
    definition: str


_GROUPS = {
    "structure": {
        "total_words": "Words in the whole paper, without formulas",
        "total_pages": "Pages; null from Markdown, and from text without form feeds",
        "header_count": "Headings of every level, without the title",
        "section_balance_variance": (
            "Variance of the main sections' shares of the main text; null under two sections"
        ),
        "words_per_page": "Total words over total pages; null without pages",
    },
    "visual content": {
        "avg_caption_length": "Mean words in a figure's or a table's caption; null without any",
        "image_density": "Figures per 1,000 words",
        "table_density": "Tables per 1,000 words",
        "image_count": "Figures with distinct numbered captions, or all if none has a caption",
        "equation_density": "Displayed equations per 1,000 words",
        "table_count": "Tables, counted in the same way",
        "equation_count": "Displayed equations; one with several numbers counts for each",
    },
    "citation engagement": {
        "citations_in_text": "Works cited in the main text, by author and year or by number",
        "citation_density": "Those citations per 1,000 words of the main text",
    },
    "methodological rigour": {
        "dataset_mentions": "Uses of data set, benchmark and corpus in the main text",
        "metrics_mentions": "Names of measures in the main text, such as accuracy, F1 or BLEU",
        "baseline_mentions": "Uses of baseline and state of the art in the main text",
        "statistical_tests": (
            "Mentions of tests, p-values, intervals and error bars in the main text"
        ),
        "experiment_count": "Headings in the main text about experiments, results or ablations",
    },
    "writing quality": {
        "abstract_word_count": "Words in the abstract; null if none is found",
        "avg_sentence_length": "Mean words in a sentence of the main text's paragraphs",
    },
    "novelty and contribution": {
        "novel_method_claims": "Claims such as novel, we propose or for the first time",
        "comparison_studies": "Words of comparison, such as compared, outperforms or versus",
        "contribution_statements": "Statements such as contribution, we show or we demonstrate",
    },
    "appendix material": {
        "appendix_word_count": "Words in the appendix",
        "appendix_header_count": "Headings in the appendix",
        "appendix_image_count": "Figures in the appendix",
        "appendix_table_count": "Tables in the appendix",
        "appendix_equation_count": "Displayed equations in the appendix",
    },
}

FEATURES = tuple(
    Feature(name, group, definition)
    for group, members in _GROUPS.items()
    for name, definition in members.items()
)
NAMES = tuple(feature.name for feature in FEATURES)
APPENDIX_NAMES = tuple(_GROUPS["appendix material"])
