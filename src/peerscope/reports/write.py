"""Write the HTML report if it is out of date. Only then is matplotlib imported."""

from pathlib import Path

import peerscope
from peerscope.core import atomic, progress
from peerscope.core.cache import StageCache
from peerscope.core.digests import fingerprint
from peerscope.core.names import STUDY_NAMES
from peerscope.corpus.corpus import Corpus
from peerscope.features.domains import Domains
from peerscope.studies.result import StudyResult
from peerscope.studies.store import visible_results

VERSION = 25
"""Increment it when the same workspace would give another page."""


def write_report(corpus: Corpus, path: Path | None = None) -> Path:
    """Return the up-to-date report's path. Private results appear only if `corpus` allows."""
    name = "report-private.html" if corpus.includes_private else "report.html"
    path = path or corpus.workspace.reports / name
    results = sorted(visible_results(corpus), key=lambda stored: _sort_key(stored.result))
    domains = list(Domains.for_workspace(corpus.workspace).keywords.items())
    runs = [(stored.run_id, stored.name) for stored in results]
    inputs = [corpus.refresh(), corpus.includes_private, domains, runs, str(corpus.workspace.root)]
    page_fingerprint = fingerprint([VERSION, peerscope.__version__, *inputs])
    if not path.exists() or page_fingerprint.encode() not in path.read_bytes()[:1000]:
        from peerscope.reports.page import render_page

        progress.say("Writing the report")
        cache = StageCache(corpus.workspace, "report", f"{VERSION}-{peerscope.__version__}")
        atomic.write_bytes(path, render_page(corpus, results, page_fingerprint, cache).encode())
    return path


def write_reports(corpus: Corpus, *, private: bool | None) -> Path:
    """Write the public report. For a `private` result, write and return the private one too."""
    public = write_report(corpus)
    return write_report(corpus.with_private()) if private else public


def _sort_key(result: StudyResult) -> tuple[bool, int, bool, int, str]:
    study = STUDY_NAMES.index(result.study)
    return result.data.synthetic, study, not result.command, result.audit.severity, result.command
