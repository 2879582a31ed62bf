"""Load the demo conference into a workspace, as if it had been crawled once per review phase."""

from typing import TYPE_CHECKING

from peerscope.core import progress
from peerscope.core.digests import fingerprint
from peerscope.core.errors import InputError
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.facts import venue_facts
from peerscope.corpus.importers.openreview import extract_version
from peerscope.corpus.importers.run import add_venue_facts
from peerscope.corpus.notes import public_content
from peerscope.corpus.phases import milliseconds
from peerscope.corpus.record.batch import Batch
from peerscope.corpus.record.entries import Kind, Sighting, SourceInfo
from peerscope.documents.formats import Format
from peerscope.simulator.config import Cycle, DemoConfig
from peerscope.simulator.truth import PaperTruth

if TYPE_CHECKING:
    from peerscope.simulator.conference import Conference

VERSION = 3
"""Increment this version when the same config would generate different notes or PDFs."""
SOURCE = SourceInfo("demo", "peerscope's simulator; synthetic")
_DESCRIPTION = "the demo conference "


def load_demo(corpus: Corpus, config: DemoConfig | None = None) -> list[str]:
    """Import the demo unless already loaded, retracting any other demo. Return its venue names."""
    config = config or DemoConfig()
    description = _DESCRIPTION + fingerprint([VERSION, config.model_dump(mode="json")])[:8]
    with corpus.record.snapshot() as snapshot:
        active = [batch for batch in snapshot.batches() if not batch.retracted]
    if all(batch.description != description for batch in active):
        from peerscope.simulator.conference import Conference

        for old_batch in active:
            if old_batch.description.startswith(_DESCRIPTION):
                corpus.record.retract(old_batch.id)
        for year in config.years:
            _require_same_scale(corpus, Cycle(year))
        conference, total = Conference(config), len(config.years) * config.papers_per_year
        with (
            corpus.record.batch(description) as batch,
            progress.bar("Simulating papers", total) as advance,
        ):
            for year in config.years:
                add_venue_facts(batch, Cycle(year).venue, Cycle(year).facts(), SOURCE)
                for paper in conference.papers(year):
                    _record_paper(batch, conference, paper)
                    advance(1)
    return [Cycle(year).venue for year in config.years]


def _require_same_scale(corpus: Corpus, cycle: Cycle) -> None:
    """Raise if the venue already has a different rating scale, as an imported older demo may."""
    with corpus.record.snapshot() as snapshot:
        scale = venue_facts(snapshot, cycle.venue, corpus.workspace.settings).facts.scale
    if scale not in ((), cycle.form.scale):
        raise InputError(
            f"An import or the settings give {cycle.venue} another rating scale than the demo's. "
            "Run the demo in a workspace of its own, with --workspace."
        )


def _record_paper(batch: Batch, conference: "Conference", paper: PaperTruth) -> None:
    cycle = Cycle(paper.year)
    where = (SOURCE, cycle.venue, paper.id)
    added: set[tuple[str, int | None]] = set()
    downloaded = None
    for at in cycle.snapshot_times():
        notes, seen_at = conference.forum(paper, at), milliseconds(at)
        for raw in notes:
            content, written_at = extract_version(raw)
            if (raw["id"], written_at) not in added:
                added.add((raw["id"], written_at))
                batch.add(Sighting(Kind.NOTE, content, *where, raw["id"], written_at, seen_at))
        if (current := public_content(notes[0])["pdf"]) != downloaded:
            downloaded = current
            file = Sighting(Kind.FILE, {"format": Format.PDF}, *where, paper.id, None, seen_at)
            batch.add(file, conference.pdf(paper, at))
