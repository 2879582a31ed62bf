"""A table of the report: its cells, and the files that are saved from it."""

import pandas as pd

from peerscope.reports.table import Table

FRAME = pd.DataFrame(
    {
        "name": ["=SUM(A1)", "b"],
        "n": [5743.0, None],
        "share": [0.25, -0.00001],
        "share_low": [0.2, None],
        "share_high": [0.3, None],
        "p": [None, None],
    }
)
COLUMNS = {"name": "Name", "n": "Papers", "share": ("Share", "percent"), "p": "p", "absent": "No"}


def test_empty_columns_are_left_out_and_counts_have_no_decimals():
    shown = Table("t", "Title", FRAME, COLUMNS).shown
    assert list(shown) == ["name", "n", "share"]
    assert [cell.text for cell in shown["n"].cells] == ["5,743", "\u2013"]
    assert shown["share"].cells == [("25.0%", "20.0% to 30.0%"), ("0.0%", "")]


def test_the_csv_has_the_headings_the_exact_values_and_no_formula():
    header, first, _ = Table("t", "Title", FRAME, COLUMNS).to_csv().splitlines()
    assert header == 'Name,Papers,Share,"Share, low","Share, high"'
    assert first == "'=SUM(A1),5743,0.25,0.2,0.3"


def test_a_long_table_is_split_into_floats_without_losing_a_row():
    latex = Table("t", "Title", pd.DataFrame({"n": range(100, 140)}), {"n": "n"}).to_latex()
    assert latex.count(r"\begin{table}") == 2 and latex.count("Title, continued.") == 1
    assert all(latex.count(f"\n{n} \\\\") == 1 for n in range(100, 140))
    two_lines = pd.DataFrame({"n": range(100, 140), "n_low": 0, "n_high": 200})
    assert Table("t", "Title", two_lines, {"n": "n"}).to_latex().count(r"\begin{table}") == 3
