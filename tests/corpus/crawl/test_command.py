import json

import pytest

from crawling import V1, demo_site, new_corpus
from helpers import files_in, peerscope
from standin.api import FILES, PASSWORD, USERNAME

NO_ACCOUNT = {"OPENREVIEW_USERNAME": "", "OPENREVIEW_PASSWORD": ""}


@pytest.fixture
def command(serve, tmp_path):
    """A stand-in after the decisions, and a way to run peerscope against it."""
    site = demo_site(papers=30, phase=3)
    standin, root = serve(site), new_corpus(tmp_path / "workspace").workspace.root

    def run(name, *words, status=0, **variables):
        return peerscope(
            name, site.group, *words, "-w", root, status=status, **standin.environment() | variables
        )

    run.standin, run.root = standin, root
    return run


@pytest.mark.parametrize("name", ["crawl", "run"])
def test_without_an_account_it_exits_with_2_before_any_request(command, name):
    done = command(name, status=2, **NO_ACCOUNT)
    assert "OPENREVIEW_USERNAME and OPENREVIEW_PASSWORD, or OPENREVIEW_TOKEN" in done.stderr
    assert command.standin.log == []


def test_it_says_plainly_what_it_got_what_is_lost_and_how_long_it_waits(command):
    command.standin.inject(
        lambda request: request.path in FILES, lambda *_: command.standin.too_many(1)
    )
    done = command("crawl")
    output = " ".join(done.stdout.split())
    assert "demo2023: 30 papers" in output and "30 PDFs" in output
    assert "too late for the PDF as submitted of 30 papers" in output
    assert "Waiting: 1 s left" in done.stderr
    assert command.standin.logins[0].params["expiresIn"] == 7 * 24 * 3600


def test_a_dry_run_estimates_and_stores_nothing(command):
    before = files_in(command.root)
    cost = json.loads(command("crawl", "--dry-run", "--json").stdout)["venues"]["demo2023"]
    assert (cost["papers"], cost["download_requests"], cost["gigabytes"]) == (30, 1, 0.2)
    assert "hours" in command("crawl", "--dry-run").stdout and files_in(command.root) == before
    done = json.loads(command("crawl", "--json", "--no-revisions").stdout)
    assert abs(done["requests"]["/notes"] - cost["listing_requests"]) <= 2


def test_a_token_alone_works_until_it_expires(command):
    token = command.standin.issue_token()
    command("crawl", "--no-pdfs", OPENREVIEW_TOKEN=f"Bearer {token}", **NO_ACCOUNT)
    command.standin.tokens.clear()
    done = command("crawl", status=2, OPENREVIEW_TOKEN=token, **NO_ACCOUNT)
    assert "A token lasts a week at most" in done.stderr and command.standin.logins == []
    command("crawl", "--no-pdfs", OPENREVIEW_TOKEN=token)
    assert len(command.standin.logins) == 1


def test_a_refused_login_is_explained_without_the_password(command):
    done = command("crawl", status=2, OPENREVIEW_PASSWORD="wrong-secret")
    assert "refused the login" in done.stderr and "wrong-secret" not in done.stderr
    assert len(command.standin.logins) == 1


def test_an_account_with_a_second_factor_is_told_what_to_do(command):
    command.standin.second_factor = True
    assert "set OPENREVIEW_TOKEN" in command("crawl", status=2).stderr


def test_another_v2_hosts_token_never_goes_to_the_public_v1_host(serve, tmp_path):
    site = demo_site(V1)
    variables = serve(site).environment() | {"OPENREVIEW_API_BASEURL": ""}
    done = peerscope("crawl", site.group, cwd=tmp_path, status=2, **variables)
    assert "Set OPENREVIEW_API_BASEURL" in done.stderr


@pytest.mark.flow
@pytest.mark.own_prefect
def test_run_starts_with_the_crawl_and_no_secret_is_left_anywhere(command):
    done = command("run", "--json")
    out = json.loads(done.stdout)
    assert out["crawl"]["venues"]["demo2023"]["new_pdfs"] == 30
    assert out["runs"][0]["audit"]["verdict"] == "leaks" and out["runs"][0]["data"]["synthetic"]
    written = [*files_in(command.root).values(), (done.stdout + done.stderr).encode()]
    for secret in (USERNAME, PASSWORD, *command.standin.tokens):
        assert not any(secret.encode() in content for content in written)
