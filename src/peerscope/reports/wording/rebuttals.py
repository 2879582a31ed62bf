"""The rebuttal study in words."""

from collections.abc import Mapping

from peerscope.corpus.phases import LATEST
from peerscope.reports.wording.phrases import as_of, beside_chance, share
from peerscope.studies.result import StudyResult


def headline(result: StudyResult) -> str:
    config, phase = result.config, result.data.phase
    unusual = [
        f"{config['threads']} threads" * (config["threads"] != "answered"),
        config["input"] and f"from {config['input'].replace('_', ' ').replace(',', ', ')}",
        as_of(phase) * (phase != LATEST),
    ]
    return ", ".join(filter(None, ["What moves a rating", *unusual]))


def method_name(method: str) -> str:
    return "a logistic regression, corrected by the texts' words"


def side(counts: Mapping[str, int], name: str) -> str:
    size, of = counts[f"n_{name}"], counts[f"n_{name}_papers"]
    return f"{size:,} reviews of {of:,} papers ({counts[f'n_{name}_rose'] / size:.0%} rose)"


def findings(result: StudyResult) -> list[str]:
    auc = result.metrics["rise_auc"]
    told = [
        f"Given a rating that rose and one that didn't, the model picks the first in {share(auc)} "
        f"of cases{beside_chance(auc)}."
    ]
    if alone := result.metrics.get("ratings_rise_auc"):
        told[0] += f" The first ratings alone get {share(alone)}."
    passed = result.tables["effects"].query("venue == 'all' and passed").to_dict("records")
    for row in passed:
        size, low, high = (100 * row[name] for name in ("size", "size_low", "size_high"))
        told.append(
            f"{row['wording']} changes the chance of a rise by {size:+.1f} points "
            f"({low:+.1f} to {high:+.1f})."
        )
    if passed:
        caveat = "An effect is the smaller of two estimates, and holds if no hidden cause drives"
        return [*told, f"{caveat} both choice and rise."]
    return [*told, "No choice of the authors has an effect that passes every check."]
