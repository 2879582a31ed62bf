"""A column of stored texts must act like a column of strings."""

import pandas as pd
import pytest

from peerscope.core import spill
from peerscope.core.stored_texts import TextStore, count_in, with_plain_texts

PLAIN = pd.DataFrame(
    {"key": [3, 1, 2, 0], "a": ["één", None, "", "x y"], "b": ["één", "late", None, "z"]}
).astype({"a": "str", "b": "str"})


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.setattr(spill, "MAX_MEMORY", 4)
    return PLAIN.astype(dict.fromkeys("ab", TextStore(tmp_path)))


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows.sort_values("key"),
        lambda rows: rows[rows["a"] != rows["b"]],
        lambda rows: rows[rows["a"] == ""],
        lambda rows: rows.dropna(subset="a"),
        lambda rows: rows.iloc[:0],
        lambda rows: rows.fillna({"a": "new", "b": ""}),
        lambda rows: rows.assign(a=rows["a"].fillna(rows["b"])),
        lambda rows: rows.assign(a=rows["a"].where(rows["key"] > 1, rows["b"])),
        lambda rows: rows.assign(a=rows["a"].where(rows["key"] > 2)),
        lambda rows: rows.assign(n=count_in(rows["a"], len), m=count_in(rows["b"], len)),
        lambda rows: rows.assign(n=rows["a"].fillna("").map(len)),
        lambda rows: pd.concat([rows, rows[::-1]]),
        lambda rows: pd.DataFrame({"key": [1, 9, 3, 3]}).merge(rows, how="left"),
    ],
)
def test_it_gives_what_strings_give(stored, tmp_path, change):
    changed = change(stored)
    assert isinstance(changed["a"].dtype, TextStore) and not list(tmp_path.iterdir())
    pd.testing.assert_frame_equal(with_plain_texts(changed), change(PLAIN))


def test_its_hash_depends_on_the_texts_alone(stored):
    other = PLAIN[::-1].astype(dict.fromkeys("ab", TextStore()))[::-1]
    first, second = map(pd.util.hash_pandas_object, (stored, other))
    assert first.equals(second)
    assert not first.equals(pd.util.hash_pandas_object(stored.fillna({"a": ""})))
