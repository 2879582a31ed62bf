"""A version's rows depend on its rule alone, and other rows never get its name."""

import json
from dataclasses import replace

import pytest

from helpers import ms, unique_text, write
from peerscope import Corpus, PeerscopeError
from peerscope.benchmark import stated_ratings
from peerscope.benchmark.catalogue import TASKS, get_task
from peerscope.benchmark.dataset import load_task
from peerscope.core.digests import bucket
from peerscope.corpus import extraction
from peerscope.corpus.fetch.catalogue import public_sources
from peerscope.features import paper, review_mask
from public_sources import FORUM, forum, reviews

OF_2026 = [get_task(name) for name in ("acceptance-abstract", "review-rating", "review-decision")]
EVERY = range(60)
IN_THE_COPY = [n for n in EVERY if bucket(forum(2026, n)) != 4]


def whole_paper(n):
    content = {"title": f"Kites, Part {n}", "abstract": unique_text(n)}
    replies = [*reviews(2026, n, "weaknesses", [6, 8] if n % 2 else [2, 4])]
    return {"id": forum(2026, n), "mdate": ms("2025-10-08"), "content": content, "replies": replies}


def add(corpus, papers, name="forums-2026", seen="2025-11-17"):
    folder = corpus.workspace.root.with_suffix(".files")
    lines = write(folder / f"{name}.jsonl", "\n".join(map(json.dumps, papers)))
    accepted = write(folder / "a.txt", "".join(f"{FORUM}{forum(2026, n)}\n" for n in EVERY[1::2]))
    corpus.import_paths(lines, name=name, venue="iclr2026", seen=seen)
    corpus.import_paths(accepted, venue="iclr2026", all_accepted=True, seen="2026-05-31")
    return corpus


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    """The tasks of 2026, frozen on a made-up copy that lacks a fifth of the papers."""
    corpus = add(Corpus(tmp_path_factory.mktemp("copy") / "w"), map(whole_paper, IN_THE_COPY))
    return [replace(task, content=load_task(corpus, task).content) for task in OF_2026]


def test_more_papers_edits_and_other_imports_leave_a_version_as_it_is(corpus, frozen):
    papers = [whole_paper(n) for n in reversed(EVERY)]
    for whole in papers:
        first = whole["replies"][0]
        edit = first["content"] | {"weaknesses": {"value": "Edited."}, "rating": {"value": 0}}
        late = {"id": f"late{first['id']}", "number": 3, "tcdate": ms("2025-11-12T20:00")}
        whole["replies"] += [
            first | {"content": edit, "tmdate": ms("2025-11-12T09:00")},
            first | late | {"tmdate": late["tcdate"]},
        ]
    add(corpus, papers)
    camera_ready = {"title": "Kites", "abstract": "See https://github.com/kites/code."}
    later = [whole_paper(n) | {"mdate": ms("2026-03-01"), "content": camera_ready} for n in EVERY]
    add(corpus, [*later, *map(whole_paper, range(60, 70))], "crawl", "2026-04-01")
    for task in frozen:
        data = load_task(corpus, task)
        assert (data.edition, data.notes) == (f"{task.name}-v1", ())


def test_the_same_files_under_another_name_give_the_version_too(corpus, frozen):
    add(corpus, map(whole_paper, EVERY), "my-own-name")
    assert all(load_task(corpus, task).is_official for task in frozen)


def test_a_workspace_that_lacks_rows_is_told_so_and_gets_another_edition(corpus, frozen):
    lost = next(n for n in EVERY if bucket(forum(2026, n)) == 1)
    add(corpus, (whole_paper(n) for n in EVERY if n != lost))
    for task in frozen:
        data = load_task(corpus, task)
        assert not data.description["official"] and len(data.test) < task.content.n_test
        assert "To get the missing ones, run `peerscope fetch forums-2026" in data.notes[0]
        assert data.edition.startswith(f"{task.name}-v1-unofficial-")


def test_one_changed_test_label_is_another_edition(corpus, frozen):
    papers = [whole_paper(n) for n in EVERY]
    tested = next(whole for whole in papers if bucket(whole["id"]) == 1)
    tested["replies"][0]["content"]["rating"] = {"value": 10}
    data = load_task(add(corpus, papers), frozen[1])
    assert len(data.test) == frozen[1].content.n_test and "content differs" in data.notes[0]


def test_a_resubmitted_test_paper_leaves_the_train_split(corpus):
    papers = [whole_paper(n) for n in EVERY]
    trained, tested = (next(p for p in papers if bucket(p["id"]) == b) for b in (0, 1))
    trained["content"]["abstract"] = tested["content"]["abstract"]
    data = load_task(add(corpus, papers), OF_2026[0])
    assert [drop.ids for drop in data.dropped.drops] == [(trained["id"],)]
    assert trained["id"] not in set(data.train["paper_id"])


def test_a_private_review_is_in_no_task(corpus):
    papers = [whole_paper(n) for n in EVERY]
    for whole in papers:
        whole["replies"][0]["readers"] = ["ICLR.cc/2026/Conference"]
    data = load_task(add(corpus, papers).with_private(), OF_2026[1])
    assert set(data.test["label"]) == {4, 8}


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_a_workspace_with_only_decisions_names_the_sources_to_fetch(corpus, tmp_path, task):
    venue = task.parts[0].venues[0]
    decisions = write(tmp_path / "d.csv", "forum,decision\nFirst00001,accept\nOther00002,reject")
    corpus.import_paths(decisions, venue=venue)
    with pytest.raises(PeerscopeError, match=f"none of the rows.*fetch {' '.join(task.fetch)}`"):
        load_task(corpus, task)
    assert {source.name for source in public_sources(task.fetch)} >= set(task.fetch)


def test_the_stages_that_shape_the_inputs_are_those_that_the_versions_were_frozen_with():
    """If one has changed, run the benchmark `frozen-tasks`, and raise each task that it misses."""
    stages = (extraction, paper, review_mask, stated_ratings)
    assert [stage.VERSION for stage in stages] == [4, 3, 3, 1]
