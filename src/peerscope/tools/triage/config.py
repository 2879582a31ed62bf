"""The options of `triage`."""

from pydantic import Field

from peerscope.corpus.venues import Venue
from peerscope.studies.acceptance.config import PaperModelConfig


class TriageConfig(PaperModelConfig):
    venue: Venue
    max_error: float = Field(default=0.05, gt=0, lt=0.5)
    """Among the papers called for acceptance, and among those called for rejection."""
    confidence: float = Field(default=0.95, ge=0.5, lt=1)
    acceptance_rate: float | None = Field(default=None, gt=0, lt=1)
    """By default, that of the years whose papers set the thresholds."""
    include_private: bool = False
    """Read the notes that the public can't, and mark the result."""
