"""List the public sources in `sources.toml`, and find which of them a workspace has imported."""

import datetime as dt
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import Field

from peerscope.core.config import Config, read_toml
from peerscope.core.errors import InputError
from peerscope.corpus.importers.manifest import Source
from peerscope.corpus.record.store import Record


class PublicSource(Config):
    """A `PublicSource` names files at one commit on GitHub, and says how to import them."""

    name: str
    about: str
    repository: str = Field(pattern=r"^[\w.-]+/[\w.-]+$")
    commit: str = Field(pattern="^[0-9a-f]{40}$")
    licence: str
    years: tuple[int, ...]
    megabytes: float
    """This is the size of the source's files, unpacked."""
    saved: dt.date
    """The source's author had saved the data from OpenReview by this day."""
    only: str | None = None
    """If set, only files that match this pattern are downloaded, not all paths in `imports`."""
    needs: str | None = None
    """This source has no paper ids, and is matched by title to the source named here."""
    imports: tuple[Source, ...]
    """These are entries as in a manifest, with paths relative to the top of the repository."""

    @property
    def paths(self) -> list[str]:
        return [self.only] if self.only else sorted({str(entry.path) for entry in self.imports})

    @property
    def batch_description(self) -> str:
        """Return the batch description that marks this source as imported in the record."""
        return f"fetch {self.name}@{self.commit[:12]}"

    def entries(self, folder: Path) -> list[Source]:
        """Return `imports` for a download in `folder`, with this source's credit and date.

        The `file` column is turned off, since its cells could name any file on the user's disk.
        """
        origin = f"github.com/{self.repository}@{self.commit[:12]}"
        shared = {"name": self.name, "origin": origin, "licence": self.licence, "seen": self.saved}
        return [
            Source(
                **shared
                | entry.model_dump(exclude_unset=True)
                | {"path": folder / entry.path, "columns": entry.columns | {"file": ""}}
            )
            for entry in self.imports
        ]


@cache
def read_catalogue() -> list[dict[str, Any]]:
    return list(read_toml(Path(__file__).with_name("sources.toml"))["source"])


def public_sources(names: Sequence[str] = ()) -> list[PublicSource]:
    """Return the named sources in the catalogue's order, or all of them if none is named."""
    sources = [PublicSource(**source) for source in read_catalogue()]
    known = [source.name for source in sources]
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            f"No public source is named {', '.join(unknown)}. There are: {', '.join(known)}."
        )
    return [source for source in sources if not names or source.name in names]


def fetched_names(record: Record, sources: Sequence[PublicSource]) -> set[str]:
    """Return the names of the sources that were imported completely and not retracted."""
    with record.snapshot() as snapshot:
        descriptions = {batch.description for batch in snapshot.batches() if not batch.retracted}
    return {source.name for source in sources if source.batch_description in descriptions}
