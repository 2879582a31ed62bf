"""The rebuttal study's section of the report."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from peerscope.corpus.phases import LATEST
from peerscope.reports.sections import Section, Table
from peerscope.reports.wording import compare_with_chance, describe_phase, format_percent

if TYPE_CHECKING:
    from peerscope.reports.plot import Plot


class RebuttalSection(Section):
    """This section shows how well rating increases are predicted, and what in a rebuttal helps."""

    title = "What moves a rating"
    item = "review"
    metric_labels: ClassVar[Mapping[str, str]] = {
        "rise_auc": "Rise AUC",
        "ratings_rise_auc": "From the first ratings alone",
        "rise_auc_over_ratings": "Over the ratings, paired",
        "rise_features_gain": "Added by your features, paired",
        "rise_auc_below_8": "Rise AUC, without the top ratings",
        "ratings_rise_auc_below_8": "From those ratings alone",
    }

    def headline(self) -> str:
        config, phase = self.result.config, self.result.data.phase
        parts = [
            f"{config['threads']} threads" if config["threads"] != "answered" else "",
            config["input"] and f"from {config['input'].replace('_', ' ').replace(',', ', ')}",
            describe_phase(phase) if phase != LATEST else "",
            self.custom_phrase(),
        ]
        return ", ".join(filter(None, [self.title, *parts]))

    def size(self, split: str) -> str:
        reviews, papers, rose = (
            self.result.counts[f"n_{split}{end}"] for end in ("", "_papers", "_rose")
        )
        return f"{reviews:,} reviews of {papers:,} papers ({rose / reviews:.0%} rose)"

    def findings(self) -> list[str]:
        auc = self.result.metrics["rise_auc"]
        sentences = [
            f"Given a rating that rose and one that didn't, the model picks the first in "
            f"{format_percent(auc)} of cases{compare_with_chance(auc)}."
        ]
        if ratings_auc := self.result.metrics.get("ratings_rise_auc"):
            sentences[0] += f" The first ratings alone get {format_percent(ratings_auc)}."
        effects = self.result.tables["effects"].query("venue == 'all'").to_dict("records")
        for row in effects:
            if row["wording"].startswith("Your choice") and not row["passed"]:
                sentences.append(f"{row['wording']} does not pass as guidance ({row['verdict']}).")
        passed = [row for row in effects if row["passed"]]
        for row in passed:
            size, low, high = (100 * row[name] for name in ("size", "size_low", "size_high"))
            sentences.append(
                f"{row['wording']} changes the chance of a rise by {size:+.1f} points "
                f"({low:+.1f} to {high:+.1f})."
            )
        if not passed:
            return [*sentences, "No choice of the authors has an effect that passes every check."]
        caveat = "An effect is the smaller of two estimates, and holds if no hidden cause drives"
        return [*sentences, f"{caveat} both choice and rise."]

    def plot_groups(self) -> "dict[str, list[Plot]]":
        from peerscope.reports.sections.rebuttals import plots

        return {
            "headline": plots.headline_plots(self.result),
            "dependence": plots.dependence_plots(self.result),
            "by_test": plots.plots_by_test(self.result),
            "concepts": plots.concept_plots(self.result),
        }

    def terminal_details(self) -> Iterator[str | Table]:
        tables = self.result.tables
        effects = tables["effects"].query("venue == 'all'").to_dict("records")
        yield "Points added to the chance of a rise, among answers of equal length (95% intervals):"
        rows = [
            (
                row["choice"].replace("_", " "),
                *(_points(row, design) for design in ("adjusted", "within", "placebo")),
                str(row["verdict"]).partition(":")[0],
            )
            for row in effects
        ]
        yield [("", "doubly robust", "within a paper", "placebo", "as guidance"), *rows]
        for row in effects:
            if row["verdict"].startswith("refused"):
                yield f"- {row['wording']} is {row['verdict']}."
        yield "Negative controls, which should have no effect:"
        rows = [
            (row["wording"], _points(row, "adjusted"), _points(row, "within"), row["verdict"])
            for row in tables["controls"].query("venue == 'all'").to_dict("records")
        ]
        yield [("", "doubly robust", "within a paper", "the control"), *rows]
        for row in tables["replication"].to_dict("records") if "replication" in tables else ():
            yield (
                "{venue} has no recorded discussion. Of its {n:,} ratings {rose:.0%} rose, and the "
                "first ratings alone tell which with AUC {auc:.3f}.".format_map(row)
            )
        yield "The published takeaways, among all answered reviews:"
        for row in tables["takeaways"].to_dict("records"):
            yield "- ({number}) {claim}: {answered}.".format_map(row)


def _points(effect: dict[Any, Any], design: str) -> str:
    value, low, high = (100 * effect[design + end] for end in ("", "_low", "_high"))
    return "" if math.isnan(value) else f"{value:+5.1f} ({low:+.1f} to {high:+.1f})"


SECTION = RebuttalSection
