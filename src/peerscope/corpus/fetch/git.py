"""Download chosen files of one commit of a public repository, by a shallow, sparse git fetch."""

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from peerscope.core import progress
from peerscope.core.errors import InputError, ServiceError

PROBE_SECONDS = 8.0
_REPORT_SECONDS = 5.0
_OPTIONS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.symlinks": "false",  # A link is checked out as a plain file, and then deleted.
    "core.sparseCheckout": "true",
    "core.sparseCheckoutCone": "false",
    "submodule.recurse": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "60",
}
# These override the repository's .gitattributes, which could start a filter such as Git LFS.
_ATTRIBUTES = "* -filter -text -ident -working-tree-encoding\n"
# A hook or an editor may have set these for another repository.
_REPOSITORY_VARIABLES = re.compile(
    r"GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|NAMESPACE|SHALLOW_FILE)"
)
_NO_CONNECTION = re.compile(r"unable to access|unable to connect|resolve host|connect to host")


class GitError(ServiceError):
    """Git failed, and the message gives its reason."""


class NoConnectionError(GitError):
    """The server did not answer. A server that refuses a repository raises a plain `GitError`."""


def require_git() -> None:
    if not shutil.which("git"):
        raise InputError("Fetching needs git, which is not on the PATH. Install it first.")


def repository_url(repository: str) -> str:
    return f"https://github.com/{repository}"


def probe(repository: str, folder: Path) -> None:
    """Raise a `GitError` within seconds unless the repository answers. Git runs in `folder`."""

    def give_up() -> None:
        raise NoConnectionError(f"no answer within {PROBE_SECONDS:g} seconds")

    _run_git(folder, ["ls-remote", repository_url(repository), "HEAD"], PROBE_SECONDS, give_up)


def download(repository: str, commit: str, paths: Sequence[str], folder: Path) -> None:
    """Fill the empty `folder` with the regular files of a commit that match `paths`.

    A path is relative to the top of the repository, and may have `*` in it. Git checks every
    file against the commit's hash. Nothing in the repository is run, and its links are left out.
    """

    def report() -> None:
        with suppress(FileNotFoundError):  # Git renames a pack once it is whole.
            received = sum(pack.stat().st_size for pack in folder.glob(".git/objects/pack/*"))
            progress.say(f"  {received / 1e6:,.0f} MB received, compressed")

    def git(*args: str) -> bytes:
        return _run_git(folder, args, _REPORT_SECONDS, report)

    git("init", "--quiet", "--template=")
    (info := folder / ".git" / "info").mkdir()
    (info / "attributes").write_text(_ATTRIBUTES, encoding="utf-8")
    (info / "sparse-checkout").write_text("".join(f"/{p}\n" for p in paths), encoding="utf-8")
    git("remote", "add", "origin", repository_url(repository))
    git("fetch", "--quiet", "--no-tags", "--depth=1", "--filter=blob:none", "origin", commit)
    git("checkout", "--quiet", "--detach", "FETCH_HEAD")
    for entry in git("ls-files", "--stage", "-z").split(b"\0"):
        if entry.startswith(b"120000 "):
            (folder / os.fsdecode(entry.partition(b"\t")[2])).unlink(missing_ok=True)
    shutil.rmtree(folder / ".git")


def _run_git(
    folder: Path, args: Sequence[str], seconds: float, while_running: Callable[[], None]
) -> bytes:
    """Run git and return its output. `while_running` is called every `seconds` until it ends."""
    options = [word for key, value in _OPTIONS.items() for word in ("-c", f"{key}={value}")]
    inherited = {k: v for k, v in os.environ.items() if not _REPOSITORY_VARIABLES.fullmatch(k)}
    # GitHub asks for a login when a repository is gone, and nobody should be prompted for one.
    no_prompts = {"GIT_TERMINAL_PROMPT": "0", "GIT_ASKPASS": "", "GCM_INTERACTIVE": "never"}
    with subprocess.Popen(
        ["git", *options, *args],
        cwd=folder,
        env=inherited | no_prompts | {"LC_ALL": "C", "GIT_CEILING_DIRECTORIES": str(folder.parent)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        process_group=0,
    ) as process:
        try:
            while True:
                try:
                    output, stderr = process.communicate(timeout=seconds)
                    break
                except subprocess.TimeoutExpired:
                    while_running()
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # Git's transport is a child process.
            raise
    text = stderr.decode(errors="replace")
    reasons = re.findall(r"^(?:fatal|error|ssh): (.*)", text, re.MULTILINE)
    # A checkout that can't write some files, as on a full disk, may still exit with 0.
    if process.returncode or (reasons and args[0] == "checkout"):
        reason = reasons[0] if reasons else f"git exited with {process.returncode}"
        if "could not read Username" in reason:
            reason = "the repository is gone, or no longer public"
        raise (NoConnectionError if _NO_CONNECTION.search(reason) else GitError)(reason.strip())
    return output
