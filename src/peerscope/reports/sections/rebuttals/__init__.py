"""The rebuttal study's section of the report."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd

from peerscope.corpus.phases import LATEST
from peerscope.reports.sections import Section, Table
from peerscope.reports.wording import compare_with_chance, describe_phase, format_percent

if TYPE_CHECKING:
    from peerscope.reports.plot import Plot

_SAMPLES = {
    "unanswered": "The authors did not answer",
    "answered": "The authors answered",
    "replied": "They did, and the reviewer replied",
    "answered, no reply": "They did, and the reviewer did not reply",
}
_VERDICTS = {
    "^holds$": "no effect, as it should be",
    "^fails$": "an effect, so the method is fooled",
    "^the designs disagree": "only one of the two estimates is significant",
    "^the placebo fails": "the placebo shows an effect too",
    "^no guidance: .*": "not judged, since the review's own length confounds it",
    r"^refused: no overlap: in .*": "too few comparable cases with and without it",
    r"^refused: (no overlap: )?(.*) threads": r"no comparison: \2 reviews",
}
_PASSES = {"passed": "yes", "holds": "yes", "can't be tested": "can't be tested"}
_INPUTS = {
    "ratings": "the first ratings",
    "rebuttal": "the rebuttal",
    "first_text": "the review's first version",
    "initial_confidence": "the first confidence",
    "stored_text": "the review's last version",
    "stored_subscores": "the review's last subscores",
    "reviewer_replied": "whether the reviewer replied",
    "edited": "whether the review was edited",
    "others_changes": "the other reviewers' changes",
}


def describe_input(name: str) -> str:
    return _INPUTS.get(name, name.replace("_", " "))


class RebuttalSection(Section):
    """This section shows how well rating increases are predicted, and what in a rebuttal helps."""

    title = "Rebuttals and raised ratings"
    item = "review"
    metric_labels: ClassVar[Mapping[str, str]] = {
        "rise_auc": "AUC for a rise",
        "ratings_rise_auc": "AUC of the first ratings alone",
        "rise_auc_over_ratings": "AUC gained over the first ratings",
        "rise_features_gain": "AUC added by your features",
        "rise_auc_below_8": "AUC without the highest ratings",
        "ratings_rise_auc_below_8": "AUC of the first ratings, without the highest",
    }
    metric_note = (
        "The highest ratings (8 or more of 10) hardly ever rise, which is easy to predict."
    )

    def question(self) -> str:
        return "What in the authors' rebuttal goes with a raised rating?"

    def plain_answer(self) -> str:
        effects = self.effects()
        sentences = [
            f"{row['wording']} goes with {abs(100 * row['size']):.0f} "
            f"{'more' if row['size'] > 0 else 'fewer'} raised ratings per 100 reviews."
            for row in effects[effects["passed"]].to_dict("records")
        ]
        if not sentences:
            return f"None of the {len(effects)} things that were tested passes every check."
        others = "The other things tested show no clear effect, or may be confounded."
        return " ".join(sentences + [others] * (len(sentences) < len(effects)))

    def trust(self) -> str:
        verdicts = set(self.effects("controls").get("verdict", ()))
        controls = "No negative control could be tested."
        if verdicts & {"fails", "holds"}:
            outcome = "one seems to" if "fails" in verdicts else "none seems to"
            controls = (
                "Negative controls are things that can't matter, such as the number of commas; "
                f"{outcome} have an effect."
            )
        return (
            "The effects are observational, not from an experiment: authors who have a better case "
            f"may also answer differently. They rest on up to {self.effects()['n'].max():,} "
            f"reviews. {controls}"
        )

    def effects(self, table: str = "effects", venue: str = "all") -> pd.DataFrame:
        """Return the rows of `effects` or `controls` for a venue. A missing table has no rows."""
        rows = self.result.tables.get(table, pd.DataFrame(columns=["venue"]))
        return rows[rows["venue"] == venue]

    def effect_rows(self, table: str = "effects", venue: str = "all") -> pd.DataFrame:
        """Return the same rows, with each verdict in plain words."""
        rows = self.effects(table, venue)
        if rows.empty:
            return rows
        verdicts = rows["verdict"].replace(_VERDICTS, regex=True)
        disagree = (rows["verdict"] == "the designs disagree") & _both_are_significant(rows)
        return rows.assign(verdict=verdicts.mask(disagree, "the two estimates have opposite signs"))

    def sample_rows(self) -> pd.DataFrame:
        samples = self.result.tables["samples"]
        return samples.assign(sample=samples["sample"].replace(_SAMPLES))

    def describe_inputs(self) -> str:
        return "; ".join(map(describe_input, self.result.tables["inputs"]["input"]))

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
        rose = self.result.tables["samples"].set_index("sample")["rose"]
        sentences = [
            f"Where the authors answered a review, {rose['answered']:.0%} of the ratings rose. "
            "Given a rating that rose after the rebuttal and one that didn't, the model picks "
            "the one that rose in "
            f"{format_percent(auc)} of cases{compare_with_chance(auc)}."
        ]
        if ratings_auc := self.result.metrics.get("ratings_rise_auc"):
            sentences[0] += (
                " A model of the first ratings, from before the rebuttal, gets "
                f"{format_percent(ratings_auc)}."
            )
        effects = self.effect_rows().to_dict("records")
        for row in effects:
            if row["wording"].startswith("Your choice") and not row["passed"]:
                sentences.append(f"{row['wording']} does not pass: {row['verdict']}.")
        passed = [row for row in effects if row["passed"]]
        for row in passed:
            size, low, high = (100 * row[name] for name in ("size", "size_low", "size_high"))
            sentences.append(
                f"{row['wording']} goes with {size:+.1f} points in the probability of a rise "
                f"({low:+.1f} to {high:+.1f})."
            )
        if not passed:
            return [*sentences, "No choice of the authors has an effect that passes every check."]
        caveat = (
            "That is the smaller of the two estimates below, across papers and within a paper. It "
            "is a causal effect only if there is no hidden confounder."
        )
        return [*sentences, caveat]

    def plot_groups(self) -> "dict[str, list[Plot]]":
        from peerscope.reports.sections.rebuttals import plots

        return {
            "answer": plots.effect_plots(self.result),
            "leaks": plots.leak_plots(self.result, describe_input),
            "dependence": plots.dependence_plots(self.result),
            "by_test": plots.plots_by_test(self.result),
            "concepts": plots.concept_plots(self.result),
        }

    def terminal_details(self) -> Iterator[str | Table]:
        tables = self.result.tables
        effects = self.effect_rows().to_dict("records")
        yield "Observational effects on the probability of a rise, in points, with 95% intervals:"
        yield _effect_table(self.effects())
        if failed := [row for row in effects if not row["passed"]]:
            yield "Why these don't pass:"
            yield from (f"- {row['wording']}: {row['verdict']}." for row in failed)
        yield "Negative controls, which should have no effect:"
        yield _effect_table(self.effects("controls"))
        for row in tables["replication"].to_dict("records") if "replication" in tables else ():
            yield (
                "{venue} has no recorded discussion. Of its {n:,} ratings {rose:.0%} rose, and the "
                "first ratings alone tell which with AUC {auc:.3f}.".format_map(row)
            )
        yield "The conclusions of Li et al., tested on all answered reviews:"
        for row in tables["takeaways"].to_dict("records"):
            yield "- ({number}) {claim}: {answered}.".format_map(row)


def _both_are_significant(effects: pd.DataFrame) -> "pd.Series[bool]":
    across, within = (effects[f"{e}_low"] * effects[f"{e}_high"] for e in ("adjusted", "within"))
    return (across > 0) & (within > 0)


def _effect_table(effects: pd.DataFrame) -> Table:
    rows = [
        (
            *(row["wording"], _points(row, "adjusted"), _points(row, "within")),
            _PASSES.get(row["verdict"], "no"),
        )
        for row in effects.to_dict("records")
    ]
    return [("", "across papers", "within a paper", "passes"), *rows]


def _points(effect: dict[Any, Any], design: str) -> str:
    value, low, high = (100 * effect[design + end] for end in ("", "_low", "_high"))
    return "" if math.isnan(value) else f"{value:+5.1f} ({low:+.1f} to {high:+.1f})"


SECTION = RebuttalSection
