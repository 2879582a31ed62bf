"""The acceptance study in words."""

from collections.abc import Mapping

from peerscope.models.methods import LABELS
from peerscope.reports.wording.phrases import as_of, beside_chance, papers, share
from peerscope.studies.result import StudyResult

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


def headline(result: StudyResult) -> str:
    config = result.config
    said = [
        f"Acceptance from {_INPUTS[config['input']]} {as_of(result.data.phase)}",
        config.get("domain") and f"in {config['domain']}",
        _BALANCES.get(config.get("balance", "")),
        config.get("by_domain") and "by domain",
    ]
    return ", ".join(filter(None, said))


def method_name(method: str) -> str:
    return LABELS.get(method, method)


def side(counts: Mapping[str, int], name: str) -> str:
    return papers(counts, name)


def findings(result: StudyResult) -> list[str]:
    auc = result.metrics["auc"]
    return [
        f"Given an accepted and a rejected paper, the model picks the accepted one in "
        f"{share(auc)} of cases{beside_chance(auc)}. That is AUC {auc.value:.3f}. "
        + _against_word_count(result)
    ]


def _against_word_count(result: StudyResult) -> str:
    gain, alone = result.metrics["auc_over_word_count"], result.metrics["word_count_auc"]
    verb = "beats" if gain.low > 0 else "is worse than" if gain.high < 0 else "can't be told from"
    return f"It {verb} word count alone, which has AUC {alone}."
