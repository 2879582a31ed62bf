"""Private notes in studies: saying that they were left out, and which results have read them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from peerscope.core.errors import NotEnoughDataError
from peerscope.corpus.corpus import Corpus
from peerscope.studies.store import ResultStore, StoredResult


@contextmanager
def naming_private_notes(corpus: Corpus, included: bool) -> Iterator[None]:
    """Tell a user who lacks data that some was left out for being private."""
    try:
        yield
    except NotEnoughDataError as error:
        if included or not (venues := corpus.private_venues()):
            raise
        raise NotEnoughDataError(
            f"{error} The private notes of {', '.join(venues)} were left out; --include-private "
            "reads them."
        ) from None


def visible_results(corpus: Corpus) -> list[StoredResult]:
    """Return the current results, without the private ones unless the corpus shows such notes.

    A result that doesn't say whether it is private has read every note of its venues.
    """
    results, private_venues = [], set(corpus.private_venues())
    for stored in ResultStore(corpus.workspace).current():
        data = stored.result.data
        if data.private is None:
            data = replace(data, private=not private_venues.isdisjoint(data.venues))
        if corpus.includes_private or not data.private:
            results.append(replace(stored, result=replace(stored.result, data=data)))
    return results
