import pytest

from helpers import REPOSITORY, column, markdown, write
from peerscope import Corpus, PeerscopeError, paper_features, read_document
from peerscope.features.catalogue import FEATURES
from peerscope.features.domains import Domains
from peerscope.features.table import FeatureStore
from peerscope.features.wording import count_citations, count_sentences

PAPER = """\
# Two Words

# Abstract

We propose a novel method.

# 1 Introduction

Our contribution outperforms the state-of-the-art baseline (One et al., 2020; Two, 2021).

$$
x = 1
$$

# 2 Experiments

Accuracy $a + b$ rose on both datasets. We show a t-test.

![](a.png)
Figure 1: Three word caption.

# References

One. A novel dataset. 2020.

# A More

Extra words here.

Table 1: Numbers.
"""


def test_each_feature_of_a_paper_counted_by_hand(tmp_path):
    main = (1 + 5) + (2 + 12) + (2 + 9 + 5)
    words = 2 + main + (1 + 5) + (2 + 3 + 3)
    assert paper_features(read_document(write(tmp_path / "a.md", PAPER))) == pytest.approx(
        {
            "total_words": words,
            "total_pages": None,
            "header_count": 5,
            "section_balance_variance": (14 / 30 - 0.5) ** 2,
            "words_per_page": None,
            "avg_caption_length": (3 + 1) / 2,
            "image_density": 1000 / words,
            "table_density": 1000 / words,
            "image_count": 1,
            "equation_density": 1000 / words,
            "table_count": 1,
            "equation_count": 1,
            "citations_in_text": 2,
            "citation_density": 2000 / main,
            "dataset_mentions": 1,
            "metrics_mentions": 1,
            "baseline_mentions": 2,
            "statistical_tests": 1,
            "experiment_count": 1,
            "abstract_word_count": 5,
            "avg_sentence_length": (5 + 12 + 9) / 4,
            "novel_method_claims": 2,
            "comparison_studies": 1,
            "contribution_statements": 2,
            "appendix_word_count": 8,
            "appendix_header_count": 1,
            "appendix_image_count": 0,
            "appendix_table_count": 1,
            "appendix_equation_count": 0,
        }
    )


def test_there_are_29_in_seven_groups_and_the_docs_define_each():
    assert len(FEATURES) == 29 and len({feature.group for feature in FEATURES}) == 7
    docs = (REPOSITORY / "docs" / "features.md").read_text()
    assert [f.name for f in FEATURES if f"| `{f.name}` | {f.definition} |" not in docs] == []


@pytest.mark.parametrize(
    ("text", "citations"),
    [
        ("as One (2020) and (Two, 1999a; Three & Four, 2021) show", 3),
        ("as [1], [2, 5] and [7-9] show", 6),
        ("in 2020, We used 2048 units (since 2019) in [0, 1]", 0),
    ],
)
def test_citations(text, citations):
    assert count_citations(text) == citations


def test_abbreviations_end_no_sentence():
    assert count_sentences("See Fig. A, e.g. One et al. Two agree. It is 0.5. Really?") == 3


def test_texts_cut_at_the_references_say_nothing_about_appendices(corpus, tmp_path):
    corpus.import_paths(
        write(tmp_path / "cut.md", markdown("A")), venue="iclr2021", cut_after_references=True
    )
    corpus.import_paths(write(tmp_path / "whole.md", markdown("B")), venue="iclr2021")
    features = FeatureStore(corpus).features(corpus.view("latest").documents)
    assert column(features, "paper_id", "appendix_word_count") == {"cut": None, "whole": 0}


def test_only_new_files_are_parsed_and_measured(corpus, tmp_path):
    store = FeatureStore(corpus)
    corpus.import_paths(write(tmp_path / "a.md", markdown("A")), venue="iclr2021")
    store.write_tables(["iclr2021"])
    corpus.import_paths(write(tmp_path / "b.md", markdown("B")), venue="iclr2021")
    new = column(corpus.table("files"), "paper_id", "sha256")["b"]
    assert corpus.unparsed_files() == [{new: "markdown"}]
    assert store.pending(corpus.table("documents")) == [[new]]


@pytest.mark.parametrize(
    ("title", "domain"),
    [
        ("Large Language Models See Images", "LLM"),
        ("TEXT-TO-IMAGE DIFFUSION", "CV"),
        ("Offline RL, Revisited", "RL"),
        ("Tight Bounds for SGD", "theory"),
        ("A World of Curling Boundaries", "other"),
        (None, None),
    ],
)
def test_domains(title, domain):
    assert Domains().assign(title) == domain


def test_users_can_replace_the_table_of_domains(tmp_path):
    write(tmp_path / "peerscope.toml", 'domains = "mine.csv"')
    write(tmp_path / "mine.csv", "Domain;Keywords\ngraphs;graph, gnn")
    domains = Domains.for_workspace(Corpus(tmp_path).workspace)
    assert [domains.assign(title) for title in ("On GNNs", "On Images")] == ["graphs", "other"]
    with pytest.raises(PeerscopeError, match="line 2"):
        Domains(write(tmp_path / "bad.csv", "domain,keywords\ngraphs,"))
