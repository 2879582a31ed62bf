"""The simulated conference as OpenReview would show it on any day: its notes and its PDFs.

A note is an OpenReview submission, review, comment or decision. A forum is one paper's notes.
"""

import datetime as dt
import hashlib
import random
from typing import Any

from peerscope.corpus.phases import milliseconds
from peerscope.simulator import manuscript, prose
from peerscope.simulator.config import FOUR_POINTS, Cycle, DemoConfig, Leak
from peerscope.simulator.truth import PaperTruth, ReviewTruth, random_id, simulate_paper

RawNote = dict[str, Any]

_COMMENT = "Official_Comment"
_BULK_EDIT_STARTS = dt.timedelta(hours=12, minutes=31)
_BULK_EDIT_PACE = dt.timedelta(milliseconds=100)
"""The bulk edit that releases the reviews takes this long for each paper."""


class Conference:
    """A `Conference` gives the ground truth of each paper, and its forum and PDF at any time."""

    def __init__(self, config: DemoConfig | None = None) -> None:
        self.config = config or DemoConfig()
        self._leaks = frozenset(self.config.leaks)

    def papers(self, year: int) -> list[PaperTruth]:
        numbers = range(1, self.config.papers_per_year + 1)
        return [simulate_paper(self.config, year, number) for number in numbers]

    def revisions(self, paper: PaperTruth, at: dt.datetime) -> list[RawNote]:
        """Return every version of the forum's notes that was public by `at`, oldest first."""
        versions = Timeline(Cycle(paper.year), paper, self._leaks).versions
        return [note for note in versions if note["tmdate"] <= milliseconds(at)]

    def forum(self, paper: PaperTruth, at: dt.datetime) -> list[RawNote]:
        """Return the notes as of `at`, the submission first. Before the deadline there are none."""
        return list({note["id"]: note for note in self.revisions(paper, at)}.values())

    def pdf(self, paper: PaperTruth, at: dt.datetime) -> bytes:
        """Return the PDF that a download at the time `at` gives."""
        late = at >= Cycle(paper.year).camera_ready
        leaks = camera_ready_leaks(paper, self._leaks) if late else frozenset()
        return manuscript.typeset(manuscript.write(paper, leaks))


def camera_ready_leaks(paper: PaperTruth, leaks: frozenset[Leak]) -> frozenset[Leak]:
    """Return the leaks in the paper's camera-ready version. Only an accepted paper has any."""
    return leaks - {Leak.REVIEW_UPDATES} if paper.accepted else frozenset()


