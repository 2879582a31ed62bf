"""Test `triage` on real years with their decisions held aside, and time it on 43,000 papers."""

import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import data
from measure import PEERSCOPE, report, run
from peerscope import Corpus
from peerscope.evaluation.calibration import calibration_error, reliability
from peerscope.tools.triage.chances import group_panels
from peerscope.tools.triage.dataset import TriageConfig
from peerscope.tools.triage.discussion import plan_discussion
from peerscope.tools.triage.panels import CHANCE, analyse_panels
from peerscope.tools.triage.ranking import rank_papers
from peerscope.tools.triage.reference import shipped_reference
from scale import simulate

PAPERS = 43_000
_SOURCES_OF_2026_DECISIONS = ('name = "decisions-2026"', 'name = "pdfs-2026-rejected"')


def triage_accuracy(scratch: Path) -> None:
    corpus = _import_without_decisions(scratch)
    example = ["triage", "iclr2026", "--acceptance-rate", "0.3", "--discuss", "2000"]
    subprocess.run([PEERSCOPE, *example, "--workspace", corpus.workspace.root], check=True)
    print_accuracy(corpus)


def print_accuracy(corpus: Corpus) -> None:
    print("Each year is predicted from earlier ones. A withdrawn paper counts as not accepted.")
    years = [
        (f"iclr{year}", phase) for phase in ("review", "latest") for year in (2022, 2023, 2024)
    ]
    for venue, phase in [("iclr2026", "latest"), *years]:
        outcomes = corpus.view("latest", venue).outcomes
        accepted = set(outcomes["paper_id"][outcomes["label"] == "accept"]) or _accepted_in_2026()
        panels = analyse_panels(corpus, venue, phase)
        assert panels
        rate = float(panels.papers.index.isin(accepted).mean())
        for name, result in (
            ("default", panels),
            ("true", analyse_panels(corpus, venue, phase, rate)),
        ):
            assert result and result.line
            papers = result.papers.reset_index()
            labels, chances = papers["paper_id"].isin(accepted).to_numpy(float), papers[CHANCE]
            error = calibration_error(reliability(labels, chances.to_numpy(), np.ones(len(labels))))
            outlook = plan_discussion(papers, None, accepted).outlook
            print(
                f"{venue}, {result.stage} ratings, {name} rate {result.line.rate:.1%}: "
                f"{len(papers):,} papers, AUC {roc_auc_score(labels, chances):.3f}, calibration "
                f"error {100 * error:.1f} points, {chances.between(0.1, 0.9).mean():.0%} open; "
                f"{outlook.size:,} to discuss; wrong calls outside {outlook.expected_wrong:,.0f} "
                f"expected, {outlook.actual_wrong:,} actual"
            )
    _print_error_of_counts(corpus)


def _print_error_of_counts(corpus: Corpus) -> None:
    """Compare chances at a target rate from 2026's real panels and from its counts alone."""
    panels = analyse_panels(corpus, "iclr2026")
    reference = shipped_reference(corpus, "iclr2026", "first")
    assert panels and panels.model and reference
    real = Counter(group_panels(corpus.view("review", "iclr2026").ratings))
    exact, estimated = (
        panels.model.at_rate(0.25, papers).predict(real)
        for papers in (real, reference.estimate_panels())
    )
    gap = max(abs(exact[panel] - estimated[panel]) for panel in real)
    print(f"At a rate of 25%, counts in place of the panels move a chance by {gap:.3f} at most.")


def triage_abstracts(scratch: Path) -> None:
    config = TriageConfig(venue="iclr2026", input="abstract")
    ranking = rank_papers(_import_without_decisions(scratch), config)
    papers = ranking.papers
    auc = roc_auc_score(papers["paper_id"].isin(_accepted_in_2026()), papers["probability"])
    report(
        f"{len(papers):,} abstracts of 2026, by a model of {len(ranking.dataset.train):,} earlier "
        f"ones: AUC {auc:.3f}",
        "0.60",
        round(auc, 2) >= 0.6,
    )


def triage_time(scratch: Path) -> None:
    manifests = [simulate(scratch / "2026", 2026, PAPERS // 10)]
    manifests.append(simulate(scratch / "2027", 2027, PAPERS))
    # The last year keeps only its snapshot from before the rebuttals.
    manifests[1].write_text(manifests[1].read_text().rpartition("[[source]]")[0])
    workspace = ("--workspace", scratch / "workspace")
    run(PEERSCOPE, "import", *manifests, *workspace)
    cost = run(PEERSCOPE, "triage", "demo2027", *workspace)
    report(
        f"Triage of {PAPERS:,} simulated papers with their reviews, workbook included: "
        f"{cost.seconds:.0f} s, {cost.cpu_seconds:.0f} s of processor time, "
        f"{cost.gigabytes:.2f} GB",
        "under a minute",
        cost.seconds < 60,
    )


def _accepted_in_2026() -> set[str]:
    decisions = pd.read_csv(data.ROOT / "more/iclr2026/decisions.csv.gz")
    return set(decisions["forum"][decisions["decision"] == "Accept"])


def _import_without_decisions(scratch: Path) -> Corpus:
    data.require()
    _, *sources = data.MANIFEST.read_text(encoding="utf-8").split("[[source]]")
    kept = [s for s in sources if not any(name in s for name in _SOURCES_OF_2026_DECISIONS)]
    manifest = scratch / "held-aside.toml"
    manifest.write_text("[[source]]".join([f"root = '{data.ROOT}'\n", *kept]), encoding="utf-8")
    corpus = Corpus(scratch / "workspace")
    corpus.import_paths(manifest)
    return corpus
