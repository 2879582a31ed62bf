"""Plot the rebuttal study: causal effects, leakage, independence tests and the causal graph."""

import textwrap
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from peerscope.features.subscores import AUTHOR_SUBSCORES, SUBSCORES
from peerscope.models.causal.independence import TESTS
from peerscope.reports.plot import BLUE, GREY, ORANGE, Plot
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
    "Below the line are the subscores, which grade the rebuttal and the review. Blank cells can't "
    "be tested."
)
_LABELS = {
    "n_authors": "number of authors",
    "status": "paper's decision",
    "n_interactions": "number of replies",
    "others_change": "other reviewers' change",
    "de_escalation": "de-escalation",
    "rating_initial": "first rating",
    "rating_final": "final rating",
    "confidence_initial": "first confidence",
    "confidence_final": "final confidence",
    "replied": "with a reviewer's reply",
    "answered": "all answered",
}
_DESIGNS = {
    "adjusted": ("across papers", BLUE, "o"),
    "within": ("within a paper", ORANGE, "D"),
    "placebo": ("placebo", GREY, "s"),
}
_CHANGES = {
    "ratings alone": "the first ratings alone",
    "as studied": "the study's model",
    "replied threads": "only where the reviewer replied",
    "unedited threads": "only unedited reviews",
}


def effect_plots(result: StudyResult) -> list[Plot]:
    """Return the forest plot of the effects and the negative controls, if any was estimated."""
    tables = [
        result.tables[name].assign(kind=name)
        for name in ("effects", "controls")
        if name in result.tables
    ]
    effects = pd.concat(tables).query("venue == 'all'")
    effects = effects.dropna(subset=["adjusted", "within"], how="all")
    if effects.empty:
        return []
    caption = (
        "Blue compares similar reviews of different papers, and orange the reviews of one paper. "
        "The placebo is the effect on a reviewer of what the authors wrote to another one; it "
        "should be zero. So should the negative controls, on grey. A row is bold only if blue and "
        "orange both show an effect and the placebo is small. The others are unclear or may be "
        "confounded, however large they look. Lines are 95% intervals, and are missing where too "
        "few cases are comparable."
    )
    title, draw = "Observational effects of a rebuttal", partial(_draw_effects, effects)
    return [
        Plot("effects", title, caption, draw, result.data.data_flags, 1.1 + 0.32 * len(effects))
    ]


def leak_plots(result: StudyResult, describe_input: Callable[[str], str]) -> list[Plot]:
    if "leaks" not in result.tables:
        return []
    leaks = result.tables["leaks"].dropna(subset="auc")
    labels = [
        _CHANGES.get(change) or f"with {describe_input(change.removeprefix('with '))}"
        for change in leaks["change"]
    ]
    caption = (
        "Each row changes the model's inputs, or the reviews that it is given. Orange rows leak, "
        "since they depend on how the reviewer reacted. Lines are 95% intervals."
    )
    if (leaks["audit"][leaks["change"] == "with initial_confidence"] == "leaks").any():
        caption += " The reviewer's first confidence is known only if the review was never edited."
    title, draw = (
        "What leaks would do to the AUC",
        partial(_draw_leaks, leaks.assign(change=labels)),
    )
    return [Plot("leaks", title, caption, draw, result.data.data_flags)]


def dependence_plots(result: StudyResult) -> list[Plot]:
    pairs = result.tables["dependence"]
    marginal, given = (pairs[pairs["given"] == name] for name in (NOTHING, FIRST_RATING))
    kept = "How many of up to {} tests have p over 0.05: 0 is strong evidence of dependence. "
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
    caption = "Each number is p times 100. A star marks a dependence that remains after control "
    caption += "of false discoveries. "
    return [
        _grid_plot(result, f"test_{test}", f"The {TESTS[str(test)]} test", caption, rows, "p")
        for test, rows in tests.groupby("test", sort=False)
    ]


def _grid_plot(
    result: StudyResult, name: str, title: str, caption: str, pairs: pd.DataFrame, value: str
) -> Plot:
    draw = partial(_draw_grid, pairs, value)
    return Plot(name, title, caption + _GRID_KEY, draw, result.data.data_flags, _GRID_HEIGHT)


def concept_plots(result: StudyResult) -> list[Plot]:
    counts = result.tables["distributions"].query("sample == 'answered'")
    caption = (
        "From 1 (low) to 5 (high), of answered reviews. The reviewer's openness is of those with"
        " a reply."
    )
    draw = partial(_draw_subscores, counts[counts["variable"].isin(SUBSCORES)])
    plots = [Plot("subscores", "The subscores", caption, draw, result.data.data_flags)]
    if "edges" in result.tables:
        caption = "Edges in at least half of the fits. Blue raises and orange lowers; dashed "
        caption += "ones are missing in some fits. Squares are the reviewer's."
        draw = partial(
            _draw_graph, result.tables["edges"], list(result.tables["concepts"]["concept"])
        )
        plots.append(
            Plot(
                "graph", "The learned graph of the subscores", caption, draw, result.data.data_flags
            )
        )
    return plots


def _label(name: str) -> str:
    return _LABELS.get(name, name.replace("_", " "))


def _tick_labels(names: object) -> list[str]:
    return [_label(name) for name in np.asarray(names)]


def _draw_effects(effects: pd.DataFrame, axes: Axes) -> None:
    passes = effects["verdict"] == "passed"
    opacities = np.where(passes, 1, 0.45)
    for i, (design, (label, colour, marker)) in enumerate(_DESIGNS.items()):
        y = np.arange(len(effects)) + 0.24 * (i - 1)
        low, value, high = (100 * effects[design + end] for end in ("_low", "", "_high"))
        axes.hlines(y, low, high, tones := [(colour, opacity) for opacity in opacities])
        axes.scatter(value, y, 20, tones, marker=marker, linewidths=0)
        axes.plot([], [], marker, color=colour, ms=3.5, label=label)
    axes.axvline(0, color="black", linewidth=0.8)
    names = [textwrap.fill(name, 30) for name in effects["wording"]]
    axes.set_yticks(range(len(effects)), names, fontsize=8, linespacing=0.95)
    for tick, passed in zip(axes.get_yticklabels(), passes, strict=True):
        tick.set_fontweight("bold" if passed else "normal")
    if n_controls := (effects["kind"] == "controls").sum():
        axes.axhspan(len(effects) - n_controls - 0.5, len(effects), color="#EEEFF1", zorder=0)
    axes.set(xlabel="more raised ratings per 100 reviews", ylim=(len(effects) - 0.5, -0.5))
    axes.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=len(_DESIGNS),
        fontsize=8,
        handletextpad=0,
        columnspacing=0.5,
        borderpad=0,
    )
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
    middles = [len(outcomes) * middle - 0.5 for middle in (0.5, 1.5)]
    above.set_xticks(middles, _tick_labels(SAMPLES))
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
    axes.set(xlabel="% of reviews", xlim=(0, 100), ylim=(len(SUBSCORES) - 0.5, -0.5))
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
        axes.text(1.14 * x, 1.16 * y, _label(name), ha=align, va="center")
    axes.set(xlim=(-2.1, 2.1), ylim=(-1.3, 1.3))
    axes.axis("off")
