"""Join a venue's ranking by content and the analysis of its reviews into a chair's sheet."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from peerscope.core.data_flags import PRIVATE_NOTE, format_data_flags
from peerscope.core.errors import NotEnoughDataError
from peerscope.core.text import count
from peerscope.corpus.corpus import Corpus
from peerscope.studies.dataset import naming_private_notes
from peerscope.tools.triage.dataset import TriageConfig
from peerscope.tools.triage.panels import Panels, analyse_panels
from peerscope.tools.triage.ranking import Ranking, rank_papers


@dataclass(frozen=True, eq=False)
class TriageSheet:
    """A `TriageSheet` is the result of `triage`. It has a `ranking`, `panels`, or both."""

    config: TriageConfig
    ranking: Ranking | None
    panels: Panels | None
    papers: pd.DataFrame
    synthetic: bool
    private: bool
    remarks: list[str]
    """Caveats about the whole sheet. `notes` has these, and those of `ranking` and `panels`."""
    notes: list[str]

    def export_table(self) -> pd.DataFrame:
        """Return the papers with columns for the audit's verdict, the kind of data and notes."""
        columns = {
            "audit": str(self.ranking.audit.verdict) if self.ranking else "",
            "data": format_data_flags(self.synthetic, self.private),
            "notes": " ".join(self.notes),
        }
        return self.papers.round(4).assign(**{name: text for name, text in columns.items() if text})

    def as_json(self, path: Path) -> dict[str, object]:
        head = {"config": self.config.model_dump(), "synthetic": self.synthetic}
        return (self.ranking.as_json() if self.ranking else head) | {
            "papers": self.papers.to_dict("records"),
            "notes": self.notes,
            "sheet": str(path),
            "private": self.private,
            "reviews": self.panels.summary() if self.panels else None,
        }


def build_sheet(corpus: Corpus, config: TriageConfig, remarks: list[str]) -> TriageSheet:
    """Triage a venue, by its reviews alone if need be. `remarks` say how the model was chosen."""
    panels = analyse_panels(corpus, config.venue, config.phase or "latest", config.seed)
    try:
        with naming_private_notes(corpus, config.include_private):
            ranking = rank_papers(corpus, config)
        papers, synthetic, private = ranking.papers, ranking.dataset.synthetic, ranking.private
    except NotEnoughDataError as error:
        if panels is None:
            raise
        ranking, synthetic, private = None, panels.synthetic, corpus.shows_private
        remarks = [f"Papers are not ranked by their own content. {error}"]
    if withheld := len(corpus.withheld(config.venue)):
        note = f"It leaves out {count(withheld, 'private note')}, which --include-private reads."
        remarks = [*remarks, note]
    if private and not ranking:
        remarks = [*remarks, PRIVATE_NOTE]
    if panels:
        papers = _join_papers(ranking, panels)
    notes = [*remarks, *(ranking.notes if ranking else ()), *(panels.notes if panels else ())]
    return TriageSheet(config, ranking, panels, papers, synthetic, private, remarks, notes)


def _join_papers(ranking: Ranking | None, panels: Panels) -> pd.DataFrame:
    """Join both tables in the ranking's order. Unranked papers follow, the likeliest first."""
    rated = panels.papers.sort_values("chance_from_ratings", ascending=False, kind="stable")
    if ranking is None:
        return rated
    ranked = ranking.papers.merge(rated.drop(columns="title"), how="left")
    unranked = rated[~rated["paper_id"].isin(ranked["paper_id"])]
    return pd.concat([ranked, unranked], ignore_index=True)
