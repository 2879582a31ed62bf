"""Print the output of the docs' examples that need no real data.

python benchmarks/examples.py
"""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import PEERSCOPE, isolated_environment

REPOSITORY = Path(__file__).resolve().parents[1]
_PAGES_WITH_PYTHON = ("tables", "researchers", "rebuttals", "audit")
_PAGES_WITH_A_FILE = {"importing": ("csv", "decisions.csv"), "venues": ("toml", "peerscope.toml")}
_COMMANDS = (
    "fetch --list",
    "extract paper.pdf",
    "features paper.pdf",
    "advise --ratings 3,3,2 --venue iclr2027",
    "import decisions.csv --venue iclr2025 -w imported",
    "status --json -w imported",
    "advise --ratings 4,4,2 --venue kite2026 -w .",
    "doctor {venue} -w crawled",
    "crawl {venue} --dry-run -w crawled",
    "crawl {venue} -w crawled",
    "run --demo",
    "status",
)


def read_examples(page: str, language: str) -> list[str]:
    text = (REPOSITORY / "docs" / f"{page}.md").read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def print_examples(folder: Path) -> None:
    """Run the examples in `folder`, with a mock server in place of OpenReview."""
    sys.path.append(str(REPOSITORY / "tests/support"))
    from peerscope.simulator.config import DemoConfig
    from standin.server import StandIn
    from standin.sites import DemoSite

    site = DemoSite(DemoConfig(papers_per_year=150), 2024)
    site.move_to(site.cycle.snapshot_times()[1])
    (folder / "paper.pdf").write_bytes(site.pdf(next(iter(site.papers))))
    for page, (language, name) in _PAGES_WITH_A_FILE.items():
        (folder / name).write_text(read_examples(page, language)[0], encoding="utf-8")
    with StandIn(site) as standin:
        env = isolated_environment() | standin.environment()
        for command in _COMMANDS:
            words = shlex.split(command.format(venue=site.group))
            print("\n$ peerscope", *words, flush=True)
            subprocess.run([PEERSCOPE, *words], cwd=folder, env=env, check=True)
    for page in _PAGES_WITH_PYTHON:
        for example in read_examples(page, "python"):
            print(f"\n# docs/{page}.md\n{example}", flush=True)
            subprocess.run([sys.executable, "-c", example], cwd=folder, env=env, check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_examples(Path(scratch))
