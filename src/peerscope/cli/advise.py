"""The command `advise`, which helps an author to answer a paper's reviews."""

import textwrap
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from peerscope.cli.loading import resolve_champion
from peerscope.cli.options import IncludePrivate, Json, Workspace
from peerscope.cli.printing import show, show_json, show_table, show_wrapped
from peerscope.core.text import to_encodable

if TYPE_CHECKING:
    from peerscope.tools.advise.advice import Advice

_MAX_CONCERN_LENGTH = 260


def advise(
    paper: Annotated[
        str,
        typer.Argument(
            metavar="FORUM|FILE", help="An OpenReview forum's id or URL, or a file of reviews."
        ),
    ],
    draft: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Your rebuttal so far, as text."),
    ] = None,
    venue: Annotated[
        str | None,
        typer.Option(help="The venue whose rating scale applies: iclr2027, neurips2025."),
    ] = None,
    scale: Annotated[str | None, typer.Option(help="Rating scale: 1,3,5,6,8,10 or 1-4.")] = None,
    final: Annotated[
        bool, typer.Option("--final", help="The ratings are from after the discussion.")
    ] = False,
    model: Annotated[
        str | None,
        typer.Option(
            help="shipped (built in), or a file from `models refit advise`. Default: the champion, "
            "else the workspace's refit, else shipped."
        ),
    ] = None,
    include_private: IncludePrivate = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """Advise on a rebuttal: which ratings may increase, which concerns to answer, and what helps.

    In a file, start each review with a line like "Reviewer 1", and include one like "Rating: 6".
    Text copied from OpenReview's page has both, and the scale. Nothing leaves this machine.

    \b
    Examples:
      peerscope advise reviews.txt --venue iclr2027
      peerscope advise reviews.txt --draft rebuttal.md
    """
    from peerscope.core import workspace as workspaces
    from peerscope.tools.advise import advice as tool

    champion = resolve_champion(model, opened := workspaces.Workspace(workspace), "rebuttals")
    if champion and not model and tool.is_outdated(champion.folder):
        champion = None
    advice = tool.advise(
        paper,
        opened,
        draft=draft,
        venue=venue,
        scale=scale,
        model=champion.folder if champion else model,
        final=final,
        include_private=include_private,
    )
    if champion:
        advice = replace(advice, notes=(champion.note, *advice.notes))
    if as_json:
        guidance = [tip.model_dump() for tip in advice.guidance]
        show_json(vars(advice) | {"paper": to_encodable(advice.paper), "guidance": guidance})
    else:
        _show_probabilities(advice)
        _show_concerns(advice, has_draft=bool(draft))
        _show_guidance(advice)


def _percent(value: float) -> str:
    return "<1%" if value < 0.01 else ">99%" if value > 0.99 else f"{value:.0%}"


def _show_probabilities(advice: "Advice") -> None:
    show_wrapped(advice.paper)
    for note in advice.notes:
        show_wrapped(f"Note: {note}", hang="  ")
    in_favour = sum(review.rating >= advice.accept_from for review in advice.reviews)
    show(
        f"\nRatings in favour: {in_favour} of {len(advice.reviews)}, on a scale from "
        f"{advice.scale[0]:g} to {advice.scale[-1]:g}"
    )
    show(f"Chance of acceptance with these {advice.ratings} ratings: {_percent(advice.acceptance)}")
    meaning = "It is the share accepted among papers of that rank. A withdrawal is no acceptance."
    if advice.ratings == "first":
        meaning += " It allows for the usual rises; after the discussion, give --final."
    show_wrapped(f"{meaning} {advice.acceptance_basis}", "  ")
    if advice.ratings == "final":
        return
    show()
    rows = []
    for review in advice.reviews:
        rise, acceptance = "at the top", ""
        if review.acceptance_if_it_rises is not None:
            rise = _percent(review.chance_to_rise)
            acceptance = f"{_percent(review.acceptance_if_it_rises)} (at {review.next_rating:g})"
        rows.append((review.reviewer, f"{review.rating:g}", rise, acceptance))
    show_table([("reviewer", "rating", "chance to rise", "acceptance if it does"), *rows], "  ")


def _show_concerns(advice: "Advice", *, has_draft: bool) -> None:
    for review in advice.reviews:
        unanswered = sum(not concern.answered for concern in review.concerns)
        name = review.reviewer.removeprefix("Reviewer_")
        tally = f": {unanswered} of {len(review.concerns)} seem unanswered" if has_draft else ""
        show(f"\nConcerns of reviewer {name}{tally if review.concerns else ': none found'}")
        for concern in review.concerns:
            box = {None: "-", True: "[x]", False: "[ ]"}[concern.answered]
            text = textwrap.shorten(concern.text, _MAX_CONCERN_LENGTH, placeholder=" ...")
            show_wrapped(f"{box} {text}", "  ", hang=" " * (len(box) + 1))
    caveat = "Concerns are found by their wording, so read the reviews too."
    if has_draft:
        caveat += " [x] means that the draft takes a concern up, not that it answers well."
    show()
    show_wrapped(caveat)


def _show_guidance(advice: "Advice") -> None:
    heading = "\nWhat helps, in points of the chance to rise"
    show(heading if advice.guidance else f"{heading}: nothing passed")
    for tip in advice.guidance:
        size, low, high = (f"{100 * value:+.1f}" for value in (tip.size, tip.low, tip.high))
        show_wrapped(f"{tip.wording}: {size} (95% interval {low} to {high})", "  ")
    if advice.not_shown:
        unsettled = "; ".join(advice.not_shown).lower()
        show_wrapped(
            f"These did not pass every check, which is no reason to skip them: {unsettled}.", "  "
        )
    show()
    venues = ", ".join(advice.model["venues"])
    show_wrapped(
        f"Chances to rise come from the ratings alone, as in {venues}, and assume that you answer "
        "each review. The guidance compares answers of equal length. It is from observation, not "
        "experiment."
    )
