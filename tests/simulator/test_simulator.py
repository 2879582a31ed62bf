from statistics import fmean

import pytest

from helpers import column, write
from peerscope import Corpus, PeerscopeError
from peerscope.core.settings import Settings
from peerscope.corpus.families import describe_venue
from peerscope.features.table import FeatureStore
from peerscope.simulator import config, load
from peerscope.simulator.conference import Conference
from peerscope.simulator.config import Cycle, DemoConfig, Leak
from peerscope.simulator.load import load_demo

SMALL = DemoConfig(years=(2022, 2024), papers_per_year=25)
PAPERS = [paper for year in SMALL.years for paper in Conference(SMALL).papers(year)]
REVIEWS = [review for paper in PAPERS for review in paper.reviews]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    corpus = Corpus(tmp_path_factory.mktemp("demo"))
    load_demo(corpus, SMALL)
    return corpus


def test_the_tables_equal_the_truth_on_both_apis(demo):
    papers, threads = demo.table("papers"), demo.table("threads")
    for name in ("accepted", "withdrawn", "tier", "title"):
        assert column(papers, "paper_id", name) == {p.id: getattr(p, name) for p in PAPERS}
    for name, truth in (
        ("rating_initial", "rating_initial"),
        ("rating_latest", "rating_final"),
        ("n_author_replies", "answered"),
        ("n_reviewer_replies", "reviewer_replied"),
    ):
        assert column(threads, "review_id", name) == {r.id: getattr(r, truth) for r in REVIEWS}
    assert demo.table("notices").empty and demo.table("venues")["synthetic"].all()


def test_the_features_read_from_the_pdfs_equal_the_truth(demo):
    features = FeatureStore(demo).features(demo.view("submission").documents)
    for name, truth in (
        ("image_count", "figures"),
        ("table_count", "tables"),
        ("equation_count", "equations"),
        ("citations_in_text", "citations"),
    ):
        assert column(features, "paper_id", name) == {p.id: getattr(p.shape, truth) for p in PAPERS}
    assert column(features, "paper_id", "domain") == {p.id: p.domain for p in PAPERS}


def test_the_leaks_show_only_in_late_versions(demo):
    for phase, leaks in (("review", False), ("latest", True)):
        view = demo.view(phase)
        assert view.reviews["text"].str.contains("Update:").any() == leaks
        assert view.papers["abstract"].str.contains("https://").any() == leaks
        cued = view.documents["paper_id"][view.documents["cues"].notna()]
        assert set(cued) == {p.id for p in PAPERS if p.accepted and leaks}


@pytest.mark.parametrize("leak", Leak)
def test_each_leak_can_be_planted_alone(leak):
    paper, cycle = next(p for p in PAPERS if p.accepted), Cycle(2022)
    early, *_, late = cycle.snapshot_times()
    clean, leaky = (
        Conference(SMALL.model_copy(update={"leaks": leaks})) for leaks in ((), (leak,))
    )
    assert clean.pdf(paper, late) == clean.pdf(paper, early) == leaky.pdf(paper, early)

    def shown(conference):
        return [(conference.pdf(p, late), conference.forum(p, late)) for p in PAPERS[:12]]

    assert shown(leaky) != shown(clean)


def test_a_forum_grows_day_by_day():
    conference, cycle = Conference(SMALL), Cycle(2022)
    submitted, reviewed, *_ = cycle.snapshot_times()
    assert conference.forum(PAPERS[0], cycle.deadline.replace(month=9)) == []
    assert len(conference.forum(PAPERS[0], submitted)) == 1
    assert len(conference.forum(PAPERS[0], reviewed)) == 1 + len(PAPERS[0].reviews)


def test_the_last_year_has_the_form_and_the_ratings_of_iclr_2027(demo):
    assert column(demo.table("venues"), "venue", "accept_from") == {"demo2022": 6, "demo2024": 3}
    reviews = demo.table("reviews", "demo2024")
    assert reviews[["summary", "strengths", "weaknesses", "questions"]].notna().all(axis=None)
    assert set(reviews["informativeness"]) == {1, 2, 3} and reviews["contribution"].isna().all()
    papers = Conference(DemoConfig(papers_per_year=1500)).papers(2024)
    first = [review.rating_initial for paper in papers for review in paper.reviews]
    real = describe_venue("iclr2027", Settings()).rating_counts
    for rating, count in real.items():
        share = first.count(rating) / len(first)
        assert share == pytest.approx(count / sum(real.values()), abs=0.02)


@pytest.mark.parametrize("year", [2022, 2024])
def test_the_effects_are_the_stated_ones_and_length_only_seems_to_help(year):
    papers = Conference(DemoConfig(papers_per_year=5000)).papers(year)
    top = Cycle(year).form.scale[-1]
    answered = [r for p in papers for r in p.reviews if r.answered and r.rating_initial < top]

    def gain(reviews):
        return fmean(
            (r.rating_final > r.rating_initial) - r.rise_probability_unanswered for r in reviews
        )

    assert gain(r for r in answered if not r.new_results) == pytest.approx(0.10, abs=0.015)
    assert gain(r for r in answered if r.new_results) == pytest.approx(0.22, abs=0.015)
    long, short = (fmean(r.rise_probability for r in answered if r.long_reply == x) for x in (1, 0))
    assert long > short + 0.01


def test_loading_again_adds_nothing_and_another_seed_replaces_it(corpus):
    tiny = DemoConfig(years=(2022,), papers_per_year=2)
    for _ in range(2):
        assert load_demo(corpus, tiny) == ["demo2022"]
    first = corpus.view("latest")
    ids = set(first.outcomes["paper_id"])
    load_demo(corpus, tiny.model_copy(update={"seed": 1}))
    assert (first.batch, corpus.view("latest").batch) == (1, 2)
    assert not ids & set(corpus.table("papers")["paper_id"])


def test_an_earlier_releases_demo_is_replaced_whole(corpus, monkeypatch):
    tiny = DemoConfig(years=(2024,), papers_per_year=4)
    with monkeypatch.context() as earlier:
        earlier.setattr(load, "VERSION", 1)
        earlier.setattr(config, "FIRST_YEAR_OF_FOUR_POINTS", 9999)
        load_demo(corpus, tiny)
    assert corpus.table("ratings")["rating"].max() > 4
    load_demo(corpus, tiny)
    assert corpus.table("ratings")["rating"].max() <= 4 and corpus.table("notices").empty
    assert corpus.table("venues")["scale"].tolist() == ["1, 2, 3, 4"]


def test_the_demo_is_not_added_to_a_venue_on_another_scale(tmp_path):
    write(tmp_path / "peerscope.toml", "[venues.demo2024]\nscale = [1, 3, 5, 6, 8, 10]")
    with pytest.raises(PeerscopeError, match="another rating scale"):
        load_demo(Corpus(tmp_path), DemoConfig(years=(2024,), papers_per_year=1))
