"""Recording a venue's review form, so that no rating is read on another year's scale."""

from peerscope.core import progress
from peerscope.core.cache import StageCache
from peerscope.core.venue_facts import VenueYear
from peerscope.corpus.crawl.invitation import read_form
from peerscope.corpus.crawl.replies import RefusedError, UnavailableError
from peerscope.corpus.crawl.session import SOURCE, Session
from peerscope.corpus.crawl.site import Site
from peerscope.corpus.crawl.survey import Survey
from peerscope.corpus.notes import is_public, whole_number
from peerscope.corpus.record.entries import Kind, Sighting


def record_review_form(session: Session, site: Site, survey: Survey) -> None:
    """Store the form of the listed reviews, if the venue lets everyone read its invitation."""
    if sighting := _sight_form(session, site, survey):
        with session.record.batch(f"crawl of {site.venue}: review form") as batch:
            batch.add(sighting, once=True)


def _sight_form(session: Session, site: Site, survey: Survey) -> Sighting | None:
    """Ask for the invitation of one review, and then for the venue's template of it."""
    if not (of_a_review := survey.review_invitation):
        return None
    template = f"{site.group}/-/{of_a_review.rpartition('/')[2]}"
    for name in dict.fromkeys([of_a_review, template]):
        try:
            found, _, seen_at = session.connection.items(
                site.api, "/invitations", {"id": name, "expired": "true"}
            )
        except (RefusedError, UnavailableError):
            continue
        for invitation in filter(is_public, found):
            if stated := read_form(invitation, survey.form):
                payload = {"invitation": name, **stated}
                written_at = whole_number(invitation.get("tmdate"))
                return Sighting(
                    Kind.VENUE, payload, SOURCE, site.venue, "", "", written_at, seen_at
                )
    return None


def ask_for_missing_scale(session: Session, venue: str, survey: Survey, facts: VenueYear) -> None:
    """Tell the user how to state a scale that nothing gives. Each venue is mentioned once."""
    has_no_ratings = not survey.reviews or (facts.form.review_text and not survey.has_ratings)
    if facts.scale or has_no_ratings:
        return
    told = StageCache(session.workspace, "missing-scales", 1)
    if told.missing([venue]):
        progress.say(
            f"OpenReview doesn't show the rating scale of {venue}, and peerscope doesn't know it. "
            "The ratings are stored all the same. State the scale and its lowest rating in favour "
            "of acceptance in peerscope.toml, for example:\n"
            f"[venues.{venue}]\nscale = [1, 2, 3, 4]\naccept_from = 3"
        )
        told.put({venue: True})
