"""Where the models fail: by state, by class, and with the borderline merged."""

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any, get_args

import pandas as pd

from peerscope.core.errors import NotEnoughDataError
from peerscope.features.review_states import EASY, HARD, HARDEST
from peerscope.features.score_classes import NAMES
from peerscope.models.reviews.settings import Padding
from peerscope.studies.reviews.cells import DECISION, SCORE, Answers
from peerscope.studies.reviews.dataset import ReviewDataset
from peerscope.studies.reviews.fits import Fitter, ReviewFold, prediction_table
from peerscope.studies.reviews.forms import as_read

ALL, MERGED = "all", "easy, borderline merged"
GROUPS = {EASY: (EASY,), HARD: (HARD,), HARDEST: (HARDEST,), "hard + hardest": (HARD, HARDEST)}
_SCENARIOS = {EASY: (EASY,), "easy + hard": (EASY, HARD)}


class HardInstances:
    def __init__(self, dataset: ReviewDataset, fitter: Fitter, main: list[ReviewFold]) -> None:
        self._reviews, self._config = as_read(dataset.rows, dataset.form), dataset.config
        self._fitter, self._main = fitter, main
        self.skipped: list[str] = []
        """Experiments for which some fold has too few papers."""

    def tables(self) -> dict[str, pd.DataFrame]:
        cells, errors = [], []
        for task in (SCORE, DECISION):
            answers = self._scenarios(task)
            for scenario, own in answers.items():
                reference = answers.get(EASY if scenario == MERGED else ALL)
                for group, members in GROUPS.items():
                    place = {"task": task, "trained_on": scenario, "tested_on": group}
                    some = own.among(members)
                    row = place | some.cell(reference and reference.among(members))
                    cells.append(row | {"p_easy": some.p_against(own.among((EASY,)))})
                    errors.append(some.errors().assign(**place))
            errors.append(answers[ALL].errors().assign(task=task, trained_on=ALL, tested_on=ALL))
        tables = {"scenarios": pd.DataFrame(cells), "errors": pd.concat(errors, ignore_index=True)}
        more = {"pairs": self._pairs(), "paddings": self._paddings()}
        return tables | {name: pd.DataFrame(rows) for name, rows in more.items() if rows}

    def _scenarios(self, task: str) -> dict[str, Answers]:
        """For scores, reviews are chosen by their own state; for decisions, by their paper's."""
        reviews, run = self._reviews, partial(self._fitter.run, decides=task == DECISION)
        state = reviews["difficulty" if task == SCORE else "paper_difficulty"]
        runs = {name: partial(run, trains=state.isin(own)) for name, own in _SCENARIOS.items()}
        if task == DECISION:
            merged = reviews.assign(
                score_class=reviews["score_class"].map({0: 0, 1: 1, 2: 1, 3: 2})
            )
            runs[MERGED] = partial(run, reviews=merged, trains=state == EASY, classes=3)
        fits = {name: self._tried(f"the {task} from {name}", own) for name, own in runs.items()}
        return {
            name: Answers.of(task, prediction_table(own), self._config.seed)
            for name, own in (fits | {ALL: self._main}).items()
            if own
        }

    def _pairs(self) -> list[dict[str, Any]]:
        """On easy reviews alone, so that no change of state is mixed in."""
        easy, rows = self._reviews[self._reviews["difficulty"] == EASY], []
        for low, high in combinations(sorted(map(int, easy["score_class"].unique())), 2):
            own = easy[easy["score_class"].isin([low, high])]
            two = own.assign(score_class=(own["score_class"] == high).astype(int))
            name = f"{NAMES[low]} against {NAMES[high]}"
            if fits := self._tried(
                name, partial(self._fitter.run, reviews=two, classes=2, decides=False)
            ):
                rows.append(
                    {"pair": name}
                    | Answers.of(SCORE, prediction_table(fits), self._config.seed).cell()
                )
        return rows

    def _paddings(self) -> list[dict[str, Any]]:
        """The MLP over six vectors, on the chances that the main fits gave."""
        if not (self._config.method and self._main[0].model.has_decision_model):
            return []
        rows, seed = [], self._config.seed
        main = Answers.of(DECISION, prediction_table(self._main), seed)
        for padding in get_args(Padding):
            said = [
                fit.predictions.assign(
                    acceptance=fit.model.with_decision_model(fit.train, padding).predict(
                        fit.test, fit.predictions.filter(like="chance_").to_numpy(float)
                    )
                )
                for fit in self._main
            ]
            rows.append(
                {"padding": padding} | Answers.of(DECISION, pd.concat(said), seed).cell(main)
            )
        return rows

    def _tried(self, name: str, run: Callable[[str], list[ReviewFold]]) -> list[ReviewFold]:
        try:
            return run(f"Fitting {name}") if self._config.retrains else []
        except NotEnoughDataError:
            self.skipped.append(name)
            return []
