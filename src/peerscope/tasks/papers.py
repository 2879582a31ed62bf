"""Tasks that turn files into documents and features, a batch of papers each."""

from peerscope.corpus.corpus import Corpus
from peerscope.features.table import FeatureStore
from peerscope.tasks.options import plain_task


@plain_task("parse-papers")
def parse_papers(workspace: str, formats: dict[str, str]) -> None:
    Corpus(workspace).extraction.extract(formats)


@plain_task("compute-features")
def compute_features(workspace: str, hashes: list[str]) -> None:
    FeatureStore(Corpus(workspace)).compute(hashes)
