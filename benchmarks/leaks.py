"""Audit each public set of papers without stating its phase, and check the verdict."""

from pathlib import Path

import data
from measure import report
from peerscope import AcceptanceConfig, Corpus, study_acceptance

_TEXTS, _FORUMS = ("papers/text_mineru_2017_2025",), ("reviews/iclr2019_2021_forums",)
_ABSTRACTS = (
    *(f"reviews/papers/iclr{year}_abstracts.jsonl.bz2" for year in (2024, 2025)),
    "reviews/derived/iclr2024_labels.csv.gz",
    "reviews/papers/iclr2025_decisions_authors.csv.bz2",
)
_LATE = {"train": "iclr2024", "test": "iclr2025"}
_EARLY = {"train": "iclr2018,iclr2019,iclr2020,iclr2021", "test": "iclr2022,iclr2023"}
_SETS: dict[str, tuple[tuple[str, ...], dict[str, str], str]] = {
    "Abstracts of 2024 and 2025": (_ABSTRACTS, _LATE | {"input": "abstract"}, "leaks"),
    "Abstracts in the forums of 2019 to 2021": (
        _FORUMS,
        {"train": "iclr2019,iclr2020", "test": "iclr2021", "input": "abstract"},
        "leaks",
    ),
    "Full texts of 2024 and 2025": (_TEXTS, _LATE, "leaks"),
    "PDFs of 2025, fetched after the decisions": (("papers/iclr2025_after_decision",), {}, "leaks"),
    "PDFs of 2025, saved before the reviews": (("papers/iclr2025_as_submitted",), {}, "unverified"),
    "Full texts of 2018 to 2023": (_TEXTS, _EARLY, "unverified"),
}
"""Each set has its paths, the study's options, and the verdict that its origin calls for."""


def leaks(scratch: Path) -> None:
    data.require()
    for name, (paths, options, expected) in _SETS.items():
        corpus = Corpus(scratch / Path(paths[0]).name)
        corpus.import_paths(*(data.ROOT / path for path in paths))
        audit = study_acceptance(corpus, AcceptanceConfig.parse(options, name)).audit
        messages = [
            f"\n    {finding.message}"
            for finding in audit.findings
            if finding.verdict == "leaks" and finding.check in ("version_cues", "cues_removed")
        ]
        report(f"{name}: {audit.verdict}{''.join(messages)}", expected, audit.verdict == expected)
