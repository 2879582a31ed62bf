"""What a reader of the reliability study must know before its metrics."""

from collections.abc import Collection, Iterator

from peerscope.studies.reliability.dataset import MAX_UNDECIDED, RatingDataset
from peerscope.studies.splitting import MIN_PER_CLASS

MIN_PAPERS = 20
"""On fewer papers, intervals from resampling are too narrow."""


def caveats(dataset: RatingDataset, metrics: Collection[str]) -> Iterator[str]:
    """Yield a sentence or two for each limit of the data, and for each metric that is missing."""
    studied = dataset.studied
    venues = set(studied["venue"])
    if dataset.config.ratings == "final":
        if dataset.changed:
            yield (
                "Final ratings agree more than first ones partly because reviewers have read each "
                "other. So they make a second panel look more alike than it would be; --phase "
                "review reads the first ratings."
            )
        if frozen := sorted(venues.intersection(dataset.frozen)):
            yield f"In {', '.join(frozen)} scores were frozen: the final ratings are the first."
    if undecided := sorted(venues - set(studied.dropna(subset="accepted")["venue"])):
        yield (
            f"In {', '.join(undecided)} over {MAX_UNDECIDED:.0%} of the papers have no decision, "
            "so no decision there is used and no second panel is simulated."
        )
    elif "accepted_again" not in metrics:
        yield (
            f"No second panel is simulated. That needs a venue with {MIN_PER_CLASS} accepted "
            f"papers and {MIN_PER_CLASS} others."
        )
    if "icc" not in metrics:
        yield "The ratings never vary, so they have no correlation."
    if len(studied) < MIN_PAPERS:
        yield f"With only {len(studied)} papers, the intervals are too narrow."
    for (venue, ratings), panels in dataset.panels.items():
        between = sorted(set(panels.values) - set(panels.scale.values))
        if between and ratings == dataset.config.ratings:
            yield (
                f"The scale of {venue} is {panels.scale}, yet it has ratings of "
                f"{', '.join(f'{value:g}' for value in between)}. They count as parts of a step."
            )
