import hashlib
import json
import re

import pandas as pd
import pytest

from helpers import REPOSITORY, files_in, python, write
from peerscope import PeerscopeError
from peerscope.benchmark.audit import audit_task
from peerscope.benchmark.catalogue import TASKS, get_task
from peerscope.benchmark.dataset import load_task
from peerscope.benchmark.export import export_task
from peerscope.benchmark.scores import read_scores
from peerscope.features.text_cues import CODE_LINK, find_cues

LATE_CUES = {CODE_LINK, "published_header", "review_update", "score_raised", "score_lowered"}
LOAD = """
import datasets, json, sys
loaded = [datasets.load_dataset(folder) for folder in sys.argv[1:]]
print(json.dumps([{name: split.to_dict() for name, split in each.items()} for each in loaded]))
"""


def cues_in(texts):
    return LATE_CUES & {cue for text in texts for cue in find_cues(text)}


def splits(folder):
    return [pd.read_parquet(folder / f"{name}.parquet") for name in ("train", "test")]


def test_pandas_and_datasets_read_every_task_and_only_train_has_labels(demo, tmp_path):
    folders, ids = [tmp_path / task.name for task in TASKS], []
    for task, folder in zip(TASKS, folders, strict=True):
        export_task(data := load_task(demo, task), folder)
        train, test = splits(folder)
        assert set(test) - {"paper"} == {"id", "venue", *task.inputs}
        assert list(train) == [*test, "label"] and test["id"].is_monotonic_increasing
        assert set(data.train["paper_id"]).isdisjoint(data.test["paper_id"])
        assert audit_task(data).verdict == "clean"
        ids += [*train["id"], *test["id"]]
        summary = json.loads((folder / "checksum.json").read_text())
        for name, digest in summary["files"].items():
            assert hashlib.sha256((folder / name).read_bytes()).hexdigest() == digest
        card = (folder / "README.md").read_text()
        assert "Synthetic data" in card and summary["checksum"] in card and not summary["official"]
    assert len(set(ids)) == len(ids)

    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hf")}
    result = python("-c", LOAD, *map(str, folders), **offline)
    assert result.returncode == 0, result.stderr
    for folder, loaded in zip(folders, json.loads(result.stdout), strict=True):
        train, test = splits(folder)
        assert loaded["train"]["label"] == list(train["label"])
        assert loaded["test"]["id"] == list(test["id"]) and set(loaded["test"]["label"]) == {None}


def test_the_inputs_and_labels_are_those_of_their_phase(demo):
    def rows(name):
        data = load_task(demo, get_task(name))
        return pd.concat([data.train, data.test])

    latest = demo.view("latest")
    assert cues_in(latest.papers["abstract"]) and cues_in(latest.reviews["text"])
    assert not cues_in(rows("acceptance-abstract")["abstract"])
    assert not cues_in(rows("acceptance-text")["text"])
    assert not cues_in(r["text"] for listed in rows("review-decision")["reviews"] for r in listed)
    truth = latest.review_ratings.set_index("review_id")
    first, final = truth["rating_first"], truth["rating_final"]
    rated, rises = (rows(name).set_index("review_id") for name in ("review-rating", "rating-rise"))
    assert not cues_in(rated["text"]) and rated["label"].to_dict() == first.to_dict()
    assert rises["label"].eq((final > first)[rises.index]).all()
    for row in rises.itertuples():
        panel = first[truth["paper_id"] == row.paper_id]
        assert sorted([row.rating, *row.other_ratings]) == sorted(panel)


def test_an_export_repeats_itself_and_spares_other_files(demo, tmp_path):
    data = load_task(demo, get_task("acceptance-abstract"))
    write(tmp_path / "out/scores.csv", "mine")
    export_task(data, tmp_path / "out")
    before = files_in(tmp_path)
    export_task(data, tmp_path / "out")
    with pytest.raises(PeerscopeError, match="holds the task acceptance-abstract"):
        export_task(load_task(demo, get_task("review-rating")), tmp_path / "out")
    assert files_in(tmp_path) == before

    readme = write(tmp_path / "project/README.md", "My project.")
    with pytest.raises(PeerscopeError, match=r"has a README\.md of its own"):
        export_task(data, readme.parent)
    assert files_in(readme.parent) == {readme: b"My project."}
    with pytest.raises(PeerscopeError, match="belongs to the workspace"):
        export_task(data, demo.workspace.record / "task")


def test_the_documented_model_gives_a_table_that_fits(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    export_task(data := load_task(demo, get_task("acceptance-abstract")), tmp_path / "abstracts")
    page = (REPOSITORY / "docs/benchmark.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert list(read_scores(tmp_path / "scores.csv")) == list(data.test["id"])
