"""`advise` for authors with reviews to answer, and the refitting of its model."""

import textwrap
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from peerscope.cli.options import IncludePrivate, Json, Workspace, champion_for
from peerscope.cli.printing import show, show_json, show_table, show_wrapped
from peerscope.core.text import encodable

if TYPE_CHECKING:
    from peerscope.corpus.corpus import Corpus
    from peerscope.tools.advise.advice import Advice

_LONGEST_CONCERN = 260


def advise(
    paper: Annotated[
        str,
        typer.Argument(
            metavar="FORUM|FILE", help="A forum's id or address, or a file of reviews and ratings."
        ),
    ],
    draft: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Your rebuttal so far, as text."),
    ] = None,
    venue: Annotated[
        str | None,
        typer.Option(help="Whose scale the ratings are on, like iclr2027 or neurips2025."),
    ] = None,
    scale: Annotated[str | None, typer.Option(help="Or the scale: 1,3,5,6,8,10 or 1-4.")] = None,
    final: Annotated[
        bool, typer.Option("--final", help="The ratings are from after the discussion.")
    ] = False,
    model: Annotated[
        str | None,
        typer.Option(
            help="shipped, or a file from `models refit advise`. By default the champion, or else "
            "the workspace's own."
        ),
    ] = None,
    include_private: IncludePrivate = False,
    workspace: Workspace = None,
    as_json: Json = False,
) -> None:
    """See which ratings can move, the concerns to answer, and what helps.

    In a file, open each review with a line like "Reviewer 1", and give it one like "Rating: 6". A
    copy of OpenReview's page has both, and shows the scale. Nothing leaves this machine.

    \b
    Examples:
      peerscope advise reviews.txt --venue iclr2027
      peerscope advise reviews.txt --draft rebuttal.md
    """
    from peerscope.core import workspace as workspaces
    from peerscope.models.advice_model import AdviceModel
    from peerscope.tools.advise import advice as advising

    champion = champion_for(model, opened := workspaces.Workspace(workspace), "rebuttals")
    if champion and not model and AdviceModel.read(champion.folder).format == 1:
        champion = None  # It misjudges later cycles, so it serves only when asked for.
    chosen = champion.folder if champion else model
    advice = advising.advise(
        paper,
        opened,
        draft=draft,
        venue=venue,
        scale=scale,
        model=chosen,
        final=final,
        include_private=include_private,
    )
    if champion:
        advice = replace(advice, notes=(champion.note, *advice.notes))
    if as_json:
        show_json(
            vars(advice)
            | {"paper": encodable(advice.paper)}
            | {"guidance": [own.model_dump() for own in advice.guidance]}
        )
    else:
        _show_chances(advice)
        _show_concerns(advice, has_draft=bool(draft))
        _show_guidance(advice)


def refit_advice(corpus: "Corpus", train: str | None, output: Path | None, as_json: bool) -> None:
    from peerscope.models.advice_model import own_model_path
    from peerscope.tools.advise.refit import refit_advice_model

    model, path = refit_advice_model(corpus, train), output or own_model_path(corpus.workspace)
    model.write(path)
    if as_json:
        show_json(model.model_dump(mode="json") | {"file": str(path)})
        return
    show_wrapped(
        f"Fitted on {model.rise.n:,} {'SYNTHETIC ' * model.synthetic}answered reviews of "
        f"{', '.join(model.venues)}, and on the decisions of {model.acceptance.n:,} papers. On "
        f"held-out papers its AUC is {model.rise.auc[0]:.3f} for a rise, and "
        f"{model.acceptance.auc[0]:.3f} for acceptance from first ratings. Guidance that passed: "
        f"{', '.join(own.choice for own in model.guidance) or 'none'}."
    )
    show(f"Saved as {path}")


def _chance(value: float) -> str:
    return "<1%" if value < 0.01 else ">99%" if value > 0.99 else f"{value:.0%}"


def _show_chances(advice: "Advice") -> None:
    show_wrapped(advice.paper)
    for note in advice.notes:
        show_wrapped(f"Note: {note}", hang="  ")
    in_favour = sum(own.rating >= advice.accept_from for own in advice.reviews)
    show(
        f"\nRatings in favour: {in_favour} of {len(advice.reviews)}, on a scale from "
        f"{advice.scale[0]:g} to {advice.scale[-1]:g}"
    )
    show(f"Chance of acceptance with these {advice.ratings} ratings: {_chance(advice.acceptance)}")
    meaning = "It is the share accepted among papers of that rank. A withdrawal is no acceptance."
    if advice.ratings == "first":
        meaning += " It allows for the usual rises; after the discussion, give --final."
    show_wrapped(f"{meaning} {advice.acceptance_basis}", "  ")
    if advice.ratings == "final":
        return
    show()
    rows = [
        (
            own.reviewer,
            f"{own.rating:g}",
            _chance(own.chance_to_rise) if own.next_rating is not None else "at the top",
            f"{_chance(then)} (at {own.next_rating:g})" if then is not None else "",
        )
        for own in advice.reviews
        for then in [own.acceptance_if_it_rises]
    ]
    show_table([("reviewer", "rating", "chance to rise", "acceptance if it does"), *rows], "  ")


def _show_concerns(advice: "Advice", *, has_draft: bool) -> None:
    for own in advice.reviews:
        left = sum(not point.answered for point in own.concerns)
        name = own.reviewer.removeprefix("Reviewer_")
        tally = f": {left} of {len(own.concerns)} seem unanswered" * has_draft
        show(f"\nConcerns of reviewer {name}{tally if own.concerns else ': none found'}")
        for point in own.concerns:
            mark = {None: "-", True: "[x]", False: "[ ]"}[point.answered]
            text = textwrap.shorten(point.text, _LONGEST_CONCERN, placeholder=" ...")
            show_wrapped(f"{mark} {text}", "  ", hang=" " * (len(mark) + 1))
    check = " [x] means that the draft takes a concern up, not that it answers well." * has_draft
    show()
    show_wrapped(f"Concerns are found by their wording, so read the reviews too.{check}")


def _show_guidance(advice: "Advice") -> None:
    show(
        "\nWhat helps, in points of the chance to rise" + ": nothing passed" * (not advice.guidance)
    )
    for own in advice.guidance:
        size, low, high = (f"{100 * value:+.1f}" for value in (own.size, own.low, own.high))
        show_wrapped(f"{own.wording}: {size} (95% interval {low} to {high})", "  ")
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
