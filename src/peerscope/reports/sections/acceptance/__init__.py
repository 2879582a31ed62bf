"""The acceptance study's section of the report."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar

from peerscope.models.predictor import MEAN_RATING
from peerscope.models.specs import model_label
from peerscope.reports.sections import Section, Table
from peerscope.reports.wording import compare_with_chance, describe_phase, format_percent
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
        "auc_over_word_count": "AUC over word count, paired",
        "linear_auc": "AUC of a ridge regression",
        "auc_over_linear": "AUC over the ridge, paired",
        "features_gain": "AUC added by your features, paired",
        "member_gain": "AUC added by the member, paired",
        "rating_spearman": "Spearman with the ratings",
    }
    published_source = (
        'From "OpenReviewer: Predicting Conference Decisions with LLMs and Beyond", Tables 1 and '
        "3, on ICLR 2024 and 2025. It doesn't say which version of the papers it read."
    )

    @classmethod
    def for_result(cls, result: StudyResult) -> Section:
        is_rating = result.config.get("target") == MEAN_RATING
        return MeanRatingSection(result) if is_rating else cls(result)

    def headline(self) -> str:
        config, phase = self.result.config, self.result.data.phase
        parts = [
            f"{self.title} from {_INPUTS[config['input']]} {describe_phase(phase)}",
            config.get("domain") and f"in {config['domain']}",
            _BALANCES.get(config.get("balance", "")),
            config.get("by_domain") and "by domain",
            self.custom_phrase(),
        ]
        return ", ".join(filter(None, parts))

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

        return {"results": acceptance_plots(self.result)}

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
        "rmse_gain": "RMSE below the baseline, paired",
        "features_gain": "RMSE saved by your features, paired",
        "word_count_spearman": "Spearman of word count alone",
    }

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

        return {"results": rating_plots(self.result)}

    def published_metrics(self) -> Mapping[str, Mapping[str, float]]:
        return {}

    def terminal_details(self) -> Iterator[str | Table]:
        for row in self.result.tables["venues"].to_dict("records"):
            yield (
                "On the scale of {venue}, the MAE is {mae_points:.2f} points, and the baseline's "
                "{mae_points_baseline:.2f}.".format_map(row)
            )


SECTION = AcceptanceSection
