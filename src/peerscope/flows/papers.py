"""The steps from files to features, for any flow that needs them."""

from peerscope.core import progress
from peerscope.core.errors import Problem
from peerscope.corpus.corpus import Corpus
from peerscope.features.table import FeatureStore
from peerscope.tasks.papers import compute_features, parse_papers


def prepare_papers(corpus: Corpus, venues: list[str]) -> list[Problem]:
    """Parse and measure the files that are new, a task for each batch. Returns the unreadable."""
    workspace, features = str(corpus.workspace.root), FeatureStore(corpus)
    for formats in progress.in_batches("Parsing papers", corpus.unparsed_files(venues)):
        parse_papers(workspace, formats)
    documents = corpus.table("documents", venues)
    for hashes in progress.in_batches("Computing features", features.pending(documents)):
        compute_features(workspace, hashes)
    features.write_tables(venues)
    return [
        Problem(f"The {row['format']} file of {row['paper_id']} in {row['venue']}", row["error"])
        for row in documents[documents["error"].notna()].to_dict("records")
    ]
