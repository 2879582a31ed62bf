"""`peerscope doctor`, against the stand-in OpenReview."""

import json

import pytest

from crawling import demo_site, new_corpus
from helpers import peerscope
from peerscope.corpus.cycle.checkup import Checkup
from peerscope.flows import doctor
from stacks.base import free_port
from standin.api import FILES, error
from standin.server import StandIn


@pytest.fixture
def site(request):
    return demo_site(phase=getattr(request, "param", 2))


@pytest.fixture
def standin(site, monkeypatch):
    with StandIn(site) as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        yield server


def check(folder, site, settings=""):
    corpus = new_corpus(folder, f"[venues.{site.cycle.venue}]\n{settings}", page_size=50)
    checks = Checkup(corpus.workspace, site.group).checks()
    assert not corpus.venues()
    return {check.name: check for check in checks}


def statuses(checks):
    return [check.status for check in checks.values()]


def test_a_sound_venue_passes_with_a_few_requests(tmp_path, site, standin):
    dates = f"review = {site.cycle.reviews:%F}\ndiscussion = {site.cycle.discussion:%F}"
    checks = check(tmp_path, site, dates)
    assert statuses(checks) == ["ok"] * 5 and "1, 3, 5, 6, 8, 10" in checks["form"].message
    assert len(standin.log) <= 7 and len(standin.downloads()) == 1


@pytest.mark.parametrize(
    ("settings", "name", "status", "words"),
    [
        ("scale = [1, 2, 3, 4]", "form", "problem", "but the settings say the ratings 1, 2, 3, 4"),
        ("accept_from = 5", "form", "problem", "in favour from 5"),
        ("review = 2030-01-01", "dates", "problem", "A review is public already"),
        ("discussion = {now}", "dates", "problem", "A rebuttal is of"),
        ("decision = 2020-01-01", "dates", "warning", "expected the first decision"),
    ],
)
def test_a_wrong_scale_or_date_is_named(tmp_path, site, standin, settings, name, status, words):
    found = check(tmp_path, site, settings.format(now=site.at.isoformat()))[name]
    assert found.status == status and words in found.message and "peerscope.toml" in found.remedy


def test_a_wrong_password_is_not_shown_and_skips_the_rest(tmp_path, site, standin, monkeypatch):
    monkeypatch.setenv("OPENREVIEW_PASSWORD", "hunter22")
    checks = check(tmp_path, site)
    assert statuses(checks) == ["problem", *["skipped"] * 4]
    assert "OPENREVIEW_PASSWORD" in checks["login"].message and "hunter22" not in str(checks)


def test_a_venue_that_is_not_public_is_only_a_warning(tmp_path, site, standin):
    assert statuses(check(tmp_path, demo_site(2024))) == ["ok", "warning", *["skipped"] * 3]


def test_a_spent_quota_is_not_waited_for_and_a_refused_pdf_is_a_problem(tmp_path, site, standin):
    standin.quota = 0, 3600
    assert check(tmp_path, site)["quota"].status == "warning"
    standin.inject(lambda request: request.path in FILES, lambda *_: error(403, "ForbiddenError"))
    assert check(tmp_path, site)["quota"].status == "problem"


def test_the_disk_is_held_against_the_crawl(tmp_path, site, standin):
    workspace = new_corpus(tmp_path).workspace
    (checkup := Checkup(workspace, site.group)).checks()
    assert doctor.check_disk(workspace, checkup.estimate).status == "ok"
    huge = type(checkup.estimate)(**vars(checkup.estimate) | {"gigabytes": 1e9})
    assert "needs about 1,000,000,000 GB" in doctor.check_disk(workspace, huge).message


@pytest.mark.flow
def test_the_command_names_servers_that_are_down_or_empty(tmp_path, site, standin):
    new_corpus(tmp_path)
    words, nowhere = ("doctor", site.group, "-w", tmp_path), f"http://127.0.0.1:{free_port()}"
    printed = peerscope(*words, status=1, **standin.environment()).stdout
    assert "has no deployments. Run `peerscope deploy`." in " ".join(printed.split())
    down = {"PREFECT_API_URL": f"{nowhere}/api", "MLFLOW_TRACKING_URI": nowhere}
    printed = peerscope(*words, "--json", status=1, **standin.environment(), **down).stdout
    problems = [c["name"] for c in json.loads(printed)["checks"] if c["status"] == "problem"]
    assert problems == ["prefect", "mlflow"]
