"""All plots of a result, whichever its study."""

from peerscope.reports.acceptance_plots import acceptance_plots
from peerscope.reports.plot import Plot
from peerscope.reports.rebuttal_plots import rebuttal_plots
from peerscope.reports.review_plots import profile_plots, result_plots
from peerscope.studies import acceptance, rebuttals, reviews
from peerscope.studies.result import StudyResult

_DRAWN_BY = {
    acceptance.NAME: (acceptance_plots,),
    reviews.NAME: (result_plots, profile_plots),
    rebuttals.NAME: (rebuttal_plots,),
}


def plots_of(result: StudyResult) -> list[Plot]:
    return [plot for drawn in _DRAWN_BY[result.study] for plot in drawn(result)]


def figure_files(result: StudyResult) -> dict[str, bytes]:
    return {f"{plot.name}.png": plot.render("png") for plot in plots_of(result)}
