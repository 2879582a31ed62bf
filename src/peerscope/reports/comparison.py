"""Render a comparison of neural training recipes as a page of tables, AUC plots and figures."""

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
from peerscope.reports.html import HtmlRenderer
from peerscope.reports.plot import GREY, PALETTE, Plot
from peerscope.reports.sections import get_section
from peerscope.studies.acceptance.recipes.comparison import (
    ALL,
    VariantResult,
    comparison_table,
    image_cases,
)
from peerscope.studies.acceptance.recipes.run import NO_BETTER_THAN_CHANCE, TINY_MODEL_NOTE
from peerscope.studies.result import StudyResult

_CASES_SHOWN = 6
_THUMBNAIL = (480, 360)


class ComparisonPage:
    """A `ComparisonPage` holds a comparison's tables, and renders its files."""

    def __init__(
        self,
        corpus: Corpus,
        results: Sequence[VariantResult],
        failed: Sequence[Problem],
        run_id: str,
    ) -> None:
        self.results, self._failed, self._run_id = results, failed, run_id
        self.table, self.cases = comparison_table(results), image_cases(results)
        self.synthetic = any(run.result.data.synthetic for run in results)
        self.private = any(run.result.data.private for run in results)
        self.data_label = format_data_flags(self.synthetic, self.private)
        self.path = corpus.workspace.reports / f"comparison-{run_id[:8]}.html"
        venues = sorted({venue for run in results for venue in run.result.data.venues})
        outcomes = corpus.with_private(self.private).view(LATEST, venues).outcomes
        self._titles = outcomes.set_index("paper_id")["final_title"].fillna("").to_dict()

    @property
    def overall(self) -> pd.DataFrame:
        """Return a row for each variant, measured on all of its test papers."""
        return self.table[self.table["trained_on"] == self.table["tested_on"]]

    @property
    def labelled(self) -> pd.DataFrame:
        """Return the table with a column `model`, which names each row's recipe and arm."""
        arms = self.table["arm"].map(wording.ARM_NAMES)
        return self.table.assign(model=self.table["recipe"] + ", " + arms)

    @property
    def caveats(self) -> list[str]:
        """Return the variants that learned nothing, and the audits' warnings without repeats."""
        messages = {
            (run.variant.recipe.name, finding.check): finding.message
            for run in reversed(self.results)
            for finding in run.result.audit.findings
            if finding.verdict != Verdict.CLEAN
        }
        tiny = (
            [TINY_MODEL_NOTE]
            if any(TINY_MODEL_NOTE in run.result.notes for run in self.results)
            else []
        )
        unlearned = [
            f"{NO_BETTER_THAN_CHANCE} in {run.variant.label}."
            for run in self.results
            if any(note.startswith(NO_BETTER_THAN_CHANCE) for note in run.result.notes)
        ]
        return (tiny or unlearned) + sorted(set(messages.values()))

    def get_result(self, run_id: str) -> StudyResult:
        return next(run.result for run in self.results if run.run_id == run_id)

    def metrics(self) -> dict[str, float]:
        """Return the metrics for MLflow, under names such as `small/pretrained/balanced/auc`."""
        return {
            "{recipe}/{arm}/{balance}/".format_map(row) + name: row[name]
            for row in self.table[self.table["tested_on"] == ALL].to_dict("records")
            for name in ("auc", "accuracy")
        }

    def files(self) -> dict[str, bytes]:
        plots, cases = self._plots(), self.cases.drop(columns="pictures")
        page = HtmlRenderer(self.data_label).render(
            "comparison.html",
            thumbnail=_thumbnail,
            page=self,
            plots=plots,
            failed=self._failed,
            run_id=self._run_id,
            titles=self._titles,
            shown=_CASES_SHOWN,
            get_section=get_section,
        )
        return {
            "comparison.html": page.encode(),
            "comparison.csv": self.table.to_csv(index=False).encode(),
            **({"image_cases.csv": cases.to_csv(index=False).encode()} if len(cases) else {}),
            **{f"figures/{plot.name}.png": plot.render("png") for plot in plots},
        }

    def _plots(self) -> list[Plot]:
        overall = self.table[self.table["tested_on"] == ALL]
        return [
            Plot(
                str(balance),
                wording.BALANCE_NAMES[str(balance)],
                "AUC with its 95% interval. The dotted line is chance.",
                partial(_plot_aucs, rows),
                self.data_label,
                height=1.1 + 0.26 * len(rows),
            )
            for balance, rows in overall.groupby("balance", sort=False)
        ]


def _plot_aucs(rows: pd.DataFrame, axes: Axes) -> None:
    names, recipes = [], list(rows["recipe"].unique())
    for y, row in enumerate(rows.to_dict("records")):
        colour = PALETTE[recipes.index(row["recipe"]) % len(PALETTE)]
        axes.plot([row["auc_low"], row["auc_high"]], [y, y], color=colour)
        axes.plot(row["auc"], y, "o", color=colour)
        arm = wording.ARM_NAMES[row["arm"]]
        names.append(f"{row['recipe']}, {arm}" if len(recipes) > 1 else arm)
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
