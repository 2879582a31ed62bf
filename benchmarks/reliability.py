"""Benchmark the reliability study's cost, and its estimators against the simulator's truth."""

import sys
from pathlib import Path

import data
from measure import PEERSCOPE, report, run

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/support"))
PAPERS = 30_000


def reliability_study(scratch: Path) -> None:
    """Time the command on all years, beside the same command when its result is stored."""
    data.require()
    if not (scratch / "record").exists():
        run(PEERSCOPE, "import", data.MANIFEST, "--workspace", scratch)
    command = (PEERSCOPE, "study", "reliability", "--workspace", scratch)
    first, again, reused = run(*command), run(*command, "--rerun"), run(*command)
    report(
        f"The reliability study on all years: {again.seconds:.0f} s, {again.gigabytes:.2f} GB; as "
        f"the workspace's first study {first.seconds:.0f} s; reused {reused.seconds:.0f} s",
        "under a minute",
        again.seconds < 60,
    )


def second_panel(scratch: Path) -> None:
    """Estimate from one simulated panel what a second panel then really does."""
    from peerscope.studies.reliability.agreement import agreement
    from peerscope.studies.reliability.decisions import DecidedPapers
    from peerscope.studies.reliability.second_panel import SecondPanel
    from reliability_helpers import simulate, simulated_panels, true_accepted_again, true_icc

    for year, scale in ((2022, "1 to 10"), (2024, "1 to 4")):
        first, second = (simulate(year, PAPERS, panel) for panel in (0, 1))
        panels, truth = simulated_panels(first), true_accepted_again(first, second)
        summary = SecondPanel(DecidedPapers.from_panels(panels, 0)).summary()
        ours, published = (summary[f"accepted_again{end}"][0] for end in ("", "_published"))
        report(
            f"Ratings from {scale}: ICC {agreement(panels, 0)['icc'][0]:.3f}, truly "
            f"{true_icc(first, second):.3f}; accepted again {ours:.1%}, truly {truth:.1%}; by the "
            f"published simulation {published:.1%}",
            "closer to the truth than the published simulation",
            abs(ours - truth) < abs(published - truth),
        )
