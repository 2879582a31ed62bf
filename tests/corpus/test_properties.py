"""What holds for any history of imports, and for any paper."""

import datetime as dt

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import (
    all_tables,
    assert_same_tables,
    comment,
    decision,
    review,
    submission,
    write,
    write_notes,
)
from peerscope import Corpus, anonymise, read_document

SEEDED = {"derandomize": True, "database": None, "deadline": None}
PAPERS = st.sampled_from("ab")
DAYS = st.dates(dt.date(2020, 10, 1), dt.date(2021, 2, 1)).map(str)
NOTES = st.one_of(
    st.builds(submission, PAPERS, DAYS, title=st.sampled_from(["One", "Two"])),
    st.builds(lambda p, *rest: review(f"r{p}", p, *rest), PAPERS, st.integers(4, 6), DAYS),
    st.builds(lambda p, day: comment(f"c{p}", p, f"r{p}", day), PAPERS, DAYS),
    st.builds(decision, PAPERS, st.sampled_from(["Reject", "Accept (Poster)"]), DAYS),
)
BATCHES = st.tuples(
    st.lists(NOTES, min_size=1, max_size=5),
    st.fixed_dictionaries(
        {"name": st.sampled_from("xy")},
        optional={"seen": st.sampled_from(["2021-03-01", "2021-04-01"])},
    ),
)


@pytest.mark.long
@settings(max_examples=15, **SEEDED)
@given(st.lists(BATCHES, min_size=1, max_size=3), BATCHES, st.data())
def test_order_repetition_and_an_undone_batch_leave_no_trace(tmp_path_factory, wanted, stray, data):
    folder = tmp_path_factory.mktemp("record")
    plain, muddled = Corpus(folder / "plain"), Corpus(folder / "muddled")

    def add(corpus, notes, options):
        return corpus.import_paths(write_notes(folder / "notes.jsonl", *notes), **options).batch

    for batch in wanted:
        add(plain, *batch)
    stray = (stray[0], stray[1] | {"name": "stray"})
    for batch in data.draw(st.permutations([*wanted, wanted[0], stray])):
        number = add(muddled, data.draw(st.permutations(batch[0])), batch[1])
        if batch is stray:
            mistake = number
    muddled.undo(mistake)
    assert_same_tables(all_tables(plain), all_tables(muddled))


WORDS = st.text("bdgkaeiou", min_size=5, max_size=9)
NAMES = st.tuples(WORDS, WORDS).map(lambda words: "Z{} Y{}".format(*words))
PLAIN = st.lists(WORDS, min_size=3, max_size=8).map(
    lambda words: " ".join(words).capitalize() + "."
)
IDENTIFYING = st.builds(
    str.format,
    st.sampled_from(
        [
            "Our code is at https://{0}.org/{1}.",
            "See {0}.github.io/{1} for more.",
            "Write to {0}@{1}.edu about it.",
            "We thank {0} and {1} for comments.",
            "This work was supported by the {0} {1} fund.",
        ]
    ),
    WORDS,
    WORDS,
)


@settings(max_examples=100, **SEEDED)
@given(st.lists(NAMES, min_size=1, max_size=4), st.lists(PLAIN, min_size=1, max_size=6), st.data())
def test_a_paper_reads_the_same_whoever_signed_it(tmp_path_factory, names, sentences, data):
    file = tmp_path_factory.mktemp("paper") / "paper.md"

    def anonymised(authors, body, end=""):
        parts = [
            "# Title",
            authors,
            "# Abstract",
            "Short.",
            "# 1 Introduction",
            " ".join(body),
            end,
        ]
        return anonymise(read_document(write(file, "\n\n".join(parts))))

    signed = list(sentences)
    for sentence in data.draw(st.lists(IDENTIFYING, max_size=3)):
        signed.insert(data.draw(st.integers(0, len(signed))), sentence)
    thanks = f"# Acknowledgments\n\n{names[0]} had a grant."
    submitted = anonymised("Anonymous authors", sentences)
    assert anonymised(", ".join(names), signed, thanks) == submitted
    assert submitted.endswith(" ".join(sentences))
    assert names[0] not in anonymised(", ".join(names), [f"As {names[0]} showed, it works."])
