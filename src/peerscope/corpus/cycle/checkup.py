"""Check with a few requests that a venue can be crawled, and that we know its form and dates.

Nothing is stored. The requests are a login, the venue's size, one page of papers, the review form
and one PDF.
"""

import datetime as dt
import tempfile
from collections.abc import Iterator
from pathlib import Path

from peerscope.core import clock
from peerscope.core.checks import Check
from peerscope.core.errors import InputError
from peerscope.core.venue_facts import PHASE_STARTS, VenueYear
from peerscope.core.workspace import Workspace
from peerscope.corpus.crawl.config import CrawlConfig, Credentials
from peerscope.corpus.crawl.connection import Connection
from peerscope.corpus.crawl.replies import CrawlStoppedError, RefusedError, UnavailableError
from peerscope.corpus.crawl.review_form import fetch_form
from peerscope.corpus.crawl.run import CrawlEstimate, estimate_crawl
from peerscope.corpus.crawl.session import Session
from peerscope.corpus.crawl.site import NotPublicError, Site, find_site
from peerscope.corpus.crawl.survey import Survey, Urgency
from peerscope.corpus.crawl.sweep import survey_first_page
from peerscope.corpus.families import describe_venue
from peerscope.corpus.record.store import Record

_IMPATIENT = {"retries": 1, "backoff_seconds": 1, "timeout_seconds": 30, "max_wait_minutes": 0}
_CHECKS = ("login", "venue", "form", "dates", "quota")
_FIRST_NOTES = {"review": "review", "discussion": "rebuttal", "decision": "decision"}
_GRACE = dt.timedelta(days=3)
"""A phase that starts this much after our date for it is not worth a warning."""


class Checkup:
    """A `Checkup` of a venue on OpenReview yields its `checks`, and then has an `estimate`."""

    def __init__(self, workspace: Workspace, group: str) -> None:
        self._workspace, self._group = workspace, group
        self.estimate: CrawlEstimate | None = None

    def checks(self) -> list[Check]:
        """Return every check. Those after one that gets no answer are skipped."""
        done: list[Check] = []
        try:
            for check in self._run():
                done.append(check)
        except InputError as error:
            done.append(Check(_CHECKS[len(done)], "problem", str(error)))
        except CrawlStoppedError as error:
            remedy = "Check the network and any proxy, and run this again."
            done.append(Check(_CHECKS[len(done)], "problem", str(error), remedy))
        reason = f"It needs the {done[-1].name}."
        return done + [Check(name, "skipped", reason) for name in _CHECKS[len(done) :]]

    def _run(self) -> Iterator[Check]:
        workspace, credentials = self._workspace, Credentials.from_environment()
        connection = Connection(credentials, workspace.settings.crawl.model_copy(update=_IMPATIENT))
        session = Session(workspace, Record(workspace), connection)
        try:
            site = find_site(connection, self._group)
        except NotPublicError as error:
            yield _check_login(credentials)
            remedy = "If they should be public, check the venue, or `series` in peerscope.toml."
            yield Check("venue", "warning", str(error), remedy)
            return
        yield _check_login(credentials)
        survey = survey_first_page(session, site)
        config = CrawlConfig(pdfs=workspace.settings.cycle.pdfs)
        self.estimate = estimate = estimate_crawl(session, site, config, survey)
        yield Check("venue", "ok", f"{site.group} shows {estimate.papers:,} papers.")
        ours = describe_venue(site.venue, workspace.settings)
        yield _check_form(session, site, survey, ours)
        yield _check_dates(site, survey, ours)
        yield _check_quota(session, site, survey, ours, estimate)


def _check_login(credentials: Credentials) -> Check:
    if credentials.can_log_in:
        return Check("login", "ok", "OpenReview takes the login.")
    message = "OpenReview takes the token, which lasts a week at most."
    remedy = "For an unattended cycle, set OPENREVIEW_USERNAME and OPENREVIEW_PASSWORD."
    return Check("login", "warning", message, remedy)


