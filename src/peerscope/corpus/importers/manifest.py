"""What the user says about a source: by flags, or in a TOML manifest."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from peerscope.core.config import Config
from peerscope.core.venue_facts import SeenBy, VenueFacts
from peerscope.corpus.decisions import parse_outcome
from peerscope.corpus.importers.columns import ALIASES
from peerscope.corpus.importers.file_names import name_pattern
from peerscope.corpus.record.entries import UNNAMED
from peerscope.corpus.venues import Venue, Venues


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Columns = Annotated[tuple[str, ...], BeforeValidator(_listed)]
StatedPhase = Annotated[
    Literal["submission", "review", "discussion", "decision", "unknown"],
    BeforeValidator(lambda value: str(value).strip().lower()),
]


class ScoreList(Config):
    """The ratings of one date in a table: one column of lists, or one column a reviewer."""

    ratings: Columns = ()
    """By default, the column that has a usual name for ratings."""
    confidences: Columns = ()
    order: Literal["ascending", "descending", "unknown"] = "unknown"
    """By review number. Only a known order ties a position in the list to a review."""
    seen: SeenBy | None = None
    phase: StatedPhase | None = None
    stored_as: dict[float, float] = Field(default_factory=dict)
    """Ratings that the source wrote as another: `{ 10 = 1 }` where it kept one digit."""


class Source(Config):
    path: Path
    name: str = Field(default=UNNAMED, min_length=1)
    origin: str = ""
    licence: str = ""
    venue: Venue | None = None
    only_venues: Venues = ()
    phase: StatedPhase | None = None
    seen: SeenBy | None = None
    complete: bool = False
    """The source holds every note that its venues showed when it was `seen`."""
    all_accepted: bool = False
    """Its rows are every accepted paper of its venue, so the venue's others were not accepted."""
    file_names: str | None = None
    """What the paths below a folder say, such as `{paper_id}/{review_id}.json`."""
    markdown: Literal["table", "sections"] | None = None
    """Its files are pages of Markdown that list many papers in this way."""
    local_ids: bool = False
    """The ids in its tables and files' names start anew in each venue."""
    inferred: bool = False
    """Its decisions were worked out by someone, not recorded."""
    cut_after_references: bool = False
    """Its texts stop at the references, so they say nothing about appendices."""
    columns: dict[str, str] = Field(default_factory=dict)
    """The column for each role; an empty name turns a role off."""
    reviews: Columns = ()
    """The columns or keys that hold reviews: the text of one each, or a list of them."""
    decisions: dict[str, str] = Field(default_factory=dict)
    scores: tuple[ScoreList, ...] = ()

    @field_validator("file_names")
    @classmethod
    def _known_placeholders(cls, pattern: str) -> str:
        name_pattern(pattern)
        return pattern

    @field_validator("columns")
    @classmethod
    def _known_roles(cls, columns: dict[str, str]) -> dict[str, str]:
        for role in sorted(columns.keys() - ALIASES.keys()):
            raise ValueError(f"'{role}' is not one of {', '.join(ALIASES)}")
        return columns

    @field_validator("decisions")
    @classmethod
    def _known_decisions(cls, decisions: dict[str, str]) -> dict[str, str]:
        for meaning in decisions.values():
            if parse_outcome(meaning) is None:
                raise ValueError(f"'{meaning}' is not a decision such as accept or reject")
        return {spelling.strip().casefold(): meaning for spelling, meaning in decisions.items()}

    @model_validator(mode="after")
    def _complete_needs_a_date(self) -> Self:
        if self.complete and not self.seen:
            raise ValueError("a complete source needs `seen`, the time at which it was complete")
        return self


class Manifest(Config):
    root: Path = Path()
    """The folder that the paths start from, relative to the manifest."""
    source: tuple[Source, ...] = ()
    venues: dict[Venue, VenueFacts] = Field(default_factory=dict)

    def sources(self, manifest_path: Path, defaults: Source) -> list[Source]:
        """The sources with full paths. What `defaults` sets fills in what they leave out."""
        base = manifest_path.parent / self.root.expanduser()
        fill = {key: getattr(defaults, key) for key in defaults.model_fields_set}
        return [
            source.model_copy(
                update={key: fill[key] for key in fill.keys() - source.model_fields_set}
                | {"path": base / source.path.expanduser()}
            )
            for source in self.source
        ]
