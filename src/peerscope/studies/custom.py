"""Compute or look up a user's own features for a study's rows, and record them in its result."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from peerscope.core.digests import fingerprint
from peerscope.core.errors import InputError
from peerscope.core.text import count
from peerscope.studies.dataset import Dataset
from peerscope.studies.result import table_digest

D = TypeVar("D", bound=Dataset[Any])
Features = Mapping[str, Callable[[str], float | None]] | pd.DataFrame
"""Features are functions of a text by name, or a table of numbers by paper id or review id."""
Noun = Literal["feature", "choice"]
_IDS = ("review_id", "paper_id")
_ALLOWED = {"feature": "a number or None", "choice": "True, False or None"}


@dataclass(frozen=True, eq=False)
class CustomColumns:
    """`CustomColumns` holds a user's features or choices as numbers, indexed like the rows."""

    values: pd.DataFrame
    is_table: bool
    """Nothing dates a table's values, whereas a function's are as old as the text that it read."""
    notes: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return list(self.values.columns)

    @property
    def description(self) -> str:
        """Return the names, with a digest that changes if any value does."""
        digest = fingerprint([self.names, table_digest(self.values), self.is_table])
        shown = self.names if len(self.names) <= 10 else [*self.names[:9], "..."]
        return f"{', '.join(shown)} #{digest}"


def custom_columns(
    given: Features | None,
    rows: pd.DataFrame,
    texts: Callable[[], "pd.Series[str]"],
    is_taken: Callable[[str], bool],
    noun: Noun = "feature",
    *,
    renames_functions: bool = True,
) -> CustomColumns | None:
    """Return the user's values for `rows`, or None if there are none. Only functions need `texts`.

    A feature whose name `is_taken` gets the prefix `own_`. Such a choice is refused, and so is such
    a function without `renames_functions`.
    """
    if isinstance(given, pd.DataFrame):
        values, notes = _look_up(given, rows, noun)
    elif given is None or (isinstance(given, Mapping) and not given):
        return None
    elif isinstance(given, Mapping) and all(map(callable, given.values())):
        read, notes = texts(), []
        computed = {str(n): _compute(f, n, noun, read, rows) for n, f in given.items()}
        values = pd.DataFrame(computed, rows.index, dtype=float)
    else:
        raise InputError(f"Give the {noun}s as a dict of functions by name, or as a DataFrame.")
    is_table = isinstance(given, pd.DataFrame)
    renames = noun == "feature" and (is_table or renames_functions)
    if renames and (new := {name: f"own_{name}" for name in values.columns if is_taken(name)}):
        values = values.rename(columns=new)
        notes.append(f"The study uses some names itself, so yours are {', '.join(new.values())}.")
    for name in values.columns:
        if is_taken(name) or values.columns.tolist().count(name) > 1:
            raise InputError(f"The study already uses the name '{name}'. Choose another.")
        _require_usable(values[name], noun, rows)
    return CustomColumns(values, is_table, tuple(notes))


def with_custom_provenance(dataset: D, **given: CustomColumns | str | None) -> D:
    """Record each argument that the user gave: its columns, or the description of a model."""
    columns = [value for value in given.values() if isinstance(value, CustomColumns)]
    custom = {
        name: value if isinstance(value, str) else value.description
        for name, value in given.items()
        if value
    }
    if not custom:
        return dataset
    digest = fingerprint([dataset.provenance.fingerprint, custom])
    provenance = replace(dataset.provenance, fingerprint=digest, custom=custom)
    notes = [f"This result has your own {provenance.custom_names}, so no command line repeats it."]
    notes += [note for column in columns for note in column.notes]
    return replace(dataset, provenance=provenance, notes=(*dataset.notes, *notes))


def _require_usable(values: "pd.Series[float]", noun: Noun, rows: pd.DataFrame) -> None:
    what, known = f"The {noun} '{values.name}'", values.dropna()
    if known.empty:
        raise InputError(f"{what} has no number for any {_item(rows)}.")
    if (infinite := np.isinf(values)).any():
        raise InputError(f"{what} is infinite for {_first_item(rows[infinite])}.")
    if noun == "choice" and (other := values.notna() & ~values.isin((0, 1))).any():
        raise InputError(
            f"{what} must be {_ALLOWED[noun]}, but is {values[other].iloc[0]:g} for "
            f"{_first_item(rows[other])}. Compare the number with a threshold."
        )
    if noun == "choice" and known.nunique() == 1:
        raise InputError(
            f"{what} is made in {'all' if known.iloc[0] else 'none'} of the {len(known):,} "
            "rebuttals where it is known, so there is nothing to compare."
        )


