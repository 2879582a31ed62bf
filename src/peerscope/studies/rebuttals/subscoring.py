"""The texts that a labeller sees, and which threads it is shown."""

import hashlib

import pandas as pd

from peerscope.core.text import count
from peerscope.core.workspace import Workspace
from peerscope.features.review_mask import mask_reviews
from peerscope.features.subscores import PROXIES
from peerscope.features.subscores.labelling import Labelling
from peerscope.features.subscores.proxies import proxies
from peerscope.features.subscores.rubric import MAX_CHARACTERS
from peerscope.studies.rebuttals.config import RebuttalsConfig


def with_reviews(workspace: Workspace, threads: pd.DataFrame) -> pd.DataFrame:
    """Adds `review`: the first text where its venue has those, or else the stored one; masked."""
    texts = threads["first_text"].fillna(threads["stored_text"])
    return threads.assign(
        review=pd.Series([text for text, _ in mask_reviews(workspace, texts)], threads.index, "str")
    )


def by_luck(threads: pd.DataFrame, seed: int, key: str = "review_id") -> pd.DataFrame:
    """In an order that more threads don't disturb, so that a cache stays of use."""
    luck = [hashlib.sha256(f"{seed}/{name}".encode()).digest() for name in threads[key]]
    return threads.iloc[sorted(range(len(luck)), key=luck.__getitem__)]


def sample_by_area(answered: pd.DataFrame, share: float, seed: int) -> pd.DataFrame:
    """Only threads that are public throughout."""
    public = by_luck(answered[answered["is_public"]], seed)
    areas = public.groupby("area")["area"]
    wanted = (share * areas.transform("size")).round(6)
    return public[areas.cumcount() < wanted]


def labelling_of(
    workspace: Workspace, answered: pd.DataFrame, config: RebuttalsConfig
) -> Labelling:
    return Labelling(
        workspace, config.labeller, sample_by_area(answered, config.share, config.seed)
    )


def subscores(
    workspace: Workspace, answered: pd.DataFrame, config: RebuttalsConfig
) -> tuple[pd.DataFrame, list[str]]:
    """With what a reader must know of them."""
    if config.labeller == PROXIES:
        note = (
            "The subscores are proxies, counted from the texts. --labeller has a model judge them."
        )
        return proxies(workspace, answered), [note]
    labelling = labelling_of(workspace, answered, config)
    labels = labelling.run(agreed=config.yes, prices=config.price)
    note = (
        f"The subscores of {count(len(labels.scores), 'thread')} are model-labelled, by "
        f"{config.labeller}."
    )
    note += f" In {labels.cut:,}, a text was cut to {MAX_CHARACTERS:,} characters." * bool(
        labels.cut
    )
    if labels.failures:
        note += (
            f" {count(len(labels.failures), 'question')} got no valid answer, and will be asked "
            "again next time."
        )
    return labels.scores.reindex(answered.index), [note]
