"""The review study's section of the report."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

from peerscope.corpus.phases import LATEST, Phase
from peerscope.features.score_classes import NAMES
from peerscope.reports.sections import Section, Table
from peerscope.reports.wording import describe_phase, format_percent

if TYPE_CHECKING:
    from peerscope.reports.plot import Plot


class ReviewSection(Section):
    """This section compares accuracy on variants of the review text, and on easy and hard reviews.

    The text is as first written, masked (without stated scores and late additions), or as stored.
    """

    title = "Scores and decisions from reviews"
    item = "review"
    metric_labels: ClassVar[Mapping[str, str]] = {
        "score_accuracy": "Score accuracy",
        "score_auc": "Score AUC",
        "decision_accuracy": "Decision accuracy",
        "decision_auc": "Decision AUC",
        "rating_spearman": "Spearman with the ratings",
        "score_features_gain": "Score accuracy added by your features",
        "decision_features_gain": "Decision accuracy added by your features",
        "stored_score_accuracy": "Score accuracy, as stored",
        "stored_decision_accuracy": "Decision accuracy, as stored",
        "masked_score_accuracy": "Score accuracy, masked",
        "masked_decision_accuracy": "Decision accuracy, masked",
        "ratings_decision_accuracy": "Decision from true scores",
    }
    published_source = (
        'From G. L. Fernandes, "Challenges in Automatic Peer Review", on 14,459 reviews of ICLR '
        "2019 and 2021, as stored."
    )
    class_names = NAMES

    def headline(self) -> str:
        config, phase = self.result.config, self.result.data.phase
        parts = [
            self.title
            if phase in (LATEST, Phase.REVIEW)
            else f"{self.title} {describe_phase(phase)}"
        ]
        if config["titles"]:
            parts.append("with titles")
        if phase == Phase.REVIEW and not config["masked"]:
            parts.append("as first written")
        elif self._reads_stored:
            parts.append("as stored")
        else:
            has_first = self.result.counts.get("n_first_versions")
            parts.append("as first written or masked" if has_first else "masked")
        return ", ".join(filter(None, [*parts, self.custom_phrase()]))

    def size(self, split: str) -> str:
        return f"{self.result.counts[f'n_{split}_reviews']:,} reviews, and {super().size(split)}"

    def findings(self) -> list[str]:
        sentences, metrics = [], self.result.metrics
        other_form, how = "stored", "from the reviews as stored, with any late additions"
        if self._reads_stored:
            other_form, how = "masked", "without stated scores and late additions"
        reader = (
            "With your features, the text" if "score_features_gain" in metrics else "The text alone"
        )
        for task, claim, items in (
            ("score", f"{reader} tells the class of the score for", "reviews"),
            ("decision", "Together, a paper's reviews tell its decision for", "papers"),
        ):
            accuracy, other = metrics[f"{task}_accuracy"], metrics[f"{other_form}_{task}_accuracy"]
            sentences.append(
                f"{claim} {format_percent(accuracy)} of {items}, and for {format_percent(other)} "
                f"{how}. Always naming the commonest class gets {accuracy.baseline:.1%}."
            )
            if gain := metrics.get(f"{task}_features_gain"):
                sentences[-1] += f" Your features get {format_percent(gain)} more {items} right."
        return sentences

    def plot_groups(self) -> "dict[str, list[Plot]]":
        from peerscope.reports.sections.reviews.plots import profile_plots, result_plots

        return {"results": result_plots(self.result), "profile": profile_plots(self.result)}

    def published_metrics(self) -> Mapping[str, Mapping[str, float]]:
        thesis = {"stored_score_accuracy": 0.495, "stored_decision_accuracy": 0.769}
        return {"The best of seven": thesis}

    def terminal_details(self) -> Iterator[str | Table]:
        scenarios = self.result.tables["scenarios"].query("trained_on == 'all' and n > 0")
        rows = [
            (
                *("{task}, {tested_on}".format_map(row), row["n"]),
                *(f"{row[name]:8.3f}" for name in ("accuracy", "baseline", "auc")),
            )
            for row in scenarios.to_dict("records")
        ]
        if rows:
            yield (
                "After the rebuttal, easy reviews did not change, hard ones changed their text, "
                "and the hardest only their score."
            )
            yield [("", "n", "accuracy", "baseline", "     AUC"), *rows]

    @property
    def _reads_stored(self) -> bool:
        return bool(self.result.tables["texts"]["text"].iloc[0] == "stored")


SECTION = ReviewSection
