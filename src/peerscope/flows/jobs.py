"""Define the flows that events trigger. Prefect's UI shows their docstrings in its forms."""

from dataclasses import dataclass
from typing import Literal

from peerscope.core import progress
from peerscope.core.names import StudyName
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.cycle.watch import STUDIES, TRAINING
from peerscope.corpus.venues import require_venues
from peerscope.flows.main import study_flow
from peerscope.flows.papers import prepare_papers
from peerscope.flows.unattended import deployed_flow, open_flow_corpus, run_once
from peerscope.studies.promotion import candidate_config, candidate_recipe
from peerscope.studies.rebuttals.config import RebuttalsConfig
from peerscope.studies.study import PredictionStudy, get_study
from peerscope.tasks.studies import StudyRun, register_and_judge
from peerscope.tracking.registry import Promotion

_UNSET = ("", "auto", "usual")
"""These are the defaults in the form of `peerscope-retrain`."""


@dataclass(frozen=True)
class RetrainResult:
    """A `RetrainResult` holds a candidate's run, and the decision on its promotion."""

    run: StudyRun
    promotion: Promotion


@deployed_flow("peerscope-prepare", "extract {venue}")
def prepare_flow(venue: str, job: str = "") -> None:
    """Extract the text of a venue's new papers, and compute their features.

    Args:
        venue: The venue, such as iclr2026.
        job: A deduplication key that the triggering event sets. Leave it empty.
    """
    corpus = open_flow_corpus()
    venues = require_venues([venue], corpus.venues())
    for problem in run_once(corpus, job, STUDIES, lambda: prepare_papers(corpus, venues)) or ():
        progress.say(str(problem))


@deployed_flow("peerscope-discussion", "rebuttals of {venue}")
def discussion_flow(venue: str, job: str = "") -> None:
    """Run the rebuttal study, of what makes reviewers raise their ratings, on one venue.

    Args:
        venue: The venue, such as iclr2025.
        job: A deduplication key that the triggering event sets. Leave it empty.
    """
    corpus, config = open_flow_corpus(), RebuttalsConfig.parse({"train": venue}, "The venue")
    run_once(corpus, job, STUDIES, lambda: study_flow(str(corpus.workspace.root), config))


@deployed_flow("peerscope-retrain", "retrain {study}")
def retrain_flow(
    study: StudyName = "acceptance",
    model: str = "auto",
    inputs: str = "",
    phase: Literal["usual", "submission", "review", "discussion", "decision", "latest"] = "usual",
    venues: str = "",
    job: str = "",
) -> RetrainResult | None:
    """Train a candidate model, and make it the champion (the default model) if it wins.

    It must beat the champion, or chance if there is none, on held-out papers, with no leak found.
    The reliability study has no model, so it is just run again.

    Args:
        study: The study whose model to train.
        model: auto is the study's fast default, and best a slower stack of models (for rebuttals
            they are the same). The study's other methods work too.
        inputs: The model's input, such as abstract for acceptance. If empty, the study's default.
        phase: Read the data as of this phase; usual is the study's default. Versions from after
            the decisions leak the outcome.
        venues: The venues to train on, separated by commas. If empty, all that have both outcomes.
        job: A deduplication key that the triggering event sets. Leave it empty.
    """
    corpus = open_flow_corpus()
    if not isinstance(definition := get_study(study), PredictionStudy):  # It has no model to judge.
        given = {"model": model, "input": inputs, "phase": phase, "venues": venues}
        options = {name: value for name, value in given.items() if value not in _UNSET}
        plain, workspace = definition.config.parse(options, study), str(corpus.workspace.root)
        run_once(corpus, job, STUDIES, lambda: study_flow(workspace, plain))
        return None
    config = candidate_config(study, model, inputs, phase.replace("usual", ""), venues)

    def retrain() -> RetrainResult:
        return _judge_candidate(corpus, study_flow(str(corpus.workspace.root), config).runs[0])

    return run_once(corpus, job, STUDIES, retrain)


@deployed_flow("peerscope-retrain-recipe", "retrain {recipe}")
def recipe_flow(
    recipe: str, overrides: list[str] | None = None, venues: str = "", job: str = ""
) -> RetrainResult | None:
    """Train a language or vision model of acceptance. Promote it if it beats the champion model.

    Args:
        recipe: A preset such as small or qwen3-4b, or a TOML file in the workspace.
        overrides: Recipe settings to override, each as KEY=VALUE, such as lora.rank=16.
        venues: The venues to train on, separated by commas. If empty, all that have both outcomes.
        job: A deduplication key that the triggering event sets. Leave it empty.
    """
    corpus = open_flow_corpus()

    def retrain() -> RetrainResult:
        from peerscope.flows.training import train_flow

        loaded = candidate_recipe(corpus.workspace, recipe, overrides or (), venues)
        return _judge_candidate(corpus, train_flow(str(corpus.workspace.root), loaded).runs[0])

    return run_once(corpus, job, TRAINING, retrain)


def _judge_candidate(corpus: Corpus, run: StudyRun) -> RetrainResult:
    promotion = register_and_judge(str(corpus.workspace.root), run)
    outcome = "promoted" if promotion.decision.promoted else "refused"
    progress.say(f"{promotion.version.uri} is {outcome}. {promotion.decision.reason}")
    return RetrainResult(run, promotion)
