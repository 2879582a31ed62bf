"""Read the texts of reviews into a `TextStore`, one venue and one column at a time."""

from collections.abc import Iterator, Sequence

import pandas as pd

from peerscope.core.stored_texts import TextStore
from peerscope.core.workspace import Workspace
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.view import TEXT_COLUMNS, View
from peerscope.features.review_mask import mask_reviews


def review_columns(
    corpus: Corpus, view: View, columns: Sequence[str], store: TextStore
) -> pd.DataFrame:
    """Return `view.review_columns(columns)`, with the texts in `store`."""
    reviews = view.review_columns([name for name in columns if name not in TEXT_COLUMNS])
    views = [corpus.view(view.phase, venue, view.source) for venue in reviews["venue"].unique()]
    for name in (name for name in columns if name in TEXT_COLUMNS):
        texts = (text for part in views for text in part.review_columns([name])[name])
        reviews[name] = store.column(texts, reviews.index)
    return reviews


def mask_stored(
    workspace: Workspace, texts: "pd.Series[str]"
) -> tuple["pd.Series[str]", "pd.Series[bool]"]:
    """Return the masked reviews as stored texts, and whether each had an addition."""
    has_addition: list[bool] = []

    def masked() -> Iterator[str]:
        for text, added in mask_reviews(workspace, texts):
            has_addition.append(added)
            yield text

    store = texts.dtype if isinstance(texts.dtype, TextStore) else TextStore()
    return store.column(masked(), texts.index), pd.Series(has_addition, texts.index, bool)
