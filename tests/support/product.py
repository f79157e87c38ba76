"""Runs the real command in processes of its own."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import requests


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.1)
    return result


@dataclass
class Server:
    process: subprocess.Popen
    url: str
    log: Path

    def get(self, path, **options):
        return requests.get(self.url + path, timeout=30, **options)

    def is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(requests.ConnectionError, requests.Timeout):
            return self.get("/healthz").ok

    def kill(self):
        """As a power cut would."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Product:
    """One installation. `env` must name a GitHub stand-in before anything syncs."""

    def __init__(self, folder, **env):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.command = [sys.executable, "-m", "compilewatch"]
        self.env = os.environ | {"COMPILEWATCH_HOME": str(folder / "home"), "DATABASE_URL": "", "REDIS_URL": ""} | env
        self.env.pop("DJANGO_ALLOW_ASYNC_UNSAFE", None)  # the browser fixture sets it, for this process alone

    def run(self, *arguments, status=0, stdin=""):
        command = [*self.command, *map(str, arguments)]
        done = subprocess.run(
            command, env=self.env, cwd=self.folder, input=stdin, capture_output=True, encoding="utf-8", timeout=240
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert status in (None, done.returncode), f"exit {done.returncode}: {done.stderr}"
        return done

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def load(self, jobs):
        self.run("load", "-", stdin="".join(json.dumps(job) + "\n" for job in jobs))

    def export(self, repo):
        return [json.loads(line) for line in self.run("export", repo).stdout.splitlines()]

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    @contextmanager
    def serve(self, *arguments):
        """With `--only worker` or `--only beat` there is no page to wait for, so it returns at once."""
        port = free_port()
        log = self.folder / f"serve-{port}.log"
        with log.open("w") as output:
            command = [*self.command, "serve", *arguments, "--port", str(port)]
            process = subprocess.Popen(
                command, env=self.env, cwd=self.folder, stdout=output, stderr=output, start_new_session=True
            )
        server = Server(process, f"http://127.0.0.1:{port}", log)
        try:
            if not {"worker", "beat"} & set(arguments):
                wait_for(server.is_ready, 180)
            yield server
        finally:
            server.kill()