class Timeline:
    """A `Timeline` builds every version of a forum's notes, in the format of the year's API.

    `versions` is sorted by modification time, `tmdate`, which is also when each became visible.
    """

    def __init__(self, cycle: Cycle, paper: PaperTruth, leaks: frozenset[Leak]) -> None:
        self._cycle, self._paper, self._leaks = cycle, paper, leaks
        self._rng = random.Random(f"{paper.id}/forum")
        self._group = f"{cycle.group}/{'Submission' if cycle.api == 2 else 'Paper'}{paper.number}"
        self.versions: list[RawNote] = []
        submission = self._submit()
        for review in paper.reviews:
            self._add_thread(review)
        if paper.withdrawn:
            self._withdraw(submission)
        else:
            self._decide(submission)
        self.versions.sort(key=lambda note: note["tmdate"])

    def _submit(self) -> RawNote:
        cycle, paper = self._cycle, self._paper
        content: RawNote = {
            "title": paper.title,
            "abstract": manuscript.abstract(paper, frozenset()),
            "keywords": [paper.title.rpartition(" for ")[2]],
            "primary_area": paper.domain,
            "pdf": self._pdf_field("submitted"),
        }
        if cycle.api == 2:
            content["venue"] = f"DEMO {cycle.year} Conference Submission"
            content["venueid"] = f"{cycle.group}/Submission"
        name = "Submission" if cycle.api == 2 else "Blind_Submission"
        created = self._draw_time(cycle.deadline, -7, 0)
        note = self._note(paper.id, f"{cycle.group}/-/{name}", f"{self._group}/Authors", created)
        return self._publish(note | {"number": paper.number}, cycle.deadline, content)

    def _add_thread(self, review: ReviewTruth) -> None:
        cycle, rng = self._cycle, self._rng
        content = self._review_content(review)
        note = self._release(review, content)
        answered_at = self._draw_time(cycle.discussion, 1, 7)
        replied_at = self._draw_time(cycle.discussion, 8, 13)
        rose = review.rating_final > review.rating_initial
        if review.answered:
            text = prose.rebuttal(rng, long=review.long_reply, new_results=review.new_results)
            answer = self._reply(_COMMENT, "Authors", answered_at, {"comment": text}, review.id)
            if review.reviewer_replied:
                text = "This resolves my concerns." if rose else "I have read the response."
                self._reply(_COMMENT, review.reviewer, replied_at, {"comment": text}, answer)
        if review.rating_final != review.rating_initial:
            change = self._scores(review, review.rating_final)
            if Leak.REVIEW_UPDATES in self._leaks:
                verb = "raise" if rose else "lower"
                update = f"Update: I {verb} my score to {review.rating_final}."
                change[cycle.form.weaknesses] = f"{content[cycle.form.weaknesses]}\n\n{update}"
            self._publish(note, replied_at, change)

    def _review_content(self, review: ReviewTruth) -> RawNote:
        form, rng = self._cycle.form, self._rng
        level = form.scale.index(review.rating_initial)
        praise = form.praise[level]
        strengths, weaknesses = prose.judgements(rng, praise)
        closing = prose.closing_remark(random.Random(f"{review.id}/tone"), form.tones[level])
        content: RawNote = {
            form.summary: prose.sentences(rng, 3),
            form.strengths: strengths,
            form.weaknesses: f"{weaknesses} {closing}",
        }
        if form.questions:
            content[form.questions] = prose.question(rng)
        for name in form.subscores:
            content[name] = 1 + sum(rng.random() < praise for _ in range(2))
        return content | self._scores(review, review.rating_initial)

    def _release(self, review: ReviewTruth, content: RawNote) -> RawNote:
        """Publish a review that was written in private. Its `tmdate` becomes the release time."""
        cycle, paper = self._cycle, self._paper
        is_bulk_edit = cycle.form is FOUR_POINTS
        created = self._draw_time(cycle.reviews, *((-24, -7) if is_bulk_edit else (-14, -1)))
        signature = f"{self._group}/{review.reviewer}"
        note = self._note(review.id, f"{self._group}/-/Official_Review", signature, created)
        note |= {"number": review.number, "replyto": paper.id}
        if not is_bulk_edit:
            return self._publish(note, cycle.reviews, content)
        note["invitations"].append(f"{cycle.group}/-/Edit")
        released = cycle.reviews + _BULK_EDIT_STARTS + paper.number * _BULK_EDIT_PACE
        return self._publish(note, released, content)

    def _withdraw(self, submission: RawNote) -> None:
        cycle, at = self._cycle, self._draw_time(self._cycle.discussion_ends, 0, 2)
        action = "Withdrawal" if cycle.api == 2 else "Withdraw"
        content = {"withdrawal_confirmation": "We withdraw."}
        self._reply(action, "Authors", at, content, self._paper.id)
        if cycle.api == 1:
            invitation = f"{cycle.group}/-/Withdrawn_Submission"
            self._publish(submission | {"invitation": invitation}, at, {})
        else:
            label = f"DEMO {cycle.year} Conference Withdrawn Submission"
            change = {"venue": label, "venueid": f"{cycle.group}/Withdrawn_Submission"}
            self._publish(submission, at, change)

    def _decide(self, submission: RawNote) -> None:
        cycle, paper, at = self._cycle, self._paper, self._draw_time(self._cycle.decisions, 0, 0.1)
        summary = f"The reviewers {'support' if paper.accepted else 'do not support'} the paper."
        content = {"decision": f"Accept ({paper.tier})" if paper.accepted else "Reject"}
        change: RawNote = {"authors": manuscript.author_names(paper)}
        if cycle.api == 1:
            content["comment"] = summary
        else:
            self._reply("Meta_Review", "Area_Chair_1", at, {"metareview": summary}, paper.id)
            name = f"DEMO {cycle.year}"
            change["venue"] = f"{name} {paper.tier}" if paper.accepted else f"Submitted to {name}"
            change["venueid"] = cycle.group + ("" if paper.accepted else "/Rejected_Submission")
        self._reply("Decision", "Program_Chairs", at, content, paper.id)
        submission = self._publish(submission, at, change)
        if leaks := camera_ready_leaks(paper, self._leaks):
            final = {"abstract": manuscript.abstract(paper, leaks), "pdf": self._pdf_field("final")}
            self._publish(submission, cycle.camera_ready, final)

    def _scores(self, review: ReviewTruth, rating: int) -> RawNote:
        if self._cycle.api == 2:
            return {"rating": rating, "confidence": review.confidence}
        confidence = f"{review.confidence}: on a scale of five"
        return {"rating": f"{rating}: {self._cycle.form.labels[rating]}", "confidence": confidence}

    def _reply(
        self, action: str, signer: str, at: dt.datetime, content: RawNote, parent: str
    ) -> str:
        group = self._cycle.group if signer == "Program_Chairs" else self._group
        invitation = f"{self._group}/-/{action}"
        note = self._note(random_id(self._rng), invitation, f"{group}/{signer}", at)
        return str(self._publish(note | {"replyto": parent}, at, content)["id"])

    def _note(self, note_id: str, invitation: str, signature: str, created: dt.datetime) -> RawNote:
        v2 = {"invitations": [invitation], "domain": self._cycle.group, "version": 2}
        return {
            "id": note_id,
            "forum": self._paper.id,
            **(v2 if self._cycle.api == 2 else {"invitation": invitation}),
            "signatures": [signature],
            "readers": ["everyone"],
            "tcdate": milliseconds(created),
            "cdate": milliseconds(created),
            "content": {},
        }

    def _publish(self, note: RawNote, at: dt.datetime, change: RawNote) -> RawNote:
        """Append and return a version of the note with `change` applied to its content."""
        if self._cycle.api == 2:
            change = {name: {"value": value} for name, value in change.items()}
        version = note | {"content": note["content"] | change, "tmdate": milliseconds(at)}
        self.versions.append(version)
        return version

    def _draw_time(self, start: dt.datetime, first_day: float, last_day: float) -> dt.datetime:
        return start + dt.timedelta(days=self._rng.uniform(first_day, last_day))

    def _pdf_field(self, version: str) -> str:
        return f"/pdf/{hashlib.sha256(f'{self._paper.id}/{version}'.encode()).hexdigest()[:40]}.pdf"
