"""OpenReview's endpoints as its client, its documentation and its users describe them."""

import datetime as dt
import io
import json
import math
import re
import time
import zipfile
from dataclasses import dataclass, field

from peerscope.corpus.notes import public_content
from standin.sites import is_public

USERNAME, PASSWORD = "crawler@lab.example", "correct-horse-battery"
FILES = ("/pdf", "/attachment", "/references/pdf", "/notes/edits/attachment")
MAX_LIMIT = 1000


@dataclass
class Request:
    api: int
    path: str
    params: dict
    token: str

    @property
    def ids(self):
        return (self.params.get("ids") or self.params.get("id", "")).split(",")


@dataclass
class Reply:
    body: bytes
    status: int = 200
    kind: str = "application/json; charset=utf-8"
    headers: dict = field(default_factory=dict)
    send_only: int | None = None
    """Drop the connection after this many bytes of the body."""


def as_json(value, status=200):
    return Reply(json.dumps(value).encode(), status)


def error(status, name, message="", **details):
    return as_json({"name": name, "message": message, "status": status, "details": details}, status)


def challenge():
    return error(
        403, "ChallengeRequiredError", "Verify that you are human", challengeUrl="/challenge"
    )


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return Reply(packed.getvalue(), kind="application/zip")


class Api:
    def __init__(self, *sites):
        self.sites = list(sites)
        self.tokens = set()
        self.logins = []
        self.second_factor = False
        self.is_chair = False
        """Whether the account is shown notes that are not public."""
        self.quota = None
        """Downloads allowed, and the seconds after which the count starts again."""
        self.member_name = self.number_and_title
        self._window, self._used = 0, 0

    @property
    def now(self):
        return max(site.at for site in self.sites)

    def issue_token(self):
        self.tokens.add(token := f"token-{len(self.logins)}-{time.monotonic_ns()}")
        return token

    def too_many(self, seconds):
        reset = (self.now + dt.timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")
        return error(
            429, "RateLimitError", "Too many requests", limit=36, remaining=0, resetTime=reset
        )

    def answer(self, request):
        if request.path == "/login":
            return self._login(request)
        if request.path == "/groups":
            groups = [site.describe() for site in self.sites if site.group == request.params["id"]]
            return as_json({"groups": groups}) if groups else error(404, "NotFoundError")
        if request.token not in self.tokens:
            return challenge()
        sites = [site for site in self.sites if site.api == request.api]
        if request.path == "/invitations":
            return self._invitation(sites, request.params["id"])
        if request.path == "/notes":
            return self._notes(sites, request)
        if request.path == {1: "/references", 2: "/notes/edits"}[request.api]:
            note = request.params.get("referent") or request.params["note.id"]
            history = self._visible(sites[0].history(note) if len(sites) == 1 else [])
            return as_json({request.path.rpartition("/")[2]: history})
        return self._file(sites, request) if request.path in FILES else error(404, "NotFoundError")

    def _login(self, request):
        self.logins.append(request)
        if request.api != 2 or (request.params["id"], request.params["password"]) != (
            USERNAME,
            PASSWORD,
        ):
            return error(
                400, "Error", f"Invalid username or password: {request.params['password']}"
            )
        if self.second_factor:
            return as_json(
                {"mfaPending": True, "mfaPendingToken": "pending", "mfaMethods": ["totp"]}
            )
        return as_json({"token": self.issue_token(), "user": {"profile": {"id": "~Crawler1"}}})

    def _visible(self, notes):
        return [note for note in notes if self.is_chair or is_public(note)]

    def _invitation(self, sites, name):
        invitations = [
            template | {"id": name} for site in sites if (template := site.invitation(name))
        ]
        if not invitations:
            return error(404, "NotFoundError")
        shown = self._visible(invitations)
        return as_json({"invitations": shown}) if shown else error(403, "ForbiddenError")

    def _notes(self, sites, request):
        params = request.params
        if "invitation" in params:
            matches = [note for site in sites for note in site.submissions(params["invitation"])]
        else:
            matches = [site.forums[i][0] for site in sites for i in request.ids if i in site.forums]
        matches = self._visible(matches)
        counted = (
            {"count": len(matches)} if request.api == 1 or params.get("count") == "true" else {}
        )
        later = [note for note in matches if note["id"] > params.get("after", "")]
        page = later[int(params.get("offset", 0)) :][
            : min(int(params.get("limit", MAX_LIMIT)), MAX_LIMIT)
        ]
        if params.get("details") == "replies":
            threads = (next(s.forums[n["id"]] for s in sites if n["id"] in s.forums) for n in page)
            page = [
                notes[0] | {"details": {"replies": self._visible(notes[1:])}} for notes in threads
            ]
        return as_json({"notes": page, **counted})

    def _file(self, sites, request):
        if self.quota:
            allowed, seconds = self.quota
            if time.monotonic() > self._window:
                self._window, self._used = time.monotonic() + seconds, 0
            if (used := self._used) >= allowed:
                return self.too_many(math.ceil(self._window - time.monotonic()))
            self._used = used + 1
        if len(request.ids) > (50 if request.api == 2 else 1):
            return error(400, "ValidationError", "Too many ids")
        read = "pdf" if request.path in FILES[:2] else "revision_pdf"
        files = {
            i: next(filter(None, (getattr(s, read)(i) for s in sites)), None) for i in request.ids
        }
        if None in files.values():
            return error(403, "ForbiddenError", "No permission to read the file")
        if "ids" not in request.params:
            return Reply(files[request.ids[0]], kind="application/pdf")
        notes = {i: next(s.forums[i][0] for s in sites if i in s.forums) for i in files}
        return zipped({self.member_name(at, notes[i]): files[i] for at, i in enumerate(files, 1)})

    @staticmethod
    def number_and_title(position, note):
        words = re.sub(r"\W", "_", public_content(note)["title"])
        return f"{note['number']}_{words[:25]}.pdf"
