"""Run Python processes that start with the numerical libraries imported already.

Importing them is most of what a short command costs. So one interpreter imports them, and forks
for each command. The fork has its own arguments, environment, folder and exit status, and imports
peerscope, Prefect and MLflow itself. What tests a start must use `subprocess` instead.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

LIBRARIES = """
    alembic.command httpx jinja2 matplotlib.backends.backend_agg matplotlib.figure numpy openpyxl
    openreview pandas pyarrow.compute pyarrow.dataset pyarrow.parquet pydantic.main requests
    rich.progress rich.table scipy.stats sklearn.ensemble sklearn.linear_model skops.io
    sqlalchemy.orm typer
"""
_READ_AT_START = ("HOME", "LANG", "LC_", "OMP_", "OPENBLAS_", "PYTHON", "TMPDIR", "TZ")


class Interpreter:
    """An `Interpreter` forks for each command. It starts lazily, and ends with its parent."""

    def __init__(self, env):
        self._env, self._process, self._busy = env, None, threading.Lock()

    def run(self, args, cwd, env):
        """Run `python -m ...` or `python -c ...` like `subprocess.run`, with the output as text.

        It starts a new interpreter where a fork would differ from one, or be unsafe.
        """
        args = [sys.executable, *map(str, args)]
        if sys.platform == "linux" and _startup_variables(env) == _startup_variables(self._env):
            with self._busy:
                return self._fork(args, cwd, env)
        return subprocess.run(
            args, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )

    def _fork(self, args, cwd, env):
        if self._process is None:
            self._process = subprocess.Popen(
                [sys.executable, "-P", __file__],
                env=self._env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            atexit.register(self._process.communicate)
        with tempfile.TemporaryDirectory() as folder:
            outputs = [Path(folder, name) for name in ("stdout", "stderr")]
            request = [args[1:], Path(cwd or ".").absolute(), env, outputs]
            try:
                print(json.dumps(request, default=str), file=self._process.stdin, flush=True)
                status = int(self._process.stdout.readline())
            except BaseException:  # Its answer, if it came later, would be taken for the next.
                self._process.kill()
                self._process = None
                raise
            return subprocess.CompletedProcess(args, status, *map(Path.read_text, outputs))


def _startup_variables(env):
    names = env.keys() - {"PYTHON_EXEC"}  # It is torchrun's, and not Python's.
    return {name: env[name] for name in names if name.startswith(_READ_AT_START)}


def _serve():
    """Fork for each request. Only the fork returns, with its request."""
    with os.fdopen(os.dup(0)) as requests, os.fdopen(os.dup(1), "w") as replies:
        with Path(os.devnull).open("rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        gc.disable()
        for name in LIBRARIES.split():
            importlib.import_module(name)
        gc.freeze()
        gc.enable()
        for line in requests:
            if not (child := os.fork()):
                return json.loads(line)
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), file=replies, flush=True)
    os._exit(0)


def _run_request(args, cwd, env, outputs):
    for number, path in enumerate(outputs, 1):
        with Path(path).open("ab") as file:
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    option, program, *arguments = args
    sys.argv = [option, *arguments]
    sys.path.insert(0, cwd)
    if option == "-m":
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        exec(program, {"__name__": "__main__"})


def _exit_status(request):
    try:
        _run_request(*request)
    except SystemExit as end:
        if isinstance(end.code, int | None):
            return end.code or 0
        print(end.code, file=sys.stderr)
    except BaseException:
        sys.excepthook(*sys.exc_info())
    else:
        return 0
    return 1


def _exit_quickly(status):
    """Exit as Python does, but skip tearing down the libraries, which takes over half a second."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    _exit_quickly(_exit_status(_serve()))
