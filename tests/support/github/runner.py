"""Runs action.yml's own steps against the stand-in, as a runner would, on a new machine each time."""

import json
import os
import re
import subprocess
import sys
import uuid
from datetime import UTC, datetime
from pathlib import Path

import yaml

from tests.support.paths import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
[_INSTALL] = [step for step in ACTION["runs"]["steps"] if step["id"] == "install"]
NOT_INSTALLED = _INSTALL["env"]["SERVER_ONLY"].replace("-", "_").split("|")
WORKFLOW_LOGIN = "github-actions[bot]"


class ActionRun:
    """The steps that install Python and packages are left out: the tests' own stand in for them."""

    def __init__(self, github, repo, folder, trigger=None, event="workflow_run", **inputs):
        self.github, self.repo, self.log, self.failed = github, repo, "", False
        head = repo.branches[repo.default_branch]
        self.run = repo.add_run(head, event=event, workflow="compilewatch", finished=False, at=_now())
        self.temp = folder / str(self.run.id)
        (program := self.temp / "compilewatch/venv/bin/compilewatch").parent.mkdir(parents=True)
        hide = f"import sys; sys.modules.update(dict.fromkeys({NOT_INSTALLED}))"
        program.write_text(f"#!{sys.executable}\n{hide}\nfrom compilewatch.cli import main\nmain()\n")
        program.chmod(0o755)
        (self.temp / "event.json").write_text(json.dumps({"workflow_run": trigger.to_json()} if trigger else {}))
        github.bot_login = WORKFLOW_LOGIN
        github.installation_tokens.add(token := f"workflow-{uuid.uuid4().hex}")
        self._values = {"github.token": token, "runner.temp": str(self.temp)}
        for name, spec in ACTION["inputs"].items():
            self._values[f"inputs.{name}"] = self._fill(inputs.get(name.replace("-", "_"), spec["default"]))
        self._steps = [step for step in ACTION["runs"]["steps"] if step["id"] not in ("python", "install")]

    @property
    def summary(self):
        return (self.temp / "summary.md").read_text()

    def artifact(self, name):
        return next((artifact for artifact in self.run.artifacts if artifact.name == name), None)

    def go(self, until=None):
        """Runs the steps that are left, or those before the one with this id."""
        while self._steps and self._steps[0]["id"] != until:
            step = self._steps.pop(0)
            if self._is_due(step):
                outputs = self._shell(step) if "run" in step else self._upload(step)
                self._values |= {f"steps.{step['id']}.outputs.{name}": value for name, value in outputs.items()}
        self.run.finished = not self._steps
        assert "Traceback" not in self.log, self.log
        return self

    def _fill(self, text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: self._values.get(match[1], ""), str(text))

    def _is_due(self, step):
        if "if" not in step:
            return not self.failed
        name, wanted = re.fullmatch(r"\$\{\{ !cancelled\(\) && (\S+) == '(\w+)' \}\}", step["if"]).groups()
        return self._values.get(name) == wanted

    def _shell(self, step):
        (output := self.temp / f"{step['id']}.output").touch()
        given = {
            "GITHUB_API_URL": self.github.url,
            "GITHUB_REPOSITORY": self.repo.name,
            "GITHUB_RUN_ID": self.run.id,
            "GITHUB_EVENT_PATH": self.temp / "event.json",
            "GITHUB_OUTPUT": output,
            "GITHUB_STEP_SUMMARY": self.temp / "summary.md",
        }
        env = os.environ | {name: self._fill(value) for name, value in (given | step["env"]).items()}
        command, folder = ["bash", "-eo", "pipefail", "-c", step["run"]], self._fill(step["working-directory"])
        done = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True, timeout=600)
        self.log += done.stdout + done.stderr
        self.failed |= bool(done.returncode)
        return dict(line.split("=", 1) for line in output.read_text().splitlines())

    def _upload(self, step):
        assert step["uses"].startswith("actions/upload-artifact@")
        path = Path(self._fill(step["with"]["path"]))
        files = {file.name: file.read_bytes() for file in (path.iterdir() if path.is_dir() else [path])}
        if not files:
            return {}
        artifact = self.run.add_artifact(step["with"]["name"], files, _now())
        address = f"{self.repo.to_json()['html_url']}/actions/runs/{self.run.id}/artifacts/{artifact.id}"
        return {"artifact-url": address}


def _now():
    return datetime.now(UTC).replace(microsecond=0)
