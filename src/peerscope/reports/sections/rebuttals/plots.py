"""Plot the rebuttal study: causal effects, leakage, independence tests and the causal graph."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from peerscope.features.subscores import AUTHOR_SUBSCORES, SUBSCORES
from peerscope.models.causal.independence import TESTS
from peerscope.reports.plot import BLUE, GREY, ORANGE, PALETTE, Plot
from peerscope.studies.rebuttals.dependence import (
    ALPHA,
    FIRST_RATING,
    METADATA,
    NOTHING,
    OUTCOMES,
    SAMPLES,
    VARIABLES,
)
from peerscope.studies.result import StudyResult

_GRID_HEIGHT = 5.6
_GRID_KEY = (
    "Left, threads whose reviewer replied; right, all answered ones. Blank: can't be tested."
)
_DESIGNS = {
    "raw": ("unadjusted", GREY),
    "adjusted": ("doubly robust", BLUE),
    "within": ("within a paper", ORANGE),
    "placebo": ("placebo", PALETTE[2]),
}


def headline_plots(result: StudyResult) -> list[Plot]:
    effects, mark = result.tables["effects"].query("venue == 'all'"), result.data.data_flags
    plots = []
    if effects["raw"].notna().any():
        caption = "With 95% intervals. The placebo is the same choice made for another reviewer."
        title, draw = "What an author's choices do", partial(_draw_effects, effects)
        plots.append(Plot("effects", title, caption, draw, mark, 1.4 + 0.4 * len(effects)))
    if "leaks" in result.tables:
        caption = "With 95% intervals. Orange: the audit calls it a leak."
        draw = partial(_draw_leaks, result.tables["leaks"].dropna(subset="auc"))
        plots.append(Plot("leaks", "Which ratings rise, by input", caption, draw, mark, 4.2))
    return plots


def dependence_plots(result: StudyResult) -> list[Plot]:
    pairs = result.tables["dependence"]
    marginal, given = (pairs[pairs["given"] == name] for name in (NOTHING, FIRST_RATING))
    kept = "Tests that keep independence at 5%, of up to {}: 0 is strong evidence of dependence. "
    of_five, of_four = kept.format("five"), kept.format("four")
    strength = "Cramér's V, times 100. Under 10 is less than a small effect. "
    grids = [
        ("grid", "Tests that find no dependence", of_five, marginal, "not_rejected"),
        ("sizes", "How strong each dependence is", strength, marginal, "cramers_v"),
        ("grid_given", "The tests, given the first rating", of_four, given, "not_rejected"),
        ("sizes_given", "Strength, given the first rating", strength, given, "cramers_v"),
    ]
    return [
        _grid_plot(result, name, title, caption, rows, value)
        for name, title, caption, rows, value in grids
        if rows[value].notna().any()
    ]


def plots_by_test(result: StudyResult) -> list[Plot]:
    tests = result.tables["tests"].query("given == @NOTHING")
    caption = "p, in hundredths. A star: dependent even after control of false discoveries. "
    return [
        _grid_plot(result, f"test_{test}", TESTS[str(test)], caption, rows, "p")
        for test, rows in tests.groupby("test", sort=False)
    ]


def _grid_plot(
    result: StudyResult, name: str, title: str, caption: str, pairs: pd.DataFrame, value: str
) -> Plot:
    draw = partial(_draw_grid, pairs, value)
    return Plot(name, title, caption + _GRID_KEY, draw, result.data.data_flags, _GRID_HEIGHT)


def concept_plots(result: StudyResult) -> list[Plot]:
    counts = result.tables["distributions"].query("sample == 'answered'")
    caption = "Of answered threads; the reviewer's openness, of those with a reply."
    draw = partial(_draw_subscores, counts[counts["variable"].isin(SUBSCORES)])
    plots = [Plot("subscores", "The subscores", caption, draw, result.data.data_flags)]
    if "edges" in result.tables:
        caption = "Edges in at least half of the restarts. Blue raises and orange lowers; dashed "
        caption += "ones are missing in some restarts. Squares are the reviewer's."
        draw = partial(
            _draw_graph, result.tables["edges"], list(result.tables["concepts"]["concept"])
        )
        plots.append(
            Plot(
                "graph", "The graph of the learned concepts", caption, draw, result.data.data_flags
            )
        )
    return plots


def _tick_labels(names: object) -> list[str]:
    return [name.replace("_", " ") for name in np.asarray(names)]


def _draw_effects(effects: pd.DataFrame, axes: Axes) -> None:
    for i, (design, (label, colour)) in enumerate(_DESIGNS.items()):
        y = np.arange(len(effects)) + 0.18 * (i - 1.5)
        axes.hlines(y, 100 * effects[f"{design}_low"], 100 * effects[f"{design}_high"], colour)
        axes.plot(100 * effects[design], y, "oDsx"[i], color=colour, ms=4, label=label)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(range(len(effects)), _tick_labels(effects["choice"]))
    axes.set(xlabel="points more rises", ylim=(len(effects) - 0.5, -0.5))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    axes.grid(axis="x")


def _draw_leaks(leaks: pd.DataFrame, axes: Axes) -> None:
    colours = [ORANGE if verdict == "leaks" else BLUE for verdict in leaks["audit"]]
    axes.hlines(range(len(leaks)), leaks["auc_low"], leaks["auc_high"], colours)
    axes.scatter(leaks["auc"], range(len(leaks)), 20, colours, zorder=2)
    axes.set_yticks(range(len(leaks)), _tick_labels(leaks["change"]))
    axes.set(xlabel="AUC", ylim=(len(leaks) - 0.5, -0.5))
    axes.grid(axis="x")


def _draw_grid(pairs: pd.DataFrame, value: str, axes: Axes) -> None:
    """Draw a heatmap of the column `value` by variable and outcome. Darker is more dependent."""
    outcomes = [name for name in OUTCOMES if name in set(pairs["outcome"])]
    columns = [(sample, outcome) for sample in SAMPLES for outcome in outcomes]
    cells: dict[str, Callable[[pd.Series], tuple[float, str]]] = {
        "not_rejected": lambda row: (1 - row[value] / row["tests"], f"{row[value]}"),
        "cramers_v": lambda row: (row[value] / 0.3, f"{100 * row[value]:.0f}"),
        "p": lambda row: (row["p"] < ALPHA, "*" if row["q"] < ALPHA else f"{100 * row['p']:.0f}"),
    }
    shades = np.full((len(VARIABLES), len(columns)), np.nan)
    for _, row in pairs.dropna(subset=value).iterrows():
        cell = VARIABLES.index(row["variable"]), columns.index((row["sample"], row["outcome"]))
        shades[cell], text = cells[value](row)
        colour = "white" if shades[cell] > 0.65 else "black"
        axes.text(*cell[::-1], text, ha="center", va="center", color=colour, fontsize=7.5)
    axes.imshow(shades, cmap="Blues", vmin=-0.1, vmax=1.15, aspect="auto")
    axes.axvline(len(outcomes) - 0.5, color="black", linewidth=1)
    axes.axhline(len(METADATA) - 0.5, color="black", linewidth=0.5)
    axes.set_yticks(range(len(VARIABLES)), _tick_labels(VARIABLES))
    axes.set_xticks(range(len(columns)), _tick_labels(outcomes * 2), rotation=90)
    above = axes.secondary_xaxis("top")
    above.set_xticks([len(outcomes) * middle - 0.5 for middle in (0.5, 1.5)], SAMPLES)
    above.tick_params(length=0)


def _draw_subscores(counts: pd.DataFrame, axes: Axes) -> None:
    table = counts.pivot(index="variable", columns="value", values="n")
    table = table.reindex(index=SUBSCORES, columns=range(1, 6)).fillna(0)
    shares = 100 * table.div(table.sum(axis=1).clip(lower=1), axis=0)
    starts = shares.cumsum(axis=1) - shares
    for level in range(1, 6):
        tone = (BLUE, level / 5)
        axes.barh(
            _tick_labels(SUBSCORES), shares[level], 0.8, starts[level], color=tone, label=level
        )
    axes.set(xlabel="% of threads", xlim=(0, 100), ylim=(len(SUBSCORES) - 0.5, -0.5))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=5, columnspacing=1, handlelength=1)


def _draw_graph(edges: pd.DataFrame, concepts: list[str], axes: Axes) -> None:
    angles = np.pi / 2 - np.linspace(0, 2 * np.pi, len(concepts), endpoint=False)
    positions = {name: (np.cos(a), np.sin(a)) for name, a in zip(concepts, angles, strict=True)}
    for edge in edges[edges["stability"] >= 0.5].to_dict("records"):
        arrow = {
            "arrowstyle": "-|>",
            "color": BLUE if edge["weight"] > 0 else ORANGE,
            "linewidth": 0.5 + 3 * min(abs(edge["weight"]), 1),
            "linestyle": "-" if edge["stability"] == 1 else "--",
            "shrinkA": 7,
            "shrinkB": 7,
        }
        axes.annotate("", positions[edge["effect"]], positions[edge["cause"]], arrowprops=arrow)
    for name, (x, y) in positions.items():
        axes.plot(x, y, "o" if name in AUTHOR_SUBSCORES else "s", color=GREY, markersize=9)
        align = "center" if abs(x) < 0.2 else "left" if x > 0 else "right"
        axes.text(1.14 * x, 1.16 * y, name.replace("_", " "), ha=align, va="center")
    axes.set(xlim=(-2.1, 2.1), ylim=(-1.3, 1.3))
    axes.axis("off")
