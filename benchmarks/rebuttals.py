"""Benchmark the rebuttal study's cost, its kernel test, and its methods on simulated data."""

import json
import subprocess
import sys
import time
from pathlib import Path

import data
from measure import PEERSCOPE, report, run

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/support"))
CASES, ROWS = 40, 2400


def rebuttal_study(scratch: Path) -> None:
    """Time the whole study, with only the embeddings cached from a first run."""
    data.require()
    if not (scratch / "record").exists():
        run(PEERSCOPE, "import", data.MANIFEST, "--workspace", scratch)
    command = (PEERSCOPE, "study", "rebuttals", "--train", "iclr2024", "--workspace", scratch)
    printed = json.loads(subprocess.check_output([*command, "--json"], stderr=subprocess.DEVNULL))
    for stage in (scratch / "cache" / "stages").iterdir():
        if not stage.name.startswith("embeddings"):
            stage.unlink()
    cost, auc = run(*command, "--rerun"), printed["metrics"]["rise_auc"]
    report(
        f"The whole rebuttal study on iclr2024: {cost.seconds:.0f} s, {cost.gigabytes:.2f} GB; "
        f"rise AUC {auc:.3f}",
        "under 10 minutes and 4 GB; 0.78 to 0.80",
        cost.seconds < 600 and cost.gigabytes < 4 and 0.78 <= auc <= 0.8,
    )


def kernel_test(scratch: Path) -> None:
    """Compare KCI with causal-learn's. Half of the cases are null, and the rest ever stronger."""
    from peerscope.models.causal.independence import IndependenceTester
    from rebuttal_helpers import confounded, reference_kci

    def time_test(rows: int, seed: int, strength: float, by_peer: bool) -> tuple[float, bool]:
        table, start = confounded(rows, seed, strength), time.process_time()
        p = (
            reference_kci(table, "z")[0]
            if by_peer
            else IndependenceTester(table, "z").test("kci", "x", "y").p
        )
        return time.process_time() - start, p < 0.05

    time_test(100, 0, 0, by_peer=True)
    cases = [(ROWS, 1000 + i, max(i - CASES / 2 + 1, 0) * 0.4 / CASES) for i in range(CASES)]
    ours, peer = ([time_test(*case, by_peer) for case in cases] for by_peer in (False, True))
    our_time, peer_time = (sum(seconds for seconds, _ in runs) / CASES for runs in (ours, peer))
    same = sum(a == b for (_, a), (_, b) in zip(ours, peer, strict=True))
    report(
        f"Conditional KCI on {ROWS:,} rows: {our_time:.3f} s of processor time; causal-learn "
        f"{peer_time:.1f} s, which rejects {sum(rejected for _, rejected in peer)}; ratio "
        f"{peer_time / our_time:.0f}; the same verdict in {same} of {CASES}",
        "20 times as fast, the same verdict in 95%",
        peer_time / our_time >= 20 and same >= 0.95 * CASES,
    )
    sizes = {
        n: sum(time_test(n, seed, 0, False)[0] for seed in range(6)) / 6
        for n in (ROWS, 6000, 12_000, 24_000)
    }
    growth = sizes[24_000] / sizes[ROWS]
    report(
        "; ".join(f"{n:,} rows {seconds:.2f} s" for n, seconds in sizes.items())
        + f"; ratio {growth:.1f}",
        "about linear: under 15 for ten times the rows",
        growth < 15,
    )


def simulations(scratch: Path) -> None:
    """Measure false positives, interval coverage and the recovery of simulated concepts."""
    import pandas as pd

    from causal_simulation import recovery
    from rebuttal_helpers import effects_covered, false_positives

    for given in (False, True):
        shares, naive = (
            false_positives(1000, given=given),
            false_positives(200, given=given, clustered=False),
        )
        report(
            f"False positives in 1,000 nulls{', given a rating' if given else ''}: "
            f"{shares.round(3).to_dict()}; ignoring the papers "
            f"{naive.min():.0%} to {naive.max():.0%}",
            "3% to 7%",
            shares.between(0.03, 0.07).all(),
        )
    covered = pd.DataFrame(effects_covered(seed) for seed in range(1000, 1100)).sum()
    report(
        f"Of 100 intervals, these cover the truth: {covered.to_dict()}", "90", covered.min() >= 90
    )
    for supervised in (True, False):
        scores = pd.DataFrame(recovery(seed, supervised=supervised) for seed in range(10, 15))
        figure = (
            f"Recovery in five simulations, {'with' if supervised else 'without'} supervision: "
        )
        figure += "; ".join(
            f"{k} {v.mean():.2f} ({v.min():.2f} to {v.max():.2f})" for k, v in scores.items()
        )
        if supervised:
            report(figure, "0.9 and 0.8", (scores.mean() >= (0.9, 0.8)).all())
        else:
            print(figure)
