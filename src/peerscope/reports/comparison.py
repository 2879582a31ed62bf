"""A comparison of recipes as a page: its table, a plot for each balance, and the gallery."""

import base64
import io
from collections.abc import Sequence
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from PIL import Image

from peerscope.core.data_flags import format_data_flags
from peerscope.core.errors import Problem
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.phases import LATEST
from peerscope.evaluation.audit.findings import Verdict
from peerscope.reports import wording
from peerscope.reports.page import FILTERS
from peerscope.reports.plot import GREY, PALETTE, Plot
from peerscope.reports.templating import render
from peerscope.studies.acceptance.recipes.comparison import (
    ALL,
    Measured,
    comparison_table,
    image_cases,
)
from peerscope.studies.acceptance.recipes.run import TINY
from peerscope.studies.result import StudyResult

_CASES_SHOWN = 6
_THUMBNAIL = (480, 360)


class ComparisonPage:
    def __init__(
        self, corpus: Corpus, results: Sequence[Measured], failed: Sequence[Problem], run_id: str
    ) -> None:
        self.results, self._failed, self._run_id = results, failed, run_id
        self.table, self.cases = comparison_table(results), image_cases(results)
        self.synthetic = any(done.result.data.synthetic for done in results)
        self.private = any(done.result.data.private for done in results)
        self.mark = format_data_flags(self.synthetic, self.private)
        self.path = corpus.workspace.reports / f"comparison-{run_id[:8]}.html"
        venues = sorted({venue for done in results for venue in done.result.data.venues})
        outcomes = corpus.with_private(self.private).view(LATEST, venues).outcomes
        self._titles = dict(
            zip(outcomes["paper_id"], outcomes["final_title"].fillna(""), strict=True)
        )

    @property
    def overall(self) -> pd.DataFrame:
        """A row for each variant, on all of its test papers."""
        return self.table[self.table["trained_on"] == self.table["tested_on"]]

    @property
    def caveats(self) -> list[str]:
        """What the audits found, each kind once for each recipe."""
        results = self.results
        found = {
            (done.variant.recipe.name, finding.check): finding.message
            for done in reversed(results)
            for finding in done.result.audit.findings
            if finding.verdict != Verdict.CLEAN
        }
        tiny = [TINY] * any(TINY in done.result.notes for done in results)
        return tiny + sorted(set(found.values()))

    def result_of(self, run_id: str) -> StudyResult:
        return next(done.result for done in self.results if done.run_id == run_id)

    def metrics(self) -> dict[str, float]:
        """Such as `small/pretrained/balanced/auc`."""
        return {
            "{recipe}/{arm}/{balance}/".format_map(row) + name: row[name]
            for row in self.table[self.table["tested_on"] == ALL].to_dict("records")
            for name in ("auc", "accuracy")
        }

    def files(self) -> dict[str, bytes]:
        plots, cases = self._plots(), self.cases.drop(columns="pictures")
        page = render(
            "comparison.html",
            {**FILTERS, "thumbnail": _thumbnail},
            page=self,
            plots=plots,
            failed=self._failed,
            run_id=self._run_id,
            titles=self._titles,
            shown=_CASES_SHOWN,
            wording=wording,
        )
        return {
            "comparison.html": page.encode(),
            "comparison.csv": self.table.to_csv(index=False).encode(),
            **({"image_cases.csv": cases.to_csv(index=False).encode()} if len(cases) else {}),
            **{f"figures/{plot.name}.png": plot.render("png") for plot in plots},
        }

    def _plots(self) -> list[Plot]:
        return [
            Plot(
                str(balance),
                wording.BALANCE_NAMES[str(balance)],
                "AUC with its 95% interval. The dotted line is chance.",
                partial(_aucs, rows),
                self.mark,
                height=1.1 + 0.26 * len(rows),
            )
            for balance, rows in self.table[self.table["tested_on"] == ALL].groupby(
                "balance", sort=False
            )
        ]


def _aucs(rows: pd.DataFrame, axes: Axes) -> None:
    names, recipes = [], list(rows["recipe"].unique())
    for at, row in enumerate(rows.to_dict("records")):
        colour = PALETTE[recipes.index(row["recipe"]) % len(PALETTE)]
        axes.plot([row["auc_low"], row["auc_high"]], [at, at], color=colour)
        axes.plot(row["auc"], at, "o", color=colour)
        names.append(f"{row['recipe']}, " * (len(recipes) > 1) + wording.ARM_NAMES[row["arm"]])
    axes.axvline(0.5, color=GREY, linestyle=":")
    axes.set_yticks(range(len(rows)), names)
    axes.set(xlabel="AUC on the test papers", ylim=(len(rows) - 0.4, -0.6))
    axes.locator_params(axis="x", nbins=5)
    axes.grid(axis="x")


def _thumbnail(path: str) -> str:
    with Image.open(path) as file:
        image = file.convert("RGB")
    image.thumbnail(_THUMBNAIL)
    image.save(encoded := io.BytesIO(), "jpeg", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()
