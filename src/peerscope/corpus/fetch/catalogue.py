"""The public sources that ship with peerscope, and which of them a workspace holds."""

import datetime as dt
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field

from peerscope.core.config import Config, read_toml
from peerscope.core.errors import InputError
from peerscope.corpus.importers.manifest import Source
from peerscope.corpus.record.store import Record


class PublicSource(Config):
    """Files at one commit of a repository on GitHub, with the way to import them."""

    name: str
    about: str
    repository: str = Field(pattern=r"^[\w.-]+/[\w.-]+$")
    commit: str = Field(pattern="^[0-9a-f]{40}$")
    licence: str
    years: tuple[int, ...]
    megabytes: float
    """The size of its files, unpacked."""
    saved: dt.date
    """A day by which its author had saved it from OpenReview."""
    only: str | None = None
    """A pattern for the files to download, where that is less than the paths of `imports`."""
    needs: str | None = None
    """The source whose titles it needs to find its papers, since it has no ids for them."""
    imports: tuple[Source, ...]
    """Entries as in a manifest, with paths that start at the top of the repository."""

    @property
    def paths(self) -> list[str]:
        return [self.only] if self.only else sorted({str(entry.path) for entry in self.imports})

    @property
    def batch_description(self) -> str:
        """The description by which the record shows that it holds this source."""
        return f"fetch {self.name}@{self.commit[:12]}"

    def entries(self, folder: Path) -> list[Source]:
        """Return `imports` for a download in `folder`, with this source's credit and date.

        No column counts as a file's path, since that could name any file on the user's disk.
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


def public_sources(names: Sequence[str] = ()) -> list[PublicSource]:
    """Return the named sources in the catalogue's order, or all of them if none is named."""
    listed = read_toml(Path(__file__).with_name("sources.toml"))["source"]
    sources = [PublicSource(**source) for source in listed]
    known = [source.name for source in sources]
    if unknown := [name for name in names if name not in known]:
        raise InputError(
            f"No public source is named {', '.join(unknown)}. There are: {', '.join(known)}."
        )
    return [source for source in sources if not names or source.name in names]


def fetched_names(record: Record, sources: Sequence[PublicSource]) -> set[str]:
    """Return the names of the sources whose whole import stands in the record."""
    with record.snapshot() as snapshot:
        standing = {batch.description for batch in snapshot.batches() if not batch.retracted}
    return {source.name for source in sources if source.batch_description in standing}
