"""Tables for a paper."""

import shutil
import subprocess

import pandas as pd
import pytest

from peerscope import Estimate, PeerscopeError, to_latex

EFFECTS = pd.DataFrame(
    {
        "choice": ["new_results", "soon", "never"],
        "n": [12345.0, 7, None],
        "within": [0.11349, -0.0002, None],
        "within_low": [0.03, -0.0825, None],
        "within_high": [0.19549, 0.0356, None],
        "p": [0.00001, 0.5, None],
        "passed": [True, False, False],
    }
)
TEXTS = pd.DataFrame({"[a]_b": ["a < b | c", "[Re] d", r"\input{x} 5% & $#^~", "--flag\n\nx"]})
GREEK = "Krippendorff's \u03b1 and \u0394"
WIDE = pd.concat([EFFECTS.add_prefix(f"{copy}_") for copy in "abc"], axis="columns").assign(
    verdict="A sentence that is too long for one line of a cell."
)


def rows(latex):
    return [line.removesuffix(r" \\").split(" & ") for line in latex.splitlines() if " & " in line]


def test_an_estimate_and_its_interval_are_rounded_into_one_cell():
    assert rows(to_latex(EFFECTS)) == [
        ["Choice", "n", "Within", "p", "Passed"],
        [r"new\_results", "12,345", "0.113 [0.030, 0.195]", "$<$0.001", "yes"],
        ["soon", "7", "0.000 [$-$0.083, 0.036]", "0.500", "no"],
        ["never", "--", "--", "--", "no"],
    ]


def test_columns_are_chosen_and_named_and_a_caption_makes_a_float():
    columns = {"within": "Effect (95% CI)", "choice": "What"}
    latex = to_latex(EFFECTS, columns=columns, caption="R&D.", label="tab:a_b", digits=2)
    assert rows(latex)[:2] == [
        [r"Effect (95\% CI)", "What"],
        ["0.11 [0.03, 0.20]", r"new\_results"],
    ]
    assert latex.startswith(r"\begin{table}") and r"\caption{R\&D.}\label{tab:a_b}" in latex
    assert "\\begin{tabular}{rl}\n\\toprule" in latex
    assert r"\begin{table}" not in to_latex(EFFECTS)


def test_metrics_are_a_table_too():
    metrics = {"AUC": Estimate(0.7, 0.65, 0.75, 400), "F1": Estimate(0.5, 0.4, 0.6, 400)}
    assert rows(to_latex(metrics))[:2] == [
        ["Metric", "Value", "n"],
        ["AUC", "0.700 [0.650, 0.750]", "400"],
    ]


def test_a_named_index_is_a_column_and_each_column_has_its_own_precision():
    table = pd.DataFrame({"year": [2024], "words": [412.345], "rate": [0.000021], "k": [-3]})
    assert rows(to_latex(table.set_index("year")))[1] == ["2024", "412.3", "0.000021", "$-$3"]
    means = table.groupby("year").agg({"words": ["mean", "count"]})
    assert rows(to_latex(means))[0] == ["Year", "Words mean", "Words count"]


def test_an_index_without_a_name_is_kept_unless_it_counts_rows():
    table = pd.DataFrame({"x": [1.5, 2.5, 4.0]})
    assert rows(to_latex(table.agg(["min", "max"]))) == [
        ["", "X"],
        ["min", "1.500"],
        ["max", "4.000"],
    ]
    assert r"\begin{tabular}{r}" in to_latex(table[table["x"] > 2])


def test_greek_letters_become_formulas():
    assert r"\caption{Krippendorff's $\alpha$ and $\Delta$}" in to_latex(EFFECTS, caption=GREEK)


def test_text_is_printed_as_it_is():
    assert [line for line in to_latex(TEXTS).splitlines() if line.endswith(r" \\")] == [
        r"{}[a] b \\",
        r"a \textless{} b \textbar{} c \\",
        r"{}[Re] d \\",
        r"\textbackslash{}input\{x\} 5\% \& \$\#\textasciicircum{}\textasciitilde{} \\",
        r"-{}-flag x \\",
    ]


def test_a_wide_table_wraps_its_text_and_puts_intervals_below_their_estimates():
    first = rows(to_latex(WIDE))[1]
    assert r"0.113\\\footnotesize[0.030, 0.195]" in first[2] and first[-1].startswith(r"\parbox")


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        (EFFECTS, {"columns": ["witin"]}, "no column 'witin'. It has choice, n, within, p, passed"),
        (EFFECTS, {"label": "tab:a"}, "needs a caption"),
        (EFFECTS, {"caption": "A", "label": "a}b"}, "only letters"),
        (EFFECTS, {"digits": -1}, "decimal places"),
        (EFFECTS, {"caption": 1}, "must be strings"),
        (EFFECTS[:0], {}, "is empty"),
        (EFFECTS[["n", "n"]], {}, "two columns named 'n'"),
        ({"auc": 0.7}, {}, "takes a DataFrame"),
    ],
)
def test_bad_input_is_named(table, options, words):
    with pytest.raises(PeerscopeError, match=words):
        to_latex(table, **options)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize(("packages", "fits"), [("booktabs,graphicx", True), ("booktabs", False)])
def test_it_compiles_and_with_graphicx_is_no_wider_than_the_text(tmp_path, packages, fits):
    body = "\n".join([to_latex(WIDE, caption=f"5% & {GREEK}"), to_latex(TEXTS), to_latex(EFFECTS)])
    preamble = rf"\documentclass{{article}}\usepackage{{{packages}}}"
    (tmp_path / "paper.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "paper.tex"]
    log = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert (r"Overfull \hbox" not in log) == fits
