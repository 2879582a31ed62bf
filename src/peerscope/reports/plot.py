"""Draw every plot in one style, with the colour-blind-safe palette of Okabe and Ito."""

import io
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from peerscope.core.data_flags import data_flags_suffix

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


@dataclass(frozen=True)
class Plot:
    """A `Plot` is drawn lazily. `mark` flags synthetic or private data; `height` is in inches."""

    name: str
    title: str
    caption: str
    draw: Callable[[Axes], None]
    mark: str = ""
    height: float = 3.6
    warning: str = ""
    """This is printed below the axes, so that it travels with a saved plot."""

    def render(self, file_format: str = "svg") -> bytes:
        with matplotlib.rc_context(_STYLE):
            figure = Figure(figsize=(4.8, self.height), layout="constrained")
            self.draw(figure.add_subplot())
            title = self.title + data_flags_suffix(self.mark)
            figure.suptitle(title, x=0.01, ha="left", fontsize=10, fontweight="bold")
            if self.warning:
                lines = textwrap.fill(self.warning, 78, max_lines=3, placeholder=" ...")
                figure.supxlabel(lines, x=0.01, ha="left", fontsize=8, color=ORANGE)
            file = io.BytesIO()
            no_date = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format)
            figure.savefig(file, format=file_format, dpi=150, metadata=no_date)
        return file.getvalue()
