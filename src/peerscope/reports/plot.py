"""Draw every plot in one style, with the colour-blind-safe palette of Okabe and Ito."""

import io
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from peerscope.core.data_flags import data_flags_suffix
from peerscope.evaluation.intervals import Estimate

BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#8A8F98"
PALETTE = (BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#E3E5E8",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Many publishers refuse Type 3 fonts.
    "svg.hashsalt": "peerscope",
    "text.parse_math": False,
}
_WIDTH, _KEY_CHARACTERS, _KEY_LINE_INCHES = 4.8, 78, 0.14
_DPI = 300


@dataclass(frozen=True)
class Plot:
    """A `Plot` is drawn lazily. `mark` flags synthetic or private data; `height` is in inches.

    The caption and the warning are drawn below the axes, so that they travel with a saved plot.
    """

    name: str
    title: str
    caption: str
    draw: Callable[[Axes], None]
    mark: str = ""
    height: float = 3.6
    warning: str = ""

    def render(self, file_format: str = "svg") -> bytes:
        key = [(line, "#565C63") for line in textwrap.wrap(self.caption, _KEY_CHARACTERS)]
        warning = textwrap.wrap(self.warning, _KEY_CHARACTERS, max_lines=3, placeholder=" ...")
        key += [(line, ORANGE) for line in warning]
        height = self.height + _KEY_LINE_INCHES * len(key)
        step = _KEY_LINE_INCHES / height
        with matplotlib.rc_context(_STYLE):
            below = step * (len(key) + 0.3)
            layout = ConstrainedLayoutEngine(rect=(0, below, 1, 1 - below))
            figure = Figure(figsize=(_WIDTH, height), layout=layout)
            self.draw(figure.add_subplot())
            title = textwrap.fill(self.title + data_flags_suffix(self.mark), 54)
            figure.suptitle(title, x=0.01, ha="left", fontsize=10, fontweight="bold")
            for i, (line, colour) in enumerate(reversed(key)):
                figure.text(0.01, step * (i + 0.4), line, fontsize=8, color=colour)
            file = io.BytesIO()
            no_date = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format)
            figure.savefig(file, format=file_format, dpi=_DPI, metadata=no_date)
        return file.getvalue()


def draw_shares(bars: Mapping[str, Estimate | float], label: str, axes: Axes) -> None:
    """Draw each estimate as a blue bar with its interval, and each baseline as a grey bar."""
    for y, bar in enumerate(bars.values()):
        if isinstance(bar, Estimate):
            axes.barh(y, bar.value, 0.6, color=BLUE)
            axes.hlines(y, bar.low, bar.high, "black", linewidth=1)
            value, end = bar.value, max(bar.value, bar.high)
        else:
            axes.barh(y, value := bar, 0.6, color=GREY)
            end = bar
        axes.text(end + 0.015, y, f"{value:.0%}", va="center")
    axes.set_yticks(range(len(bars)), list(bars))
    axes.set(xlabel=label, xlim=(0, 1.1), ylim=(len(bars) - 0.5, -0.5), xticks=(0, 0.5, 1))
    axes.xaxis.set_major_formatter("{x:.0%}")
