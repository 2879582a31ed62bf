"""The main job with its parsing on a real Dask cluster of two workers."""

import shutil

import pandas as pd
import pytest
from distributed import Client, LocalCluster

from helpers import labelled_folder, peerscope, write
from pdfs import save, whole_paper
from peerscope import Corpus

pytestmark = pytest.mark.flow


@pytest.fixture
def unparsed(corpus, tmp_path):
    folder = labelled_folder(tmp_path / "papers", 2021, papers=310)
    good, bad = save(tmp_path, whole_paper()), save(tmp_path, whole_paper()[:900], "cut.pdf")
    corpus.import_paths(folder, good, bad, venue="iclr2021", phase="submission")
    return corpus.workspace.root


def study(workspace, status):
    flags = ("--train", "iclr2021", "--model", "logistic_regression")
    return peerscope("study", "acceptance", *flags, "-w", workspace, status=status)


def test_two_workers_give_the_tables_of_one_machine(unparsed, tmp_path):
    alone = Corpus(shutil.copytree(unparsed, tmp_path / "alone")).table("documents")
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as c,
    ):
        write(unparsed / "peerscope.toml", f'extraction.dask = "{cluster.scheduler_address}"')
        done = study(unparsed, status=1)
        tasks = c.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(tasks.values()) == 4 and min(tasks.values()) > 0
    assert "cut in iclr2021: it is truncated" in done.stderr
    assert Corpus(unparsed).unparsed_files() == []
    pd.testing.assert_frame_equal(Corpus(unparsed).table("documents"), alone)


def test_a_local_cluster_starts_by_itself_and_quietly(unparsed):
    write(unparsed / "peerscope.toml", '[extraction]\ndask = "local"\nworkers = 2')
    done = study(unparsed, status=1)
    assert "AUC" in done.stdout and "INFO" not in done.stderr and "Warning" not in done.stderr