def _check_form(session: Session, site: Site, survey: Survey, ours: VenueYear) -> Check:
    """Compare the venue's review form with ours. A crawl prefers it, except to the settings."""
    where = f"under [venues.{site.venue}] in peerscope.toml"
    sighting = fetch_form(session, site, survey)
    stated = {k: v for k, v in sighting.payload.items() if k != "invitation"} if sighting else {}
    if "scale" not in stated:
        why = "shows no review yet" if not survey.reviews else "doesn't show its rating scale"
        if ours.scale:
            return Check("form", "skipped", f"The venue {why}. We expect {_format_scale(ours)}.")
        remedy = f"State `scale` and `accept_from` {where}."
        return Check("form", "warning", f"The venue {why}, and peerscope doesn't know it.", remedy)
    theirs = VenueYear(**stated)
    used = describe_venue(site.venue, session.workspace.settings, [stated])
    found = f"The venue's form has {_format_scale(theirs)}"
    if _differ(used, theirs):
        remedy = f"Correct `scale` and `accept_from` {where}, or in its family there."
        return Check(
            "form", "problem", f"{found}, but the settings say {_format_scale(used)}.", remedy
        )
    fields = set(theirs.form.review_text) ^ set(ours.form.review_text or theirs.form.review_text)
    if (ours.scale and _differ(ours, theirs)) or fields:
        changed = f" These text fields differ: {', '.join(sorted(fields))}." if fields else ""
        message = f"{found}, and peerscope expected {_format_scale(ours)}.{changed}"
        remedy = "A crawl takes the venue's form. After it, see that a few reviews are whole."
        return Check("form", "warning", message, remedy)
    return Check("form", "ok", f"{found}.")


def _differ(ours: VenueYear, theirs: VenueYear) -> bool:
    return ours.scale != theirs.scale or theirs.accept_from not in (None, ours.accept_from)


def _format_scale(facts: VenueYear) -> str:
    threshold = f", in favour from {facts.accept_from:g}" if facts.accept_from is not None else ""
    return f"the ratings {', '.join(f'{rating:g}' for rating in facts.scale)}{threshold}"


def _check_dates(site: Site, survey: Survey, ours: VenueYear) -> Check:
    """Compare our dates with the notes. One that is too late passes later versions off as early."""
    # Reviews and decisions are written in private, so only a rebuttal's time dates its phase.
    seen = {phase: clock.from_milliseconds(time) for phase, time in survey.observed.items()}
    now, warnings = clock.from_milliseconds(site.found_at), []
    where = f"under [venues.{site.venue}] in peerscope.toml"
    for phase in PHASE_STARTS:
        date, note = getattr(ours, phase), _FIRST_NOTES[phase]
        if date and phase in seen and date > now:
            message = f"A {note} is public already, and we expect none before {date:%F}."
            return Check("dates", "problem", message, f"Set `{phase}` to the real date {where}.")
        if date and phase == "discussion" and seen.get(phase, date) < date:
            message = f"A rebuttal is of {seen[phase]:%F}, and we expect none before {date:%F}."
            return Check("dates", "problem", message, f"Set `{phase}` to the real date {where}.")
        if date and phase not in seen and now > date + _GRACE:
            warnings.append(f"We expected the first {note} on {date:%F}, and see none.")
    if not ours.review and "review" not in seen:
        warnings.append(
            "peerscope doesn't know when the reviews come out, so it may crawl too seldom."
        )
    if warnings:
        return Check("dates", "warning", " ".join(warnings), f"State the venue's dates {where}.")
    dates = ((phase, getattr(ours, phase)) for phase in PHASE_STARTS)
    listed = ", ".join(f"{phase} {date:%F}" for phase, date in dates if date)
    message = f"{len(survey.papers):,} papers agree with our dates: {listed}."
    return Check("dates", "ok", message if listed else "A crawl takes the dates from the notes.")


def _check_quota(
    session: Session, site: Site, survey: Survey, ours: VenueYear, estimate: CrawlEstimate
) -> Check:
    """Download one PDF, and say whether the quota allows all of them before they are revised."""
    papers = [paper for paper in survey.papers.values() if paper.pdf]
    if not (papers and estimate.pdfs):
        return Check("quota", "skipped", "There is no PDF to fetch.")
    with tempfile.TemporaryDirectory() as folder:
        try:
            request = site.api, "/pdf", {"id": papers[0].note.id}
            session.connection.download(*request, Path(folder, "paper.pdf"), lambda _: None)
        except (RefusedError, UnavailableError) as error:
            remedy = "Try it in a browser. To crawl without PDFs, set pdfs = false under [cycle]."
            return Check("quota", "problem", f"OpenReview gives no PDF: {error}", remedy)
        except CrawlStoppedError:
            remedy = "A crawl waits for it. See that nothing else downloads with this account."
            return Check("quota", "warning", "The quota for downloads is used up for now.", remedy)
    left = session.connection.downloads_left
    message = f"A PDF came{f', and the quota has {left} requests left' if left else ''}. "
    message += f"The {estimate.pdfs:,} to fetch take at least {estimate.hours:g} hours."
    now, is_open = clock.from_milliseconds(site.found_at), papers[0].urgency == Urgency.UNDER_REVIEW
    if is_open and ours.review and now < ours.review < now + dt.timedelta(hours=estimate.hours):
        remedy = (
            "Start `peerscope up` now: authors may replace their PDFs once the reviews are out."
        )
        return Check("quota", "warning", f"{message} The reviews are due before that.", remedy)
    return Check("quota", "ok", message)
