"""Measure speed and memory, each beside a baseline from the same run.

python benchmarks/run.py [NAME...]
"""

import bz2
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import data
from acceptance import assessing, studying
from advise import later_cycles
from anonymity import anonymity
from crawl import crawling
from disapere import disapere
from exactness import exactness
from extract import extracting, extracting_beside_peers
from format_check import format_check
from frozen_tasks import frozen_tasks
from leaks import leaks
from measure import PEERSCOPE, report, run
from original_layouts import run_on_rebuilt_sources
from pasted_reviews import pasted_reviews
from plain_text import plain_text
from rebuttals import kernel_test, rebuttal_study, simulations
from references import reference_check
from reliability import reliability_study, second_panel
from review_checks import review_checks
from reviews import review_models, review_study
from scale import scale
from similar_papers import similar_papers
from training import training
from triage import triage_abstracts, triage_accuracy, triage_time


def importing(scratch: Path) -> None:
    data.require()
    peer = run(sys.executable, Path(__file__).with_name("parse_only.py"))
    ours = run(PEERSCOPE, "import", data.MANIFEST, "--workspace", scratch)
    ratio = ours.seconds / peer.seconds
    report(
        f"Import of the manifest, tables included: {ours.seconds:.0f} s and {ours.gigabytes:.2f} "
        f"GB; unpacking and parsing alone {peer.seconds:.0f} s; ratio {ratio:.2f}",
        "a ratio of 3 at most, under 2 GB",
        ratio <= 3 and ours.gigabytes < 2,
    )


def fetching(scratch: Path) -> None:
    data.require()
    peer = run(sys.executable, Path(__file__).with_name("parse_only.py"))
    ours = run_on_rebuilt_sources(scratch, "fetch")
    ratio = ours.seconds / peer.seconds
    report(
        f"Fetch from local repositories, tables included: {ours.seconds:.0f} s and "
        f"{ours.gigabytes:.2f} GB; unpacking and parsing the same data {peer.seconds:.0f} s; "
        f"ratio {ratio:.2f}",
        "under 2 GB",
        ours.gigabytes < 2,
    )


def public_run(scratch: Path) -> None:
    data.require()
    cost = run_on_rebuilt_sources(scratch, "run", "--public")
    disk = sum(file.lstat().st_size for file in (scratch / "workspace").rglob("*")) / 1e9
    report(
        f"`run --public` from local repositories: {cost.seconds / 60:.0f} minutes, "
        f"{cost.cpu_seconds / 60:.0f} of processor time, "
        f"{cost.gigabytes:.1f} GB of memory and {disk:.1f} GB of disk",
        "under 8 GB of memory",
        cost.gigabytes < 8,
    )


def features(scratch: Path) -> None:
    data.require()
    from markdown_it import MarkdownIt

    from peerscope import paper_features
    from peerscope.documents.markdown import parse_markdown

    packed = [path for path in data.files() if path.parent.name.startswith("text_")]
    texts = [json.loads(x)["text"] for p in packed if p.suffix == ".bz2" for x in bz2.open(p)]  # noqa: SIM115

    def per_second(function: Callable[[str], object]) -> float:
        start = time.perf_counter()
        for text in texts:
            function(text)
        return len(texts) / (time.perf_counter() - start)

    ours = per_second(lambda text: paper_features(parse_markdown(text)))
    peer = per_second(MarkdownIt().parse)
    report(
        f"Parsing and 29 features of {len(texts):,} Markdown papers on one core: {ours:.0f} a "
        f"second; markdown-it-py's parsing alone {peer:.0f}; ratio {ours / peer:.1f}",
        "100 a second or more",
        ours >= 100,
    )


def rerun(scratch: Path) -> None:
    first, second = (run(PEERSCOPE, "run", "--demo", "--workspace", scratch) for _ in range(2))
    ratio = second.seconds / first.seconds
    report(
        f"The demo: {first.seconds:.0f} s; rerun {second.seconds:.1f} s; ratio {ratio:.2f}",
        "under a third",
        ratio < 1 / 3,
    )


def main_job(scratch: Path) -> None:
    data.require()
    run(PEERSCOPE, "import", data.MANIFEST, "--workspace", scratch)
    first, second = (run(PEERSCOPE, "run", "--workspace", scratch) for _ in range(2))
    report(
        f"`run` on the public data: {first.cpu_seconds:.0f} s of processor time, "
        f"{first.gigabytes:.2f} GB; rerun {second.cpu_seconds:.1f} s; ratio "
        f"{second.cpu_seconds / first.cpu_seconds:.3f}",
        "a rerun in under a minute, under 8 GB",
        second.cpu_seconds < 60 and first.gigabytes < 8,
    )


def startup(scratch: Path) -> None:
    env = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"}
    ours, peer = (
        statistics.median(run(program, "--help", env=env).seconds for _ in range(9))
        for program in (PEERSCOPE, PEERSCOPE.with_name("mlflow"))
    )
    report(
        f"peerscope --help: {ours:.2f} s; mlflow --help {peer:.2f} s; ratio {ours / peer:.2f}",
        "under 0.5 s",
        ours < 0.5,
    )


BENCHMARKS = {
    "startup": startup,
    "rerun": rerun,
    "run": main_job,
    "public": public_run,
    "import": importing,
    "fetch": fetching,
    "frozen-tasks": frozen_tasks,
    "features": features,
    "crawl": crawling,
    "extract": extracting,
    "peers": extracting_beside_peers,
    "exactness": exactness,
    "plain-text": plain_text,
    "study": studying,
    "leaks": leaks,
    "assess": assessing,
    "references": reference_check,
    "similar-papers": similar_papers,
    "format": format_check,
    "anonymity": anonymity,
    "advise": later_cycles,
    "training": training,
    "reviews": review_study,
    "review-models": review_models,
    "review-checks": review_checks,
    "rebuttals": rebuttal_study,
    "reliability": reliability_study,
    "second-panel": second_panel,
    "kci": kernel_test,
    "simulations": simulations,
    "disapere": disapere,
    "pasted-reviews": pasted_reviews,
    "triage": triage_accuracy,
    "triage-abstracts": triage_abstracts,
    "triage-time": triage_time,
    "scale": scale,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or BENCHMARKS:
        if name not in BENCHMARKS:
            sys.exit(f"Choose from: {', '.join(BENCHMARKS)}")
        with tempfile.TemporaryDirectory() as folder:
            BENCHMARKS[name](Path(folder))
