"""Download the public sources that a workspace lacks, and import each in one transaction."""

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
from peerscope.corpus.importers.context import Claims, label_folder
from peerscope.corpus.importers.run import import_sources


@dataclass
class FetchResult:
    """A `FetchResult` names the sources by what happened to them, with problems and remarks."""

    fetched: list[str] = field(default_factory=list)
    """This call imported these sources."""
    held: list[str] = field(default_factory=list)
    """These sources were already imported."""
    failed: list[str] = field(default_factory=list)
    """These sources are still missing, wholly or in part."""
    problems: list[Problem] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def fetch(corpus: Corpus, names: Sequence[str] = ()) -> FetchResult:
    """Download and import the named sources, or all, except those that are already imported.

    A source that fails is reported in `problems`, and the others are kept. Raise `ServiceError`
    if GitHub can't be reached and none of the sources was imported before.
    """
    sources, folder = public_sources(names), corpus.workspace.cache / "downloads"
    with corpus.workspace.lock("fetch", "fetching public data"):
        done = fetched_names(corpus.record, sources)
        result = FetchResult(held=[source.name for source in sources if source.name in done])
        if missing := [source for source in sources if source.name not in done]:
            git.require_git()
            _announce_download(missing)
            _clear_folder(folder)
            try:
                _fetch_missing(corpus, missing, folder, result)
            finally:
                shutil.rmtree(folder, ignore_errors=True)
    result.remarks += _dependency_remarks(corpus, sources)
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
    failures = []
    for number, source in enumerate(sources, 1):
        progress.say(f"[{number}/{len(sources)}] {source.name}, from {source.repository}")
        try:
            if error := errors[source.repository]:
                raise error
            _fetch_source(corpus, source, folder, result)
            result.fetched.append(source.name)
        except (git.GitError, InputError) as error:
            progress.say(f"  failed: {error}")
            result.failed.append(source.name)
            message = f"not fetched from {git.repository_url(source.repository)}: {error}"
            failures.append(Problem(source.name, message))
            just_lost = isinstance(error, git.NoConnectionError) and not errors[source.repository]
            if just_lost and sources[number:]:  # Otherwise each later source would wait a minute.
                errors |= _probe(sources[number:], folder)
    result.problems[:0] = failures


def _fetch_source(corpus: Corpus, source: PublicSource, folder: Path, result: FetchResult) -> None:
    _clear_folder(folder)
    # The disk must hold the files twice: unpacked, and in git's pack or later in the record.
    if (free := shutil.disk_usage(folder).free / 1e6) < 2 * source.megabytes:
        raise WorkspaceError(
            f"{source.name} needs {_format_size(2 * source.megabytes)} on the disk of {folder}, "
            f"which has {_format_size(free)} free. Make room and run the same command again: it "
            "keeps what it has."
        )
    git.download(source.repository, source.commit, source.paths, folder)
    entries = [(entry, Claims()) for entry in source.entries(folder)]
    with label_folder(folder, source.repository):
        imported = import_sources(
            corpus.workspace, corpus.record, source.batch_description, entries, check_ids=False
        )
    result.problems += imported.problems
    result.remarks += imported.remarks
    if not fetched_names(corpus.record, [source]):
        raise InputError("a part of it is missing or unreadable. The other parts were kept")


def _dependency_remarks(corpus: Corpus, sources: Sequence[PublicSource]) -> list[str]:
    """Return a remark for each source that is imported without the source that it needs."""
    done = fetched_names(corpus.record, public_sources())
    return [
        f"{source.name} names papers by their titles, and finds those of "
        f"{source.years[-1]} only once you also fetch {source.needs}."
        for source in sources
        if source.name in done and source.needs and source.needs not in done
    ]


def _probe(sources: Sequence[PublicSource], folder: Path) -> dict[str, BaseException | None]:
    """Probe all repositories in parallel, and return each one's error, or None."""
    repositories = {source.repository for source in sources}
    with ThreadPoolExecutor(len(repositories)) as pool:
        futures = {name: pool.submit(git.probe, name, folder) for name in repositories}
    return {name: future.exception() for name, future in futures.items()}


def _announce_download(sources: Sequence[PublicSource]) -> None:
    size = _format_size(sum(source.megabytes for source in sources))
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


def _format_size(megabytes: float) -> str:
    return f"{megabytes / 1000:.1f} GB" if megabytes >= 1000 else f"{max(megabytes, 1):,.0f} MB"


def _clear_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
