"""Name a flow run for what it does, and end it with an artifact that says what came of it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from coolname.data import config as coolname_lists
from httpx import HTTPError
from prefect.artifacts import create_markdown_artifact
from prefect.context import FlowRunContext

from peerscope.core.errors import Problem
from peerscope.core.text import count
from peerscope.core.workspace import Workspace
from peerscope.corpus.crawl.result import CrawlResult
from peerscope.flows.orphans import claim_run
from peerscope.tracking.registry import Promotion, version_link
from peerscope.tracking.results import summarise
from peerscope.tracking.study_job import StudyRun

_PROBLEMS_SHOWN = 5
_NAME_FROM_THE_FORM = re.compile(
    "(Awesome|Ergonomic|Fantastic|Generic|Gorgeous|Handcrafted|Handmade|Incredible|Intelligent|"
    "Licensed|Practical|Refined|Rustic|Sleek|Small|Tasty|Unbranded)-[A-Z][A-Za-z -]+"
)
"""Prefect's form suggests one of these adjectives and an animal."""


class Outcome:
    """An `Outcome` collects the Markdown paragraphs of a flow run's artifact."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self.paragraphs = workspace, list[str]()
        self.headline = ""
        """The run's page shows this line, and a click on it opens the paragraphs."""

    def add(self, *paragraphs: str) -> None:
        self.paragraphs += paragraphs

    def conclude(self, heading: str, reason: str, *details: str) -> None:
        """Put the run's final result before all else."""
        self.headline = f"**{heading}.** {reason}"
        self.paragraphs[:0] = [f"### {heading}", reason, *details]

    def add_study(self, run: StudyRun) -> None:
        result = run.stored.result
        links = [f"Nothing has changed since {run.link}." if run.reused else f"See {run.link}."]
        if run.model_uri:
            links.append(f"The model is {version_link(self._workspace, run.model_uri)}.")
        self.add(f"### The study {result.study}", *summarise(result), " ".join(links))

    def add_promotion(self, promotion: Promotion) -> None:
        decision, link = promotion.decision, version_link(self._workspace, promotion.version.uri)
        heading = "Promoted" if decision.promoted else "Not promoted"
        self.conclude(heading, decision.reason, f"The candidate is {link}.")

    def add_crawl(self, result: CrawlResult) -> None:
        rows = [
            f"| {venue} | {crawl.papers:,} | {crawl.new_notes:,} | {crawl.new_pdfs:,} | "
            f"{crawl.pdfs_owed:,} |"
            for venue, crawl in result.venues.items()
        ]
        header = [
            "| Venue | Papers | New notes | New PDFs | PDFs still to fetch |",
            "|---" * 5 + "|",
        ]
        if rows:
            self.add("\n".join([*header, *rows]))
        for venue, crawl in result.venues.items():
            news = f"{count(crawl.new_notes, 'new note')} and {count(crawl.new_pdfs, 'new PDF')}"
            self.headline += f"{venue} has {news}, with {crawl.pdfs_owed:,} still to fetch. "
        self.add_problems(result.problems)

    def add_problems(self, problems: Sequence[Problem]) -> None:
        if problems:
            listed = "\n".join(f"- {problem}" for problem in problems[:_PROBLEMS_SHOWN])
            first = f". The first {_PROBLEMS_SHOWN} are" * (len(problems) > _PROBLEMS_SHOWN)
            self.add(f"The run met {count(len(problems), 'problem')}{first}:", listed)


@contextmanager
def reporting(workspace: Workspace, name: str) -> Iterator[Outcome]:
    """Run a flow's body under the name `name`, unless the operator typed one."""
    context = FlowRunContext.get()
    assert context and context.flow_run and context.flow
    run, outcome = context.flow_run, Outcome(workspace)
    if not run.parent_task_run_id:
        claim_run(workspace, run)
    if is_random_name(run.name):
        context.client.set_flow_run_name(run.id, name)
        run.name = name
    try:
        yield outcome
    except Exception as error:
        reason = str(error) or type(error).__name__
        outcome.conclude("Failed", reason, *getattr(error, "__notes__", ()))
        raise
    finally:
        if outcome.paragraphs:
            with suppress(HTTPError):  # The work is stored, and counts without its summary.
                text = "\n\n".join(outcome.paragraphs)
                create_markdown_artifact(text, context.flow.name, outcome.headline or name)


def is_random_name(name: str) -> bool:
    """Return whether Prefect's server or its form made a run's name up."""
    lists: Any = coolname_lists
    words = {word for entry in lists.values() for word in entry.get("words", ())}
    adjective, _, animal = name.partition("-")
    return {adjective, animal} <= words or bool(_NAME_FROM_THE_FORM.fullmatch(name))
