"""The reliability study's section of the report."""

from collections.abc import Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from peerscope.core.text import count, format_range
from peerscope.reports.sections import Section, Table
from peerscope.reports.wording import format_percent
from peerscope.studies.reliability.config import ALL, RATINGS, ReliabilityConfig

if TYPE_CHECKING:
    from peerscope.reports.plot import Plot

Row = dict[Hashable, Any]
_SIGNIFICANCE = 0.05


class ReliabilitySection(Section):
    """This section shows how far reviewers agree, and how much of a decision is luck."""

    title = "How much of a decision is luck"
    metric_labels: ClassVar[Mapping[str, str]] = {
        "accepted_again": "Accepted again by a second panel",
        "accepted_again_published": "Accepted again, by Tran et al.'s simulation",
        "exact_agreement": "Two reviewers give the same rating",
        "within_one_step": "They give the same or neighbouring ratings",
        "reviewer_correlation": "Correlation between two reviewers",
        "icc": "Intraclass correlation (ICC)",
        "krippendorff_alpha": "Krippendorff's alpha",
    }

    clean_note = (
        "This study predicts nothing, so the audit looks for biased data, such as ratings that are "
        "missing mostly for rejected papers. It found no serious bias."
    )
    metric_note = (
        "The baseline is what chance alone would give. The intervals allow for sampling, not for "
        "a simulation's assumptions. The simulation of Tran et al. (2020) gives more than ours, "
        "since it takes a paper's mean rating for its true quality."
    )

    def question(self) -> str:
        return f"{self.title}?"

    def plain_answer(self) -> str:
        if again := self.result.metrics.get("accepted_again"):
            return (
                f"A second panel of reviewers would accept {again.value:.0%} of the accepted "
                f"papers again. A lottery would give {again.baseline:.0%}, and perfectly "
                "consistent reviewing 100%."
            )
        same = self.result.metrics["exact_agreement"]
        return (
            f"Two reviewers give a paper the same rating {same.value:.0%} of the time. Pure luck "
            f"would give {same.baseline:.0%}."
        )

    def trust(self) -> str:
        papers = f"the {self.ratings} ratings of {self.result.counts['n_papers']:,} papers"
        if "accepted_again" not in self.result.metrics:
            return f"It is counted from {papers}."
        bias = (
            "The discussion inflates the agreement of final ratings, so the real share is "
            "probably lower."
            if self.ratings == "final"
            else "It treats the later discussion as noise, so the real share is probably higher."
        )
        return (
            f"This is a simulation from {papers}; none was reviewed twice. {bias} "
            f"{self._describe_years()}When the NeurIPS conference had a real second panel, it "
            "accepted 43% again in 2014, and about half in 2021."
        )

    def _describe_years(self) -> str:
        """Return how far the venues behind the mean differ, or nothing if there is only one."""
        rows = self.select("second_panel", ratings=self.ratings, area=ALL).set_index("venue")
        if len(shares := rows["accepted_again"].drop(ALL, errors="ignore").dropna()) < 2:
            return ""
        text = (
            f"Single years range from {shares.min():.0%} ({shares.idxmin()}) to "
            f"{shares.max():.0%} ({shares.idxmax()}), and years with more papers weigh more. "
        )
        has_first = self.select("agreement", ratings="first")["venue"]
        unchanged = {*shares.index} & {*has_first} - {*self.select("changes").get("venue", ())}
        if unchanged and self.ratings == "final":
            text += f"In {', '.join(sorted(unchanged))}, the final ratings equal the first ones. "
            if len(others := shares.drop(list(unchanged))):
                share = np.average(others, weights=rows["papers"][others.index])
                text += f"The other years give {share:.0%}. "
        return text

    @property
    def ratings(self) -> str:
        """Return `first` or `final`, for the ratings that the metrics are of."""
        return ReliabilityConfig(phase=self.result.config["phase"]).ratings

    def select(self, table: str, **cells: object) -> pd.DataFrame:
        """Return the rows of a table that have these cells. A missing table has no rows."""
        if (rows := self.result.tables.get(table)) is None:
            return pd.DataFrame()
        return rows[rows[list(cells)].eq(pd.Series(cells, dtype=object)).all(axis=1)]

    def rows(self, table: str, **cells: object) -> list[Row]:
        """Return the selected rows. The mean over the venues is left out if there is only one."""
        rows = self.select(table, **cells).to_dict("records")
        has_one_venue = len({row.get("venue") for row in rows} - {ALL}) == 1
        return [row for row in rows if not (has_one_venue and row.get("venue") == ALL)]

    def by_venue(self, table: str) -> list[Row]:
        """Return the rows for whole venues, each named for its venue and its ratings."""
        rows = self.rows(table, area=ALL)
        return [row | {"venue": "{venue}, {ratings}".format_map(row)} for row in rows]

    @staticmethod
    def rounded(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.round(dict.fromkeys(("ours", "ours_low", "ours_high"), 3))

    def largest_venue_by_area(self) -> pd.DataFrame:
        """Return the rows of the table `areas` for the venue with the most papers."""
        if (areas := self.select("areas", ratings=self.ratings)).empty:
            return areas
        return areas[areas["venue"] == areas.groupby("venue")["papers"].sum().idxmax()]

    def headline(self) -> str:
        return f"{self.title}, by the {self.ratings} ratings"

    def design(self) -> str:
        counts, rows = self.result.counts, self.rows("agreement", ratings=self.ratings, area=ALL)
        venues = [row["venue"] for row in rows if row["venue"] != ALL]
        return (
            f"The metrics are of {counts['n_ratings']:,} {self.ratings} ratings of "
            f"{counts['n_papers']:,} papers, from {', '.join(venues)}."
            + (" Each is the mean of the venues, weighted by their papers." * (len(venues) > 1))
        )

    def findings(self) -> list[str]:
        metrics, sentences = self.result.metrics, []
        if again := metrics.get("accepted_again"):
            sentences.append(
                f"A second panel of reviewers would accept {format_percent(again)} of the accepted "
                f"papers, where a lottery would accept {again.baseline:.0%}. First ratings are "
                "from before the rebuttals, and final ones from after the discussion. The "
                "simulation gives each paper an unseen quality, and draws new ratings with as much "
                "noise as the real ones have."
            )
        same = metrics["exact_agreement"]
        sentences.append(
            f"Two reviewers give a paper the same rating in {format_percent(same)} of cases, where "
            f"chance gives {same.baseline:.0%}."
        )
        if icc := metrics.get("icc"):
            share = f"{max(icc.value, 0):.0%} of the ratings' variance"
            sentences[-1] += f" Differences between papers explain {share}; that is the ICC."
        return [*sentences, *self._further_findings()]

    def _further_findings(self) -> Iterator[str]:
        sizes = self.select("panel_size", venue=ALL, ratings=self.ratings)
        if len(sizes) and (gain := 100 * sizes.set_index("reviewers")["gain"]).notna().all():
            yield (
                f"A fourth reviewer adds {gain[4]:.1f} points to the share that is accepted again, "
                f"and a fifth {gain[5]:.1f}."
            )
        if changes := self.select("changes").to_dict("records"):
            yield _describe_changes(changes[-1], [row["venue"] for row in changes[:-1]])
        if len(areas := self.largest_venue_by_area()):
            lowest, highest = 100 * areas["excess"].min(), 100 * areas["excess"].max()
            venue, p = areas["venue"].iloc[0], areas["p_all_areas"].iloc[0]
            yield (
                f"At equal ratings, the least favoured research area of {venue} has an acceptance "
                f"rate {-lowest:.1f} points below the venue's, and the most favoured one "
                f"{highest:.1f} above. That spread is "
                f"{'more' if p < _SIGNIFICANCE else 'no more'} than chance gives (p = {p:.3f})."
            )
        for row in self.rows("returns", group=ALL):
            yield (
                f"Of {count(row['papers'], 'paper')} that were submitted again in a later year, "
                "{accepted:.0%} were accepted ({accepted_low:.0%} to {accepted_high:.0%}), against "
                "{accepted_of_all:.0%} of all papers.".format_map(row)
            )

    def plot_groups(self) -> "dict[str, list[Plot]]":
        from peerscope.reports.sections.reliability.plots import answer_plot, plot_groups

        mark = self.result.data.data_flags
        groups = plot_groups(self.select, self.largest_venue_by_area(), self.ratings, mark)
        return {"answer": [answer_plot(self.result.metrics, mark)], **groups}

    def terminal_details(self) -> Iterator[str | Table]:
        yield "By venue, on the first ratings and on the final ones:"
        columns = {("second_panel", "accepted_again"): "again", ("agreement", "icc"): "ICC"}
        by_venue: dict[str, dict[str, str]] = {}
        for (table, column), label in columns.items():
            for row in self.rows(table, area=ALL):
                cells = by_venue.setdefault(row["venue"], {})
                cells[row["ratings"] + label] = f"{row[column]:.3f}"
                if row["ratings"] == self.ratings or "papers" not in cells:
                    cells["papers"] = f"{row['papers']:6,}"
        keys = ["papers", *(ratings + label for label in ("ICC", "again") for ratings in RATINGS)]
        venues = sorted(by_venue, key=lambda venue: (venue == ALL, venue))
        rows = [(venue, *(by_venue[venue].get(key, "") for key in keys)) for venue in venues]
        yield [("", "papers", "ICC, first", "final", "accepted again, first", "final"), *rows]
        yield from self._further_findings()
        verdicts = self.result.tables["published"]["verdict"].value_counts()
        if measured := verdicts.get("agrees", 0) + verdicts.get("differs", 0):
            yield (
                f"Ours agree with {verdicts.get('agrees', 0)} of the {measured} published figures "
                "that these data can test. The report gives the reason for each gap."
            )


def _describe_changes(row: Row, venues: list[str]) -> str:
    text = "In the discussions of {venues}, {rose:.1%} of the ratings rose and {fell:.1%} fell."
    if row.get("icc_rise", 0) > 0:
        text += " Their ICC was {icc_first:.2f} before the discussion and {icc_final:.2f} after "
        text += "it, partly because reviewers read each other"
        towards = ": {towards_others:.0%} of the changes went towards the other reviewers' ratings."
        text += towards if row["towards_others"] > 0.5 else "."
    return text.format_map(row | {"venues": format_range(venues)})


SECTION = ReliabilitySection
