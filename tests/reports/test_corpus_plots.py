import pytest
from matplotlib.figure import Figure

from helpers import decision, review, submission, write_notes
from peerscope.reports.corpus_plots import rating_plots


@pytest.mark.parametrize(
    ("common", "rare", "drawn"),
    [(20, 9, {4: 0}), (20, 10, {4: 0, 8: 100}), (2000, 10, {4: 0})],
)
def test_a_rating_that_few_papers_have_is_not_drawn(corpus, tmp_path, common, rare, drawn):
    papers = [(4, "Reject")] * common + [(8, "Accept (Poster)")] * rare
    notes = [
        note
        for n, (rating, outcome) in enumerate(papers)
        for note in (
            submission(f"p{n}"),
            review(f"r{n}", f"p{n}", rating),
            decision(f"p{n}", outcome),
        )
    ]
    corpus.import_paths(write_notes(tmp_path / "notes.jsonl", *notes))
    *_, plot = rating_plots(corpus, {"iclr2021": "iclr2021"}, flags="")
    plot.draw(axes := Figure().subplots())
    [line] = axes.lines
    assert dict(line.get_xydata()) == drawn