def _compute(
    function: Callable[[str], Any],
    name: str,
    noun: Noun,
    texts: "pd.Series[str]",
    rows: pd.DataFrame,
) -> list[float]:
    values = []
    for at, text in enumerate(texts):
        try:
            value = function(text)
        except Exception as error:
            where = _first_item(rows[at:])
            raise InputError(f"The {noun} '{name}' raised {error!r} for {where}.") from error
        if (number := _to_number(value)) is None:
            raise InputError(
                f"The {noun} '{name}' must give {_ALLOWED[noun]}, but gave a "
                f"{type(value).__name__} for {_first_item(rows[at:])}."
            )
        values.append(number)
    return values


def _to_number(value: Any) -> float | None:
    """Return a value as a float, which is NaN for a null. Return None if it is no number."""
    if value is None or value is pd.NA:
        return np.nan
    with suppress(TypeError, ValueError, OverflowError):
        return None if isinstance(value, str | bytes) else float(value)
    return None


def _look_up(table: pd.DataFrame, rows: pd.DataFrame, noun: str) -> tuple[pd.DataFrame, list[str]]:
    """Return the table's numbers for each of `rows`, and notes on ids that only one side has."""
    table, item = _with_id_columns(table, rows, noun), _item(rows)
    keys = [name for name in ("venue", *reversed(_IDS)) if name in table and name in rows]
    n_given, table = len(table), table.dropna(subset=keys)
    ids = pd.MultiIndex.from_frame(table[keys].astype(str))
    if ids.has_duplicates:
        hint = "" if "venue" in keys else " If ids repeat across venues, add the column venue."
        raise InputError(
            f"The table of {noun}s has several rows for the {keys[-1]} "
            f"'{ids[ids.duplicated()][0][-1]}'. It needs one at most.{hint}"
        )
    values = table.drop(columns=["venue", "id", *_IDS], errors="ignore")
    if wrong := [str(name) for name, column in values.items() if not _is_numeric(column)]:
        raise InputError(
            f"The table of {noun}s has columns that are not numbers: {', '.join(wrong)}. Select "
            "the ids and the numeric columns."
        )
    if values.columns.empty:
        raise InputError(f"The table of {noun}s has no column besides its ids.")
    wanted = pd.MultiIndex.from_frame(rows[keys].astype(str))
    if not (n_found := int(wanted.isin(ids).sum())):
        theirs = f"starts with {' '.join(map(str, ids[0]))}" if len(ids) else "is empty"
        raise InputError(
            f"The table of {noun}s has no {' and '.join(keys)} in common with the study. It "
            f"{theirs}, and the study starts with {' '.join(map(str, wanted[0]))}."
        )
    numbers = values.mask(values.isna(), np.nan).astype(float).set_axis(ids).reindex(wanted)
    notes = []
    if n_found < len(rows):
        notes.append(
            f"Your table of {noun}s has a row for {n_found:,} of the {len(rows):,} {item}s."
        )
    if n_unused := n_given - int(ids.isin(wanted).sum()):
        notes.append(
            f"The study ignores {count(n_unused, 'row')} of your table of {noun}s, whose ids are "
            f"not among its {item}s."
        )
    return numbers.set_axis(rows.index), notes


def _with_id_columns(table: pd.DataFrame, rows: pd.DataFrame, noun: str) -> pd.DataFrame:
    """Move the ids from the index to columns, and rename `id` to the kind of id that it matches."""
    known = [name for name in _IDS if name in rows]
    table = table.rename(columns=str)
    if table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise InputError(f"The table of {noun}s has two columns named '{name}'.")
    if levels := [n for n in table.index.names if n in ("venue", "id", *_IDS) and n not in table]:
        table = table.reset_index(levels)
    # An index of integers is a count of the rows, unless the user has made it the only id.
    is_count = isinstance(table.index, pd.RangeIndex) or (
        table.index.dtype.kind in "iu" and any(name in table for name in known)
    )
    if "id" not in table and table.index.nlevels == 1 and not is_count:
        table = table.assign(id=table.index)
    unnamed: Sequence[str] = [name for name in known if name not in table]
    if "id" in table and unnamed:
        matches = {name: rows[name].isin(table["id"].astype(str)).sum() for name in unnamed}
        if max(matches.values()) or unnamed == known:
            table = table.rename(columns={"id": max(matches, key=matches.__getitem__)})
    if not any(name in table for name in known):
        raise InputError(
            f"The table of {noun}s needs {' or '.join(known)}, as a column or as its index."
        )
    return table


def _is_numeric(column: "pd.Series[Any]") -> bool:
    kinds = ("floating", "integer", "mixed-integer-float", "boolean", "decimal", "empty")
    return pd.api.types.infer_dtype(column) in kinds


def _item(rows: pd.DataFrame) -> str:
    return "review" if "review_id" in rows else "paper"


def _first_item(rows: pd.DataFrame) -> str:
    return f"the {_item(rows)} {rows[f'{_item(rows)}_id'].iloc[0]}"
