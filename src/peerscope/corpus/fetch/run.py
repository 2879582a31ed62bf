"""Downloading the public sources that a workspace lacks, and importing each as one batch."""

import shutil
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from peerscope.core import progress
from peerscope.core.errors import InputError, Problem, ServiceError, WorkspaceError
from peerscope.core.text import count
from peerscope.corpus.corpus import Corpus
from peerscope.corpus.fetch import git
from peerscope.corpus.fetch.catalogue import PublicSource, fetched_names, public_sources
from peerscope.corpus.importers.intake import Claims, shown_as
from peerscope.corpus.importers.run import import_sources


@dataclass
class FetchResult:
    fetched: list[str] = field(default_factory=list)
    """The sources that this call has imported."""
    held: list[str] = field(default_factory=list)
    """The sources that the record held already."""
    failed: list[str] = field(default_factory=list)
    """The sources that the record still lacks, wholly or in part."""
    problems: list[Problem] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def fetch(corpus: Corpus, names: Sequence[str] = ()) -> FetchResult:
    """Download and import the named sources, or all. Those that the record holds are left alone.

    A source that fails becomes a problem, and the others are kept. Without a connection and with
    none of the sources held, it raises `ServiceError`.
    """
    sources, folder = public_sources(names), corpus.workspace.cache / "downloads"
    with corpus.workspace.lock("fetch", "fetching public data"):
        held = fetched_names(corpus.record, sources)
        result = FetchResult(held=[source.name for source in sources if source.name in held])
        if missing := [source for source in sources if source.name not in held]:
            git.require_git()
            _announce(missing)
            _empty(folder)
            try:
                _fetch_missing(corpus, missing, folder, result)
            finally:
                shutil.rmtree(folder, ignore_errors=True)
    result.remarks += _unmet_needs(corpus, sources)
    corpus.refresh()
    return result


def _fetch_missing(
    corpus: Corpus, sources: Sequence[PublicSource], folder: Path, result: FetchResult
) -> None:
    errors = _probe(sources, folder)
    if all(isinstance(errors[source.repository], git.NoConnectionError) for source in sources):
        advice = (
            f"Git says: {errors[sources[0].repository]}. Check the network, or name a mirror with "
            "git's `url.<base>.insteadOf`, and run the same command again."
        )
        if not result.held:
            raise ServiceError(f"GitHub can't be reached, so nothing was fetched. {advice}")
        result.failed = [source.name for source in sources]
        message = f"not fetched, since GitHub can't be reached. {advice}"
        result.problems.append(Problem(", ".join(result.failed), message))
        return
    reasons = []
    for number, source in enumerate(sources, 1):
        progress.say(f"[{number}/{len(sources)}] {source.name}, from {source.repository}")
        try:
            if error := errors[source.repository]:
                raise error
            _fetch_one(corpus, source, folder, result)
            result.fetched.append(source.name)
        except (git.GitError, InputError) as error:
            progress.say(f"  failed: {error}")
            result.failed.append(source.name)
            message = f"not fetched from {git.address(source.repository)}: {error}"
            reasons.append(Problem(source.name, message))
            is_new = isinstance(error, git.NoConnectionError) and not errors[source.repository]
            if is_new and sources[number:]:  # Or each of the others would wait for a minute.
                errors |= _probe(sources[number:], folder)
    result.problems[:0] = reasons


def _fetch_one(corpus: Corpus, source: PublicSource, folder: Path, result: FetchResult) -> None:
    _empty(folder)
    # Beside the unpacked files lies git's pack of them, and later their copy in the record.
    if (free := shutil.disk_usage(folder).free / 1e6) < 2 * source.megabytes:
        raise WorkspaceError(
            f"{source.name} needs {_size(2 * source.megabytes)} on the disk of {folder}, which has "
            f"{_size(free)} free. Make room and run the same command again: it keeps what it has."
        )
    git.download(source.repository, source.commit, source.paths, folder)
    entries = [(entry, Claims()) for entry in source.entries(folder)]
    with shown_as(folder, source.repository):
        imported = import_sources(
            corpus.workspace, corpus.record, source.batch_description, entries, check_ids=False
        )
    result.problems += imported.problems
    result.remarks += imported.remarks
    if not fetched_names(corpus.record, [source]):
        raise InputError("a part of it is missing or unreadable. The other parts were kept")


def _unmet_needs(corpus: Corpus, sources: Sequence[PublicSource]) -> list[str]:
    """Return a remark for each of these sources that is held without the one that it needs."""
    held = fetched_names(corpus.record, public_sources())
    return [
        f"{source.name} names papers by their titles, and finds those of "
        f"{source.years[-1]} only once you also fetch {source.needs}."
        for source in sources
        if source.name in held and source.needs and source.needs not in held
    ]


def _probe(sources: Sequence[PublicSource], folder: Path) -> dict[str, BaseException | None]:
    """Ask all repositories at once whether they answer, and return each one's error."""
    repositories = {source.repository for source in sources}
    with ThreadPoolExecutor(len(repositories)) as pool:
        asked = {name: pool.submit(git.probe, name, folder) for name in repositories}
    return {name: answer.exception() for name, answer in asked.items()}


def _announce(sources: Sequence[PublicSource]) -> None:
    size = _size(sum(source.megabytes for source in sources))
    progress.say(f"Fetching {count(len(sources), 'source')} from GitHub: {size} unpacked.")
    progress.say(
        "OpenReview's reviews and comments are CC BY 4.0, and authors keep the copyright of their "
        "papers.\nThe repositories' own licences:"
    )
    by_licence = defaultdict(list)
    for source in sources:
        by_licence[source.licence].append(source.name)
    for licence, names in sorted(by_licence.items(), key=lambda item: len(item[1])):
        line = f"  {licence}: {', '.join(names)}"
        progress.say(textwrap.fill(line, 100, subsequent_indent="    ", break_on_hyphens=False))


def _size(megabytes: float) -> str:
    return f"{megabytes / 1000:.1f} GB" if megabytes >= 1000 else f"{max(megabytes, 1):,.0f} MB"


def _empty(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
