"""Run the services of docker-compose.yml as processes, with their commands and health checks.

Only hosts, ports and the volumes' paths are replaced. PostgreSQL is the machine's.
"""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from helpers import REPOSITORY, environment
from stacks.base import Stack, free_port, kill_family, until

SECRETS = ("POSTGRES_PASSWORD", "PREFECT_PASSWORD", "MLFLOW_PASSWORD", "MLFLOW_SECRET_KEY")


def compose_config(variables):
    """Run `docker compose config`, ignoring any .env of the person who runs the tests."""
    binary = REPOSITORY / ".tools" / "bin" / "docker-compose"
    args = [binary] if binary.exists() else ["docker", "compose"]
    args += ["--env-file", os.devnull, "--profile", "gpu", "config", "--format", "json"]
    env = {name: value for name, value in environment().items() if name not in SECRETS}
    return subprocess.run(args, cwd=REPOSITORY, env=env | variables, capture_output=True, text=True)


class Compose(Stack):
    def __init__(self, workspace, env):
        self._secrets = {name: secrets.token_hex(8) for name in SECRETS}
        self._ports = {port: free_port() for port in ("4200", "5000", "5432", "8080")}
        text = compose_config(env | self._secrets).stdout.replace("/data/workspace", str(workspace))
        text = re.sub(r"(?<=[/@=])(postgres|prefect|mlflow)(?=:\d)|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub(r"(?<=[:=\"])(4200|5000|5432|8080)\b", lambda p: str(self._ports[p[1]]), text)
        self._folder, self._running = workspace.parent, {}
        self._services = json.loads(text.replace("/data/", f"{self._folder}/"))["services"]
        self._env = env | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}",
            "PREFECT_WORKER_WEBSERVER_HOST": "127.0.0.1",
            "PREFECT_WORKER_WEBSERVER_PORT": str(self._ports["8080"]),
        }
        self.client = env | self._services["deploy"]["environment"]
        self.prefect, self.mlflow = (f"http://127.0.0.1:{self._ports[p]}" for p in ("4200", "5000"))
        self.prefect_login = "admin", self._secrets["PREFECT_PASSWORD"]
        self.mlflow_login = "admin", self._secrets["MLFLOW_PASSWORD"]
        self._database = Path(tempfile.mkdtemp())  # PostgreSQL's user can't enter pytest's folders.

    def start(self):
        self._start_postgres()
        self.launch("prefect", "mlflow")
        self.launch("deploy")
        assert self._running.pop("deploy").wait() == 0, (self._folder / "deploy.log").read_text()
        self.launch("worker")

    def launch(self, *names):
        for name in names:
            service = self._services[name]
            (folder := Path(service.get("working_dir", self._folder))).mkdir(exist_ok=True)
            with (self._folder / f"{name}.log").open("ab") as log:
                self._running[name] = subprocess.Popen(
                    service["command"],
                    cwd=folder,
                    env=self._env | service["environment"],
                    stdout=log,
                    stderr=log,
                )
        for name in names:
            if check := self._services[name].get("healthcheck"):
                until(lambda name=name, test=check["test"]: self._is_healthy(name, test), name)

    def kill(self, name):
        kill_family(psutil.Process((process := self._running.pop(name)).pid))
        process.wait()

    def kill_worker(self):
        self.kill("worker")

    def restart_prefect(self):
        """The worker comes back first, as it may after a reboot."""
        self.kill("prefect")
        self.launch("worker", "prefect")

    def stop(self):
        for name in list(self._running)[::-1]:
            self.kill(name)
        if (self._database / "data" / "postmaster.pid").exists():
            self._postgres("pg_ctl", "stop", "--pgdata=data", "--mode=fast")
        shutil.rmtree(self._database)

    def count_in_postgres(self, database, table):
        return int(self._sql(database, "--command", f"SELECT count(*) FROM {table}"))

    def _is_healthy(self, name, test):
        assert self._running[name].poll() is None, (self._folder / f"{name}.log").read_text()
        return not subprocess.run(test[1:], env=self._env, capture_output=True).returncode

    def _start_postgres(self):
        service = self._services["postgres"]
        (self._database / "password").write_text(service["environment"]["POSTGRES_PASSWORD"])
        if os.geteuid() == 0:
            shutil.chown(self._database, "nobody")
        user = f"--username={service['environment']['POSTGRES_USER']}"
        self._postgres(
            "initdb",
            "data",
            user,
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--no-sync",
            "--encoding=UTF8",
            "--locale=C",
        )
        options = f"--options=-h 127.0.0.1 -p {self._ports['5432']} -k {self._database} -F"
        self._postgres("pg_ctl", "start", "--pgdata=data", "--log=log", options)
        [script] = (volume["source"] for volume in service["volumes"] if volume["type"] == "bind")
        self._sql("postgres", script=Path(script).read_text())
        self._postgres(*service["healthcheck"]["test"][1:])

    def _sql(self, database, *args, script=None):
        quiet = ("--no-psqlrc", "--tuples-only", "--set=ON_ERROR_STOP=1")
        return self._postgres(
            "psql",
            "--host=127.0.0.1",
            "--username=peerscope",
            *quiet,
            *args,
            database,
            script=script,
        )

    def _postgres(self, program, *args, script=None):
        folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        env = {"PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]])}
        env |= {
            "PGPORT": str(self._ports["5432"]),
            "PGPASSWORD": self._secrets["POSTGRES_PASSWORD"],
        }
        done = subprocess.run(
            [program, *args],
            cwd=self._database,
            env=env,
            user="nobody" if os.geteuid() == 0 else None,
            input=script or "",
            capture_output=True,
            text=True,
        )
        assert not done.returncode, done.stdout + done.stderr
        return done.stdout
