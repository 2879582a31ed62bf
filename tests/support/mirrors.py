"""Local git repositories that stand in for the public sources on GitHub."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

from peerscope.corpus.fetch.catalogue import public_sources

# No repository that we make can have the hash of a real commit, so the catalogue gets ours.
_WITH_OUR_COMMITS = """
import json, sys
from peerscope.cli.main import main
from peerscope.corpus.fetch.catalogue import read_catalogue
commits, left_out = json.loads(sys.argv.pop(1))
catalogue = read_catalogue()
catalogue[:] = [source for source in catalogue if source["name"] not in left_out]
for source in catalogue:
    source["commit"] = commits.get(source["name"], source["commit"])
main()
"""


class Link(str):
    """A `Link` as a file's content makes the file a symbolic link to this path."""


class Mirrors:
    def __init__(self, folder):
        self.folder = folder
        self.commits = {}

    def publish(self, name, files):
        """Commit `files`, pairs of a path and its content, to the repository of a source."""
        [source] = public_sources([name])
        repository = self.folder / source.repository
        git = ["git", "-C", str(repository)]
        if not repository.exists():
            repository.mkdir(parents=True)
            subprocess.run([*git, "init", "--quiet", "--bare", "--template="], check=True)
            with (repository / "config").open("a") as config:
                config.write("[uploadpack]\nallowFilter = true\n")
        marks = repository / "marks"
        importing = [*git, "fast-import", "--quiet", "--force", f"--export-marks={marks}"]
        with subprocess.Popen(importing, stdin=subprocess.PIPE) as process:
            process.stdin.write(
                f"commit refs/heads/{name}\nmark :1\ncommitter tests <> 0 +0000\ndata 0\n".encode()
            )
            for path, content in files:
                mode = 120000 if isinstance(content, Link) else 100644
                data = as_bytes(content)
                process.stdin.write(f"M {mode} inline {path}\ndata {len(data)}\n".encode())
                process.stdin.write(data + b"\n")
        assert process.returncode == 0
        self.commits[name] = marks.read_text().split()[1]

    def environment(self, base=None):
        """Return variables that point git at the mirrors, or `base`, and hide user settings."""
        return {
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"url.{base or self.folder.as_uri()}/.insteadOf",
            "GIT_CONFIG_VALUE_0": "https://github.com/",
            "no_proxy": "127.0.0.1",
        }

    def command(self, *words, left_out=()):
        """Return a peerscope command whose catalogue has our commits, and lacks `left_out`."""
        changes = json.dumps([self.commits, left_out])
        return [sys.executable, "-c", _WITH_OUR_COMMITS, changes, *map(str, words)]


def as_bytes(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content, indent=1)).encode()


def database(rows):
    """Return a SQLite file whose table `submissions` has these rows, which are dictionaries."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE TABLE submissions ({', '.join(rows[0])})")
        places = ", ".join("?" * len(rows[0]))
        db.executemany(f"INSERT INTO submissions VALUES ({places})", [[*r.values()] for r in rows])
        db.commit()
        return db.serialize()
