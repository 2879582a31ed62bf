"""The crawl takes a venue's scale and form from its review invitation."""

import pytest
from openreview.stages import arr_content, default_content

from crawling import V1, demo_site, new_corpus, run
from helpers import GROUP, review, submission
from peerscope.core.venue_facts import Form
from peerscope.corpus.crawl.review_form import accept_from, read_form
from peerscope.corpus.facts import venue_facts
from peerscope.corpus.families import describe_venue
from standin.api import error
from standin.invitations import choice, invitation
from standin.sites import fixed_site

TEN = list(range(1, 11))


def read_facts(corpus, venue):
    with corpus.record.snapshot() as snapshot:
        return venue_facts(snapshot, venue, corpus.workspace.settings).facts


def on_v2(content):
    return {"edit": {"note": {"content": content}}}


@pytest.mark.parametrize(
    "shape",
    [
        {"reply": {"content": default_content.review}},
        on_v2(default_content.review_v2),
        {"edit": {"invitation": on_v2(default_content.review_v2)}},
    ],
    ids=["v1", "v2", "v2 template"],
)
def test_openreviews_default_form_is_read(shape):
    form = {"review_rating": "rating", "review_text": ["review"]}
    form["review_scores"] = {"confidence": [1, 2, 3, 4, 5]}
    assert read_form(shape, Form()) == {"scale": TEN, "accept_from": 6, "form": form}


def test_arrs_form_gives_the_shipped_scale_and_no_threshold(corpus):
    stated = read_form(on_v2(arr_content.arr_official_review_content), Form())
    shipped = describe_venue("arr2025-february", corpus.workspace.settings)
    assert tuple(stated["scale"]) == shipped.scale and "accept_from" not in stated
    assert tuple(stated["form"]["review_text"][:4]) == shipped.form.review_text


@pytest.mark.parametrize(
    ("param", "scale", "threshold"),
    [
        ({"type": "string", "enum": ["3: weak accept", "-1: reject"]}, [-1, 3], 3),
        ({"type": "integer", "enum": [2, 1]}, [1, 2], None),
        ({"type": "integer", "range": [1, 10]}, TEN, None),
        ({"type": "integer", "minimum": 0, "maximum": 2}, [0, 1, 2], None),
        ({"type": "string", "regex": "^[1-3]$"}, [1, 2, 3], None),
        ({"type": "integer", "range": [0, 9999999999999]}, None, None),
        ({"type": "float", "range": [0, 1]}, None, None),
        ({"type": "string", "enum": [None, {}, "Accept"]}, None, None),
        ({"type": "integer", "range": "wide"}, None, None),
    ],
)
def test_each_way_to_define_a_rating(param, scale, threshold):
    stated = read_form(on_v2({"rating": {"value": {"param": param}}, "odd": None}), Form())
    assert (stated.get("scale"), stated.get("accept_from")) == (scale, threshold)


@pytest.mark.parametrize(
    ("labels", "threshold"),
    [
        (["below the acceptance threshold. But may be accepted", "above it, or rejected"], 2),
        (["Reject", "Borderline: reasons to accept and to reject", "Accept"], 3),
        (["Not acceptable", "Acceptable"], 2),
        (["Reject", "", "Accept"], None),
        (["Accept", "Reject"], None),
        (["poor", "good"], None),
    ],
)
def test_the_threshold_is_taken_only_where_the_labels_show_it(labels, threshold):
    assert accept_from(dict(enumerate(labels, 1))) == threshold


@pytest.mark.parametrize("year", [V1, 2024])
def test_an_undescribed_venue_gets_its_form_from_its_invitation(serve, tmp_path, messages, year):
    site, corpus = demo_site(year, papers=3, phase=1), new_corpus(tmp_path)
    serve(site)
    run(corpus, site, pdfs=False)
    facts, form = read_facts(corpus, site.cycle.venue), site.cycle.form
    assert (facts.scale, facts.accept_from, messages) == (form.scale, form.accept_from, [])
    assert facts.form.review_text[:3] == (form.summary, form.strengths, form.weaknesses)
    assert facts.form.review_scores.keys() == {"confidence", *form.subscores}


def test_the_last_invitation_corrects_a_shipped_scale_and_the_settings_stand(serve, tmp_path):
    site = fixed_site(GROUP, 1, [submission("a"), review("r", "a", 2)])
    serve(site)
    corpus = new_corpus(tmp_path)
    for labels, threshold in (
        ({1: "reject", 2: "accept"}, 2),
        ({1: "bad", 2: "so", 3: "good"}, None),
    ):
        site.review_invitation = invitation(1, {"rating": choice(1, labels)})
        site.at = site.at.replace(day=site.at.day + 1)
        run(corpus, site)
        facts = read_facts(corpus, "iclr2021")
        assert (facts.scale, facts.accept_from, facts.rating_counts) == ((*labels,), threshold, {})
    stated = new_corpus(tmp_path, "[venues.iclr2021]\nscale = [2, 4]")
    assert read_facts(stated, "iclr2021").scale == (2, 4)


@pytest.mark.parametrize("fault", ["private", "shown to a chair alone", "failing"])
def test_without_the_invitation_it_says_once_how_to_state_the_scale(
    serve, tmp_path, messages, fault
):
    site, corpus = demo_site(2024, papers=3, phase=1), new_corpus(tmp_path, retries=0)
    standin = serve(site)
    if fault == "failing":
        standin.inject(lambda request: request.path == "/invitations", lambda *_: error(500, ""), 9)
    else:
        site.review_invitation["readers"] = [site.group]
        standin.is_chair = fault != "private"
    results = [run(corpus, site) for _ in range(2)]
    assert results[0].venues["demo2024"].new_pdfs == 3 and not results[0].problems
    [message] = messages
    assert read_facts(corpus, "demo2024").scale == ()
    advised = new_corpus(tmp_path, message.partition("\n")[2])
    assert read_facts(advised, "demo2024").accept_from == 3
