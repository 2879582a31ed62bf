"""Define the flows that events trigger. Prefect's UI shows their docstrings in its forms.

Each has the parameter `job`, which only an event sets, and which `forms` hides.
"""

from dataclasses import dataclass
from typing import Any, Literal

from prefect import State

from peerscope.core import progress
from peerscope.core.errors import InputError
from peerscope.core.names import StudyName
from peerscope.core.text import count
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.cycle.watch import STUDIES, TRAINING
from peerscope.corpus.venues import require_venues
from peerscope.flows.forms import USUAL, retrain_config
from peerscope.flows.main import parse_and_study
from peerscope.flows.outcome import Outcome, reporting
from peerscope.flows.papers import prepare_papers
from peerscope.flows.unattended import deployed_flow, open_flow_corpus, run_once
from peerscope.studies.config import PredictionConfig
from peerscope.studies.promotion import candidate_recipe
from peerscope.studies.rebuttals.config import RebuttalsConfig
from peerscope.tasks.studies import register_and_judge, update_report
from peerscope.tracking.registry import Promotion
from peerscope.tracking.study_job import StudyRun


@dataclass(frozen=True)
class RetrainResult:
    """A `RetrainResult` holds a candidate's run, and the decision on its promotion."""

    run: StudyRun
    promotion: Promotion


@deployed_flow("peerscope-prepare")
def prepare_flow(venue: str, job: str = "") -> State[Any] | None:
    """Extract the text of a venue's new papers, and compute their features.

    Args:
        venue: The venue, such as iclr2026.
    """
    corpus = open_flow_corpus()
    with reporting(corpus.workspace, f"extract {venue}") as outcome:
        venues = _require_venues(corpus, "Venue", [venue])

        def prepare() -> None:
            for problem in (unreadable := prepare_papers(corpus, venues)):
                progress.say(str(problem))
            readable = int(corpus.table("documents", venues, ["error"])["error"].isna().sum())
            outcome.add(f"{venues[0]} has text and features for {count(readable, 'file')}.")
            outcome.add_problems(unreadable)

        return run_once(corpus, job, STUDIES, outcome, prepare)


@deployed_flow("peerscope-discussion")
def discussion_flow(venue: str, job: str = "") -> State[Any] | None:
    """Run the rebuttal study, of what makes reviewers raise their ratings, on one venue.

    Args:
        venue: The venue, such as iclr2025.
    """
    corpus = open_flow_corpus()
    with reporting(corpus.workspace, f"study the rebuttals of {venue}") as outcome:
        config = RebuttalsConfig(train=_require_venues(corpus, "Venue", [venue]))

        def study() -> None:
            parse_and_study(corpus, config, outcome)
            update_report(str(corpus.workspace.root))

        return run_once(corpus, job, STUDIES, outcome, study)


@deployed_flow("peerscope-retrain")
def retrain_flow(
    study: StudyName = "acceptance",
    model: str = "auto",
    inputs: str = USUAL,
    phase: Literal["usual", "submission", "review", "discussion", "decision", "latest"] = "usual",
    venues: str = "",
    job: str = "",
) -> RetrainResult | State[Any] | None:
    """Train a candidate model, and put it in use if it beats the current one on held-out papers.

    A candidate that leaks, or that loses to a trivial baseline, is never put in use. The
    reliability study has no model, so it is just run again.

    Args:
        study: acceptance predicts the decision from the paper, and reviews from the reviews.
            rebuttals predicts which ratings rise. reliability measures how far reviewers agree.
        model: auto is the fast default, and best is slower and a little better.
        inputs: This is what the model reads. usual is the study's default.
        phase: Read the data as it stood in this phase. usual is the study's default, and safe.
            Later versions give the outcome away, so a model of them is refused.
        venues: The venues to train on, such as iclr2025,iclr2026. If empty, all decided ones.
    """
    corpus = open_flow_corpus()
    changes = [
        value for value in (model, inputs, phase, venues) if value not in ("", "auto", USUAL)
    ]
    with reporting(corpus.workspace, ", ".join([f"retrain {study}", *changes])) as outcome:
        config = retrain_config(study, model, inputs, phase, venues)
        _require_venues(corpus, "Venues", config.named_venues)

        def retrain() -> RetrainResult | None:
            run, _ = parse_and_study(corpus, config, outcome)
            result = _judge(corpus, run, outcome) if isinstance(config, PredictionConfig) else None
            update_report(str(corpus.workspace.root))
            return result

        return run_once(corpus, job, STUDIES, outcome, retrain)


@deployed_flow("peerscope-retrain-recipe")
def recipe_flow(
    recipe: str, overrides: list[str] | None = None, venues: str = "", job: str = ""
) -> RetrainResult | State[Any]:
    """Train a language or vision model of acceptance, and put it in use if it wins.

    Args:
        recipe: A TOML file in the workspace, or a preset.
        overrides: Recipe settings to override, each as KEY=VALUE, such as lora.rank=16.
        venues: The venues to train on, such as iclr2025,iclr2026. If empty, all decided ones.
    """
    corpus = open_flow_corpus()
    with reporting(corpus.workspace, f"retrain {recipe}") as outcome:
        from peerscope.flows.training import parse_and_train

        loaded = candidate_recipe(corpus.workspace, recipe, overrides or (), venues)
        _require_venues(corpus, "Venues", list(loaded.data.train))

        def retrain() -> RetrainResult:
            workspace = str(corpus.workspace.root)
            result = _judge(corpus, parse_and_train(workspace, loaded, outcome)[0], outcome)
            update_report(workspace, result.run.stored.result.data.private)
            return result

        return run_once(corpus, job, TRAINING, outcome, retrain)


def _require_venues(corpus: Corpus, field: str, venues: list[str]) -> list[str]:
    """Refuse an unknown venue by the form's name for its field, before the run waits its turn."""
    try:
        return require_venues(venues, corpus.venues())
    except InputError as error:
        raise InputError(f"{field}: {error}") from None


def _judge(corpus: Corpus, run: StudyRun, outcome: Outcome) -> RetrainResult:
    outcome.add_promotion(promotion := register_and_judge(str(corpus.workspace.root), run))
    verdict = "promoted" if promotion.decision.promoted else "refused"
    progress.say(f"{promotion.version.uri} is {verdict}. {promotion.decision.reason}")
    return RetrainResult(run, promotion)
