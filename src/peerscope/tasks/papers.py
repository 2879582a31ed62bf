"""Tasks that turn files into documents and features, a batch of papers each."""

from pathlib import Path

from peerscope.core.extraction_settings import ExtractionSettings
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.extraction import Parsed, parse_stored
from peerscope.features.table import FeatureStore
from peerscope.tasks.options import plain_task


@plain_task("parse-papers")
def parse_papers(folder: Path, formats: dict[str, str], settings: ExtractionSettings) -> Parsed:
    return parse_stored(folder, formats, settings)


@plain_task("compute-features")
def compute_features(workspace: str, hashes: list[str]) -> None:
    FeatureStore(Corpus(workspace)).compute(hashes)
