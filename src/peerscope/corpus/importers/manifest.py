"""Define the options of an import, which the user gives as flags or in a TOML manifest."""

import re
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from peerscope.core.config import Config
from peerscope.core.venue_facts import SeenBy, VenueFacts
from peerscope.corpus.decisions import parse_outcome
from peerscope.corpus.importers.columns import ALIASES
from peerscope.corpus.record.entries import UNNAMED
from peerscope.corpus.venues import Venue, Venues

Columns = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
StatedPhase = Annotated[
    Literal["submission", "review", "discussion", "decision", "unknown"],
    BeforeValidator(lambda value: str(value).strip().lower()),
]
_PLACEHOLDERS = {
    "venue": r"[A-Za-z]+[ _-]?\d{4}",
    "paper_id": r"[^/]+",
    "review_id": r"[^/]+",
}


class ScoreList(Config):
    """A `ScoreList` names the columns that hold a paper's ratings as of one date."""

    ratings: Columns = ()
    """This is one column of lists, or one per reviewer. By default, it is found by its name."""
    confidences: Columns = ()
    order: Literal["ascending", "descending", "unknown"] = "unknown"
    """This is the list's order by review number. Only a known order matches ratings to reviews."""
    seen: SeenBy | None = None
    phase: StatedPhase | None = None
    stored_as: dict[float, float] = Field(default_factory=dict)
    """This maps a true rating to the source's value: `{ 10 = 1 }` if it truncated 10 to 1."""


class Source(Config):
    """A `Source` is a file or folder to import, with its credit, date and reading options."""

    path: Path
    name: str = Field(default=UNNAMED, min_length=1)
    origin: str = ""
    licence: str = ""
    venue: Venue | None = None
    only_venues: Venues = ()
    phase: StatedPhase | None = None
    seen: SeenBy | None = None
    complete: bool = False
    """The source holds every submission, review and comment its venues showed at time `seen`."""
    all_accepted: bool = False
    """The rows list every accepted paper, so the venue's other papers count as not accepted."""
    file_names: str | None = None
    """This pattern reads ids from the paths in a folder, as in `{paper_id}/{review_id}.json`."""
    markdown: Literal["table", "sections"] | None = None
    """The files are Markdown pages that list many papers, in a table or in sections."""
    local_ids: bool = False
    """The ids in tables and file names are unique only within a venue, which is prefixed."""
    inferred: bool = False
    """The source's author inferred the decisions; the venue did not publish them."""
    cut_after_references: bool = False
    """The texts stop at the references, so they say nothing about appendices."""
    columns: dict[str, str] = Field(default_factory=dict)
    """This maps a role, such as `title`, to its column. An empty name turns the role off."""
    reviews: Columns = ()
    """Each of these columns or keys holds one review's text, or a list of reviews."""
    decisions: dict[str, str] = Field(default_factory=dict)
    """This maps the source's own decision labels to standard ones, such as `accept`."""
    scores: tuple[ScoreList, ...] = ()

    @field_validator("file_names")
    @classmethod
    def _check_placeholders(cls, pattern: str) -> str:
        name_pattern(pattern)
        return pattern

    @field_validator("columns")
    @classmethod
    def _check_roles(cls, columns: dict[str, str]) -> dict[str, str]:
        for role in sorted(columns.keys() - ALIASES.keys()):
            raise ValueError(f"'{role}' is not one of {', '.join(ALIASES)}")
        return columns

    @field_validator("decisions")
    @classmethod
    def _check_decisions(cls, decisions: dict[str, str]) -> dict[str, str]:
        for meaning in decisions.values():
            if parse_outcome(meaning) is None:
                raise ValueError(f"'{meaning}' is not a decision such as accept or reject")
        return {spelling.strip().casefold(): meaning for spelling, meaning in decisions.items()}

    @model_validator(mode="after")
    def _check_complete_has_date(self) -> Self:
        if self.complete and not self.seen:
            raise ValueError("a complete source needs `seen`, the time at which it was complete")
        return self


class Manifest(Config):
    """A `Manifest` is a TOML file that lists sources to import and facts about venues."""

    root: Path = Path()
    """The sources' paths start from this folder, which is relative to the manifest."""
    source: tuple[Source, ...] = ()
    venues: dict[Venue, VenueFacts] = Field(default_factory=dict)

    def sources(self, manifest_path: Path, defaults: Source) -> list[Source]:
        """Return the sources with full paths. `defaults` fills in the options that they omit."""
        base = manifest_path.parent / self.root.expanduser()
        fill = {key: getattr(defaults, key) for key in defaults.model_fields_set}
        return [
            source.model_copy(
                update={key: fill[key] for key in fill.keys() - source.model_fields_set}
                | {"path": base / source.path.expanduser()}
            )
            for source in self.source
        ]


@cache
def name_pattern(pattern: str) -> re.Pattern[str]:
    """Compile a manifest's `file_names`. Each placeholder becomes a group of the same name."""
    pieces = re.split(r"\{([^{}]*)\}", pattern)
    names = pieces[1::2]
    if "paper_id" not in names or len(_PLACEHOLDERS.keys() & names) < len(names):
        raise ValueError("it needs {paper_id}, and may have {venue} and {review_id}, each once")
    pieces[::2] = map(re.escape, pieces[::2])
    pieces[1::2] = (f"(?P<{name}>{_PLACEHOLDERS[name]})" for name in names)
    return re.compile("".join(pieces))
