"""How each study's results are shown, in the report and on the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from peerscope.models.specs import model_label
from peerscope.studies.result import StudyResult

if TYPE_CHECKING:
    from peerscope.reports.plot import Plot

Table = Sequence[Sequence[object]]
"""A table for the terminal is its header, followed by its rows."""


class PublishedFigure(NamedTuple):
    """A `PublishedFigure` holds a published metric's value, beside ours with its interval."""

    metric: str
    published_model: str
    published: float
    ours: float
    ours_low: float
    ours_high: float


class Section:
    """A study's section of the report. A subclass needs only `title` and `metric_labels`.

    The HTML is `templates/section.html`, unless the section's folder has a `section.html` that
    extends it. The terminal uses this class too, so `plot_groups` imports matplotlib late.
    """

    title: ClassVar[str]
    metric_labels: ClassVar[Mapping[str, str]]
    """These metrics are shown, in this order. The first is the main one."""
    metric_note: ClassVar[str] = ""
    """These sentences explain the metrics and their baseline, below the table."""
    clean_note: ClassVar[str] = "It found nothing that gives the outcome away."
    """This sentence says what the audit's verdict `clean` means for the study."""
    item: ClassVar[str] = "paper"
    """This noun names the study's unit of data, in counts of used and dropped items."""
    published_source: ClassVar[str] = ""
    """This sentence cites the source of the values in `published_metrics`."""

    def __init__(self, result: StudyResult) -> None:
        self.result = result

    @classmethod
    def for_result(cls, result: StudyResult) -> "Section":
        """Return the result's section. A study with two kinds of result chooses a class here."""
        return cls(result)

    def headline(self) -> str:
        """Return the heading, which distinguishes this result from others of the same study."""
        return self.title

    def custom_phrase(self) -> str:
        """Return the words of a headline that name the user's own features, choices or model."""
        names = self.result.data.custom_names
        return names and f"with your {names}"

    def question(self) -> str:
        """Return what the study asks, in words that need no manual."""
        return self.headline()

    def answer(self) -> str:
        """Return the answer in a line or two. A result that leaks answers nothing."""
        if self.result.audit.leaks:
            return f"This result leaks, so it answers nothing. {self.main_metric()}."
        return self.plain_answer()

    def plain_answer(self) -> str:
        return f"{self.main_metric()}."

    def trust(self) -> str:
        """Return what the answer rests on, and its main limit."""
        return self.design()

    def findings(self) -> list[str]:
        """Return the paragraphs that open the study's details."""
        return []

    def plot_groups(self) -> "dict[str, list[Plot]]":
        """Return the result's plots, in groups for a template. `answer` opens the report."""
        return {}

    def marked_plot_groups(self) -> "dict[str, list[Plot]]":
        """Return the groups of plots, with any leak named on each plot."""
        causes = self.result.audit.leaks
        warning = f"LEAKS: {causes[0]}" if causes else ""
        return {
            name: [replace(plot, warning=warning) for plot in group]
            for name, group in self.plot_groups().items()
        }

    def plots(self) -> "list[Plot]":
        """Return the plots of all groups, for MLflow and for files."""
        return [plot for group in self.marked_plot_groups().values() for plot in group]

    def metric_rows(self) -> list[dict[str, object]]:
        """Return a table's row for each of the `metric_labels` that the result has."""
        return [
            {"metric": label} | asdict(metric)
            for name, label in self.metric_labels.items()
            if (metric := self.result.metrics.get(name))
        ]

    def terminal_details(self) -> Iterator[str | Table]:
        """Yield the paragraphs and tables that the terminal shows below the metrics."""
        return iter(())

    def published_metrics(self) -> Mapping[str, Mapping[str, float]]:
        """Return the metrics of each published model that can be compared with this result."""
        return {}

    def size(self, split: str) -> str:
        """Return the size and the class balance of the `train` or the `test` set."""
        size, accepted = (self.result.counts[f"n_{split}{end}"] for end in ("", "_accepted"))
        return f"{size:,} papers ({accepted / size:.0%} accepted)"

    def main_metric(self) -> str:
        """Return the main metric with its label and its interval."""
        name = next(name for name in self.metric_labels if name in self.result.metrics)
        return f"{self.metric_labels[name]}: {self.result.metrics[name]}"

    def design(self) -> str:
        """Return the sentences that give the split, its sizes and the model."""
        result = self.result
        if not result.splits:
            return f"The data are from {', '.join(result.data.venues)}."
        how, sizes = result.splits[0].how, self.size("test")
        if result.counts["n_train"] and len(result.splits) == 1:
            sizes = f"{self.size('train')} to train, {sizes} to test"
        model = model_label(result.method, result.study)
        return f"{how[0].upper()}{how[1:]}: {sizes}. The model is {model}."

    def published_figures(self) -> list[PublishedFigure]:
        """Return each of the `published_metrics` that this result has too."""
        return [
            PublishedFigure(metric, model, figure, ours.value, ours.low, ours.high)
            for model, figures in self.published_metrics().items()
            for metric, figure in figures.items()
            if (ours := self.result.metrics.get(metric))
        ]

    def published_rows(self) -> list[PublishedFigure]:
        """Return the published figures with each metric's label in place of its name."""
        figures = self.published_figures()
        return [row._replace(metric=self.metric_labels[row.metric]) for row in figures]

    def figure_files(self) -> dict[str, bytes]:
        """Return each plot as a PNG, by file name."""
        return {f"{plot.name}.png": plot.render("png") for plot in self.plots()}


def get_section(result: StudyResult) -> Section:
    """Return a result's section, whose class is `SECTION` in the module named after its study."""
    section: Section = import_module(f"{__name__}.{result.study}").SECTION.for_result(result)
    return section
