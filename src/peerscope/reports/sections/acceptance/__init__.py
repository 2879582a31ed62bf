"""The acceptance study's section of the report."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

import pandas as pd

from peerscope.models.predictor import MEAN_RATING
from peerscope.models.specs import model_label
from peerscope.reports.sections import Section, Table
from peerscope.reports.wording import (
    compare_with_chance,
    describe_phase,
    format_percent,
    yes_partly_or_no,
)
from peerscope.studies.result import StudyResult

if TYPE_CHECKING:
    from peerscope.reports.plot import Plot

_INPUTS = {
    "features": "papers",
    "abstract": "abstracts",
    "body": "the text of papers",
    "title_abstract_intro": "the title, abstract and introduction of papers",
    "abstract_intro": "the abstract and introduction of papers",
    "first_figures": "the first figures of papers",
    "first_pages": "pictures of the first pages of papers",
}
_BALANCES = {"balanced": "on balanced sets", "balanced_test": "tested on a balanced set"}
_PUBLISHED_WHITE_BOX = {
    "natural": {"auc": 0.83, "accuracy": 0.773, "f1": 0.61},
    "balanced": {"auc": 0.83, "accuracy": 0.742, "f1": 0.75},
    "balanced_test": {"auc": 0.62, "accuracy": 0.531, "f1": 0.02},
}
_PUBLISHED_LANGUAGE_MODEL = {"balanced": {"accuracy": 0.785}}


class AcceptanceSection(Section):
    """This section compares a model with a word-count baseline, and with published results."""

    title = "Acceptance"
    metric_labels: ClassVar[Mapping[str, str]] = {
        "auc": "AUC",
        "accuracy": "Accuracy",
        "macro_precision": "Macro precision",
        "macro_recall": "Macro recall",
        "macro_f1": "Macro F1",
        "f1": "F1 of acceptance",
        "word_count_auc": "AUC of word count alone",
        "auc_over_word_count": "AUC gained over word count",
        "linear_auc": "AUC of a ridge regression",
        "auc_over_linear": "AUC gained over the ridge",
        "features_gain": "AUC added by your features",
        "member_gain": "AUC added by the trained model",
        "rating_spearman": "Rank correlation with the ratings",
    }
    metric_note = (
        "The baseline always answers with the commoner class of the train set. A gain is a paired "
        "difference. If the test papers are a sample, their acceptance rate may differ "
        "from the conference's."
    )
    published_source = (
        'From "OpenReviewer: Predicting Conference Decisions with LLMs and Beyond", Tables 1 and '
        "3, on ICLR 2024 and 2025. It doesn't say which version of the papers it read."
    )

    @classmethod
    def for_result(cls, result: StudyResult) -> Section:
        is_rating = result.config.get("target") == MEAN_RATING
        return MeanRatingSection(result) if is_rating else cls(result)

    def headline(self) -> str:
        config = self.result.config
        parts = [
            f"{self.title} from {self._what_is_read}",
            config.get("domain") and f"in {config['domain']}",
            _BALANCES.get(config.get("balance", "")),
            config.get("by_domain") and "by domain",
            self.custom_phrase(),
        ]
        return ", ".join(filter(None, parts))

    def question(self) -> str:
        return f"Can acceptance be predicted from {self._what_is_read}?"

    def plain_answer(self) -> str:
        auc = self.result.metrics["auc"]
        return (
            f"{yes_partly_or_no(auc)}. Given an accepted and a rejected paper, the model picks the "
            f"accepted one {auc.value:.0%} of the time, where a coin gets 50%."
        )

    def trust(self) -> str:
        auc, length = (self.result.metrics[name] for name in ("auc", "word_count_auc"))
        return (
            f"That share is the AUC, {auc}. Word count alone gets {length.value:.0%}. Both were "
            f"measured on {self._test_papers} that the model was not trained on. "
            f"{self._sample_caveat}It shows what goes with acceptance, not what causes it, and it "
            "can't judge a single paper."
        )

    @property
    def _sample_caveat(self) -> str:
        """Return a warning if the study, folds included, read under half of the test years."""
        config, decided = self.result.config, self.result.tables["venues"]["decided"].sum()
        n_read = self.result.counts["n_test"]
        if config.get("holdout") or not config.get("test"):  # The train set is of the same years.
            n_read += self.result.counts["n_train"]
        if not n_read < decided / 2:
            return ""
        return (
            f"They are a sample, drawn from {decided:,.0f} decided papers. A sample that favours "
            "clearly good and bad papers, as ICLR's public full texts do, makes the figure "
            "optimistic. "
        )

    @property
    def _what_is_read(self) -> str:
        return f"{_INPUTS[self.result.config['input']]} {describe_phase(self.result.data.phase)}"

    @property
    def _test_papers(self) -> str:
        venues = ", ".join(sorted(set(self.result.tables["venues"]["venue"])))
        return f"{self.result.counts['n_test']:,} papers of {venues}"

    def findings(self) -> list[str]:
        metrics = self.result.metrics
        auc, baseline, gain = (metrics[n] for n in ("auc", "word_count_auc", "auc_over_word_count"))
        verb = (
            "beats" if gain.low > 0 else "is worse than" if gain.high < 0 else "can't be told from"
        )
        sentences = [
            f"Given an accepted and a rejected paper, the model picks the accepted one in "
            f"{format_percent(auc)} of cases{compare_with_chance(auc)}. That is AUC "
            f"{auc.value:.3f}. It {verb} word count alone, which has AUC {baseline}."
        ]
        for name, sentence in (
            ("linear_auc", "A ridge regression on the same texts has AUC {}."),
            ("features_gain", "Your features add {} to the AUC."),
            ("member_gain", "The trained member adds {} to the AUC."),
        ):
            sentences += [sentence.format(metrics[name])] if name in metrics else []
        return sentences

    def plot_groups(self) -> "dict[str, list[Plot]]":
        from peerscope.reports.sections.acceptance.plots import acceptance_plots

        return acceptance_plots(self.result)

    def with_model_labels(self, table: str) -> pd.DataFrame:
        """Return a table with each row's `model` in words, and in how many folds it was chosen."""
        rows, folds = self.result.tables[table], len(self.result.splits)
        rows = rows.assign(model=rows["method"].map(model_label, "ignore"))
        if "chosen_in_folds" in rows:
            words = f"chosen in {{}} of {folds} folds" if folds > 1 else "chosen"
            rows["model_detail"] = [words.format(n) if n else "" for n in rows["chosen_in_folds"]]
        return rows

    def member_rows(self) -> pd.DataFrame:
        """Return each member of the model, with the terms that raise and lower its score most."""
        members, terms = self.result.tables["members"], self.result.tables["terms"]
        sides = {"raising": terms[terms["slope"] > 0], "lowering": terms[terms["slope"] < 0][::-1]}
        for name, side in sides.items():
            listed = side.groupby("member")["term"].agg(", ".join)
            members = members.assign(**{name: members["member"].map(listed)})
        return members

    def published_metrics(self) -> Mapping[str, Mapping[str, float]]:
        balance = self.result.config["balance"]
        return {
            "White-box, 29 features": _PUBLISHED_WHITE_BOX[balance],
            "Qwen3-8B, pre-trained, fine-tuned": _PUBLISHED_LANGUAGE_MODEL.get(balance, {}),
        }

    def terminal_details(self) -> Iterator[str | Table]:
        if (domains := self.result.tables.get("domains")) is None:
            return
        rows = [
            (
                *(row["domain"], row["n_train"], row["n_test"], model_label(row["method"])),
                *(f"{row[name]:.3f}" for name in ("accuracy", "f1")),
                "{auc:.3f} ({auc_low:.3f} to {auc_high:.3f})".format_map(row),
            )
            for row in domains[domains["note"].isna()].to_dict("records")
        ]
        yield [("domain", "train", "test", "model", "accuracy", "F1", "AUC"), *rows]
        for row in domains.dropna(subset="note").to_dict("records"):
            yield f"{row['domain']}: {row['note']}"


