"""What the stand-in serves: the demo conference as of any date, or fixed forums."""

import datetime as dt

from peerscope.corpus.notes import get_invitation, pdf_field
from peerscope.simulator.conference import Conference
from peerscope.simulator.config import Cycle
from standin.invitations import demo_invitation

_PDFS = {}
"""Many tests serve the same few papers, and typesetting would be a third of their time."""


def is_public(note):
    return "everyone" in note["readers"]


class Site:
    """One venue. `forums` holds each paper's notes by its id, the submission first."""

    def __init__(self, group, api, forums, at, names=None):
        self.group, self.api, self.forums, self.at = group, api, forums, at
        self.names = {"submission_id": f"{group}/-/Submission", **(names or {})}
        self.review_invitation = None
        """Every paper's invitation for reviews is a copy of this one."""

    def describe(self):
        content = {name: {"value": value} for name, value in self.names.items()}
        return {"id": self.group} | (
            {"domain": self.group, "content": content} if self.api == 2 else {}
        )

    def submissions(self, invitation):
        return [f[0] for _, f in sorted(self.forums.items()) if get_invitation(f[0]) == invitation]

    def invitation(self, name):
        return self.review_invitation if name.startswith(f"{self.group}/") else None

    def history(self, note_id):
        return []

    def pdf(self, paper):
        return None

    def revision_pdf(self, revision):
        return None


def fixed_site(group, api, notes, at=dt.datetime(2026, 6, 1, tzinfo=dt.UTC), names=None):
    forums = {}
    for note in sorted(notes, key=lambda note: note["id"] != note["forum"]):
        forums.setdefault(note["forum"], []).append(note)
    return Site(group, api, forums, at, names)


class DemoSite(Site):
    def __init__(self, config, year, *, open_history=False):
        self.conference, self.cycle, self.open_history = (
            Conference(config),
            Cycle(year),
            open_history,
        )
        self.papers = {paper.id: paper for paper in self.conference.papers(year)}
        super().__init__(self.cycle.group, self.cycle.api, {}, None)
        self.review_invitation = demo_invitation(self.cycle)
        self.move_to(self.cycle.snapshot_times()[0])

    def move_to(self, at):
        self.at = at
        forums = {name: self.conference.forum(paper, at) for name, paper in self.papers.items()}
        self.forums = {name: notes for name, notes in forums.items() if notes}

    def history(self, note_id):
        """As on OpenReview, each revision holds only the fields that it changed."""
        paper = next(
            p for p, notes in self.forums.items() if any(n["id"] == note_id for n in notes)
        )
        versions = [
            n for n in self.conference.revisions(self.papers[paper], self.at) if n["id"] == note_id
        ]
        revisions, before = [], {}
        for version in versions:
            change = {k: v for k, v in version["content"].items() if before.get(k) != v}
            before, time = version["content"], version["tmdate"]
            revision = {"id": f"{note_id}-{time}", "tcdate": time, "tmdate": time}
            revision["readers"] = ["everyone" if self.open_history else self.group]
            edit = {"note": {"id": note_id, "content": change}}
            revisions.append(
                revision | (edit if self.api == 2 else {"referent": note_id, "content": change})
            )
        return revisions

    def pdf(self, paper):
        return self._typeset(paper, self.at) if paper in self.forums else None

    def revision_pdf(self, revision):
        paper, _, time = revision.partition("-")
        known = any(
            r["id"] == revision and pdf_field(r) and is_public(r) for r in self.history(paper)
        )
        at = dt.datetime.fromtimestamp(int(time) / 1000, dt.UTC)
        return self._typeset(paper, at) if known else None

    def _typeset(self, paper, at):
        if (key := (self.conference.config.model_dump_json(), paper, at)) not in _PDFS:
            _PDFS[key] = self.conference.pdf(self.papers[paper], at)
        return _PDFS[key]
