"""The review study's section of the report."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

import pandas as pd

from peerscope.corpus.phases import LATEST, Phase
from peerscope.features.score_classes import NAMES
from peerscope.reports.sections import Section, Table
from peerscope.reports.wording import describe_phase, format_percent, yes_partly_or_no

if TYPE_CHECKING:
    from peerscope.reports.plot import Plot

_MASKING = (
    'Reviewers may edit a review after the rebuttal, and write such things as "I raise my score '
    'to 6". A masked review is its last version without such additions and stated ratings. An '
    "unmasked one has them, so it can give the answer away."
)
_TEXTS = {"^early": "first version or masked", "^stored": "unmasked"}


class ReviewSection(Section):
    """This section compares accuracy on variants of the review text, and on easy and hard reviews.

    The text is as first written, masked (without stated scores and late additions), or unmasked.
    """

    title = "Ratings and decisions from reviews"
    item = "review"
    metric_labels: ClassVar[Mapping[str, str]] = {
        "score_accuracy": "Rating accuracy",
        "score_auc": "Rating AUC",
        "decision_accuracy": "Decision accuracy",
        "decision_auc": "Decision AUC",
        "rating_spearman": "Rank correlation with the ratings",
        "score_features_gain": "Rating accuracy added by your features",
        "decision_features_gain": "Decision accuracy added by your features",
        "stored_score_accuracy": "Rating accuracy, unmasked",
        "stored_decision_accuracy": "Decision accuracy, unmasked",
        "masked_score_accuracy": "Rating accuracy, masked",
        "masked_decision_accuracy": "Decision accuracy, masked",
        "ratings_decision_accuracy": "Decision accuracy from the true ratings",
    }
    published_source = (
        'From G. L. Fernandes, "Challenges in Automatic Peer Review", on 14,459 reviews of ICLR '
        "2019 and 2021, unmasked."
    )
    metric_note = (
        "The baseline always answers with the commonest class. The rating AUC is the mean over the "
        "four classes, each against the rest. By default, the main results use each review as "
        "first written, or masked if its year has no first versions. The rows "
        "marked masked or unmasked use the last version of every review."
    )
    class_names = NAMES
    task_names: ClassVar[Mapping[str, str]] = {"score": "rating", "decision": "decision"}
    state_names: ClassVar[Mapping[str, str]] = {
        "S0T0": "Nothing",
        "S0T1": "The text",
        "S1T0": "The rating",
        "S1T1": "Both",
        "unknown": "Unknown",
    }

    def question(self) -> str:
        return "Does the text of a review reveal its rating, and the paper's decision?"

    def plain_answer(self) -> str:
        metrics = self.result.metrics
        return (
            f"{yes_partly_or_no(metrics['decision_auc'])}. From the text, the model gets "
            f"{metrics['score_accuracy'].value:.0%} of the ratings right (in four classes, from "
            "clear reject to clear accept), and "
            f"{metrics['decision_accuracy'].value:.0%} of the decisions."
        )

    def trust(self) -> str:
        counts, metrics = self.result.counts, self.result.metrics
        return (
            f"Always guessing the commonest answer gets {metrics['score_accuracy'].baseline:.0%} "
            f"and {metrics['decision_accuracy'].baseline:.0%}. It was measured on "
            f"{counts['n_test_reviews']:,} reviews that the model was not trained on, and the "
            f"{counts['n_test']:,} decisions on their papers. The model reads the reviewers' "
            "opinion; it does not judge the paper."
        )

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
            parts.append("unmasked")
        else:
            has_first = self.result.counts.get("n_first_versions")
            parts.append("without what reviewers added later" if has_first else "masked")
        return ", ".join(filter(None, [*parts, self.custom_phrase()]))

    def size(self, split: str) -> str:
        return f"{self.result.counts[f'n_{split}_reviews']:,} reviews, and {super().size(split)}"

    def findings(self) -> list[str]:
        sentences, metrics = [], self.result.metrics
        reader = (
            "With your features, the text" if "score_features_gain" in metrics else "The text alone"
        )
        for task, claim, items in (
            ("score", f"{reader} tells the class of the rating for", "reviews"),
            ("decision", "Together, a paper's reviews tell its decision for", "papers"),
        ):
            accuracy = metrics[f"{task}_accuracy"]
            sentences.append(
                f"{claim} {format_percent(accuracy)} of {items}. Always naming the commonest "
                f"class gets {accuracy.baseline:.1%}."
            )
            if gain := metrics.get(f"{task}_features_gain"):
                sentences[-1] += f" Your features get {format_percent(gain)} more {items} right."
        masked, unmasked = (
            metrics[f"{form}_score_accuracy"].value for form in ("masked", "stored")
        )
        comparison = (
            f"The model gets {masked:.1%} of the ratings right from masked reviews, and "
            f"{unmasked:.1%} from unmasked ones."
        )
        return [*sentences, f"{_MASKING} {comparison}"]

    def plot_groups(self) -> "dict[str, list[Plot]]":
        from peerscope.reports.sections.reviews.plots import plot_groups

        return plot_groups(self.result)

    def labelled(self, table: str) -> pd.DataFrame:
        """Return a table whose column `text` names the task and the version of the text."""
        rows = self.result.tables[table]
        texts = rows["text"].replace(_TEXTS, regex=True)
        return rows.assign(text=rows["task"].map(self.task_names) + ", " + texts)

    def counts_by_venue(self, what: str) -> pd.DataFrame:
        counts = self.result.tables["counts"]
        counts = counts[counts["what"] == what].rename(columns={"column": "venue"})
        table = counts.pivot(index="venue", columns="row", values="n")
        return table.fillna(0).astype(int).reset_index()

    def error_rows(self, task: str) -> pd.DataFrame:
        """Return the confusion matrix on all test reviews or papers, with a row for each cell."""
        errors = self.result.tables["errors"].query("trained_on == 'all' and tested_on == 'all'")
        names = dict(enumerate(NAMES if task == "score" else ("rejected", "accepted")))
        errors = errors[errors["task"] == task]
        return errors.assign(**{name: errors[name].map(names) for name in ("true", "predicted")})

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
