"""Build panels of reviewers, and measure the truth on simulated papers that were reviewed twice."""

import numpy as np
import pandas as pd

from peerscope.features.ratings import RatingScale
from peerscope.simulator.config import DemoConfig, get_form
from peerscope.simulator.truth import simulate_paper
from peerscope.studies.reliability.panels import Panels


def make_panels(ratings, scale, accepted=np.nan, area="one"):
    papers = pd.DataFrame({"rating": ratings, "accepted": accepted, "area": area, "label": ""})
    reviews = papers.reset_index(names="paper_id").explode("rating").astype({"rating": float})
    return Panels.from_reviews(reviews, "rating", RatingScale(tuple(scale)))


def simulate(year, papers, panel=0):
    return [simulate_paper(DemoConfig(), year, number, panel) for number in range(papers)]


def final_ratings(papers):
    return [[review.rating_final for review in paper.reviews] for paper in papers]


def simulated_panels(papers):
    accepted = [float(bool(paper.accepted)) for paper in papers]
    return make_panels(final_ratings(papers), get_form(papers[0].year).scale, accepted)


def true_icc(first, second):
    """Return the correlation between reviewers of one paper who sat on different panels."""
    panels = zip(final_ratings(first), final_ratings(second), strict=True)
    pairs = [(a, b) for one, other in panels for a in one for b in other]
    return np.corrcoef(np.array(pairs).T)[0, 1]


def true_accepted_again(first, second):
    return np.mean([bool(b.accepted) for a, b in zip(first, second, strict=True) if a.accepted])