class MeanRatingSection(AcceptanceSection):
    """This section compares a regression of the mean rating with the train set's mean."""

    title = "The mean rating"
    metric_labels: ClassVar[Mapping[str, str]] = {
        "rating_spearman": "Spearman with the mean rating",
        "mae": "MAE, in standard deviations",
        "rmse": "RMSE, in standard deviations",
        "rmse_gain": "RMSE below the baseline",
        "features_gain": "RMSE saved by your features",
        "word_count_spearman": "Spearman of word count alone",
    }

    metric_note = (
        "Scales differ by year, so errors are in standard deviations of the mean ratings of a "
        "paper's venue. The baseline always answers with the train set's mean."
    )

    def question(self) -> str:
        return f"Can the mean rating be predicted from {self._what_is_read}?"

    def plain_answer(self) -> str:
        error = self.result.metrics["mae"]
        return (
            f"The model misses it by {error.value:.2f} standard deviations on average. Always "
            f"guessing the average misses it by {error.baseline:.2f}."
        )

    def trust(self) -> str:
        return (
            f"The error, {self.result.metrics['mae']}, was measured on {self._test_papers} that "
            "the model was not trained on. It shows what goes with high ratings, not their cause."
        )

    def findings(self) -> list[str]:
        metrics, error = self.result.metrics, self.result.metrics["mae"]
        sentences = [
            f"The model misses a paper's mean rating by {error} standard deviations on average. "
            f"Always answering with the train set's mean misses it by {error.baseline:.3f}."
        ]
        for name, sentence in (
            ("rating_spearman", "The model's rank correlation with the mean rating is {}."),
            ("word_count_spearman", "That of word count alone is {}."),
            ("features_gain", "Your features lower the root mean squared error by {}."),
        ):
            sentences += [sentence.format(metrics[name])] if name in metrics else []
        return [" ".join(sentences)]

    def plot_groups(self) -> "dict[str, list[Plot]]":
        from peerscope.reports.sections.acceptance.plots import rating_plots

        return {"answer": rating_plots(self.result), "results": []}

    def published_metrics(self) -> Mapping[str, Mapping[str, float]]:
        return {}

    def terminal_details(self) -> Iterator[str | Table]:
        for row in self.result.tables["venues"].to_dict("records"):
            yield (
                "On the scale of {venue}, the MAE is {mae_points:.2f} points, and the baseline's "
                "{mae_points_baseline:.2f}.".format_map(row)
            )


SECTION = AcceptanceSection
