"""Time a crawl of 20,000 papers from the tests' stand-in, beside the bare OpenReview client."""

import gc
import os
import sys
from functools import cache
from pathlib import Path

from measure import PEERSCOPE, report, run
from scale import lengthen

PAPERS = 20_000
_BARE_CLIENT = """
import sys, openreview
client = openreview.api.OpenReviewClient()
params = {"invitation": sys.argv[1], "details": "replies", "sort": "id", "limit": 200}
after = None
while page := client.get_notes(after=after, **params):
    after = page[-1].id
"""


def crawling(scratch: Path) -> None:
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/support"))
    from peerscope.simulator.config import DemoConfig
    from standin.api import FILES
    from standin.server import StandIn
    from standin.sites import DemoSite

    site = DemoSite(DemoConfig(papers_per_year=PAPERS), 2024)
    site.move_to(site.cycle.snapshot_times()[-1])
    for forum in site.forums.values():
        lengthen(forum)
    site.submissions = cache(site.submissions)  # A slow server would flatter the ratio.
    gc.freeze()
    with StandIn(site) as standin:
        env = os.environ | standin.environment() | {"OPENREVIEW_TOKEN": ""}
        peer = run(sys.executable, "-c", _BARE_CLIENT, site.names["submission_id"], env=env)
        standin.log.clear()
        ours = run(PEERSCOPE, "crawl", site.group, "--no-pdfs", "-w", scratch / "big", env=env)
        requests = len(standin.log)
    tables = run(PEERSCOPE, "status", "-w", scratch / "big")
    ratio, notes = ours.seconds / peer.seconds, sum(map(len, site.forums.values()))
    report(
        f"Crawl of {PAPERS:,} papers with {notes:,} notes: {requests} requests, "
        f"{ours.seconds:.1f} s, {ours.gigabytes:.2f} GB; the bare client {peer.seconds:.1f} s; "
        f"ratio {ratio:.2f} (CPU: {ours.cpu_seconds:.0f} s and {peer.cpu_seconds:.0f} s). "
        f"The tables afterwards: {tables.seconds:.0f} s, "
        f"{tables.gigabytes:.2f} GB",
        "at most 250 requests, under 1 GB, a ratio of 2 at most",
        requests <= 250 and ours.gigabytes < 1 and ratio <= 2,
    )

    small = DemoSite(DemoConfig(papers_per_year=500), 2024)
    with StandIn(small) as standin:
        env, downloads = env | standin.environment(), []
        for _ in range(2):
            standin.log.clear()
            run(PEERSCOPE, "crawl", small.group, "-w", scratch / "small", env=env)
            downloads.append(sum(request.path in FILES for request, _ in standin.log))
    report(
        f"Requests for 500 PDFs: {downloads[0]} on the first crawl, "
        f"{downloads[1]} on an unchanged second",
        "none on the second",
        downloads[1] == 0,
    )
