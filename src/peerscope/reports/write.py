"""Writing the report, when anything in it has changed."""

from pathlib import Path

import peerscope
from peerscope.core import atomic, progress
from peerscope.core.cache import StageCache
from peerscope.core.digests import fingerprint
from peerscope.core.names import STUDY_NAMES
from peerscope.corpus.corpus import Corpus
from peerscope.features.domains import Domains
from peerscope.studies.store import visible_results

VERSION = 10
"""Raise it when the same workspace would give another page."""


def write_report(corpus: Corpus, path: Path | None = None) -> Path:
    """Write the report. Only a corpus that includes private notes shows the results on those."""
    path = path or corpus.workspace.reports / f"report{'-private' * corpus.includes_private}.html"
    results = visible_results(corpus)
    results.sort(
        key=lambda s: (
            s.result.data.synthetic,
            STUDY_NAMES.index(s.result.study),
            s.result.audit.severity,
            s.result.command,
        )
    )
    domains = list(Domains.for_workspace(corpus.workspace).keywords.items())
    shown = [corpus.refresh(), corpus.includes_private, domains, [s.run_id for s in results]]
    stamp = fingerprint([VERSION, peerscope.__version__, *shown])
    if not path.exists() or stamp.encode() not in path.read_bytes()[:1000]:
        from peerscope.reports.page import render_page

        progress.say("Writing the report")
        cache = StageCache(corpus.workspace, "report", f"{VERSION}-{peerscope.__version__}")
        atomic.write_bytes(path, render_page(corpus, results, stamp, cache).encode())
    return path
