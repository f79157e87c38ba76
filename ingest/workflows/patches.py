"""Advice as a patch to a workflow's own file.

    patch = WorkflowPatch(workflow)
    patch.set_input(step, "restore-keys", "ccache-")
    patch.diff()

Jobs and steps are those of the unpatched workflow. Any change may raise `PatchError`; drop the patch then.
"""

import re
from difflib import unified_diff

from ingest.errors import InputError
from ingest.workflows.document import Path, YamlNode
from ingest.workflows.editing import PatchError, Value, YamlText
from ingest.workflows.files import WorkflowFile, WorkflowJob, WorkflowStep
from ingest.workflows.names import cells_of

_SHARD_KEY = re.compile(r"shard|group|split|chunk|part|slice|index", re.IGNORECASE)
_TOTAL_KEY = re.compile(r"(?:shard|split|chunk|group|part)s$|total|count", re.IGNORECASE)
_BEFORE_TOTAL = r"(?:--(?:splits|shards|[\w-]*(?:total|count|num)[\w-]*)[= ]+|\}\}(?:/| / | of ))"
_LINES = re.compile(r"[^\n]*\n|[^\n]+")


class WorkflowPatch:
    def __init__(self, workflow: WorkflowFile) -> None:
        self._workflow = workflow
        self._files: dict[str, YamlText] = {}
        self._inserted: list[tuple[str, Path, int, int]] = []  # the file, the list, where in it and how many

    def insert_steps(self, step: WorkflowStep, lines: str, *, after: bool = False) -> None:
        """`lines` are a list of steps as YAML, indented by two. They never go inside a `parallel` group."""
        path = self._path(step)[:4]
        try:
            count = self._file(step.file).insert(path, lines, after=after)
        except InputError as error:
            raise PatchError(f"the new steps {error}") from None
        self._inserted.append((step.file, path[:-1], int(path[-1]) + after, count))

    def set_input(self, step: WorkflowStep, name: str, value: str) -> None:
        self._file(step.file).set((*self._path(step), "with", name), value)

    def set_env(self, owner: WorkflowJob | WorkflowStep, name: str, value: str) -> None:
        self.set(owner, ("env", name), value)

    def set(self, owner: WorkflowJob | WorkflowStep, keys: Path, value: Value) -> None:
        """Any other key, such as `("if",)`."""
        self._file(owner.file).set((*self._path(owner), *keys), value, before="steps")

    def replace_in_run(self, step: WorkflowStep, old: str, new: str) -> None:
        self._file(step.file).replace((*self._path(step), "run"), old, new)

    def add_concurrency(self, group: str, cancel_in_progress: str) -> None:
        file = self._file(self._workflow.path)
        if "concurrency" in file.root.fields:
            raise PatchError("the workflow has a concurrency group already")
        file.set(("concurrency",), {"group": group, "cancel-in-progress": cancel_in_progress}, before="jobs")

    def set_shards(self, job: WorkflowJob, count: int) -> tuple[str, int]:
        """Returns the matrix's key, and its first number.

        A job that has shards gets the new count wherever it states the old. Any other gets the key `shard`, which its
        test command has yet to use.
        """
        matrix = job.node["strategy"]["matrix"]
        if matrix.text or job.node["strategy"].text:
            raise PatchError("an expression makes the matrix")
        for key, node in matrix.fields.items():
            numbers = node.texts()
            first = int(numbers[:1] != ["0"])
            if _SHARD_KEY.search(key) and numbers[1:] and numbers == _numbers(first, len(numbers)):
                self._change_shards(job, key, len(numbers), _numbers(first, count))
                return key, first
        self._add_shards(job, matrix, count)
        return "shard", 1

    def diff(self) -> str:
        """For `git apply`. Send it as a file: it has the workflow's own line ends."""
        lines: list[str] = []
        for path, file in self._files.items():
            name = f"{path}\t" if " " in path else path
            old, new = (_LINES.findall(text) for text in (self._workflow.texts[path], file.text))
            lines += unified_diff(old, new, f"a/{name}", f"b/{name}")
        return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)

    def _change_shards(self, job: WorkflowJob, key: str, old_count: int, numbers: list[str]) -> None:
        """A count that stayed behind would leave tests out, so one must be found."""
        file, matrix = self._file(job.file), job.node["strategy"]["matrix"]
        if any(key in row.fields for name in ("include", "exclude") for row in matrix[name].items):
            raise PatchError("the matrix names single shards")
        stated = re.compile(rf"({_BEFORE_TOTAL}){old_count}(?![\w.])")
        is_stated = False
        for path, text in list(file.at(job.path).scalars(job.path)):
            name = path[-2] if path[-1] == 0 else path[-1]
            is_alone = isinstance(path[-1], str) or len(file.at(path[:-1]).items) == 1
            if text == str(old_count) and is_alone and _TOTAL_KEY.search(str(name)):
                file.replace(path, text, str(len(numbers)))
                is_stated = True
            for found in stated.finditer(text) if "matrix." in text or "strategy." in text else ():
                file.replace(path, found[0], f"{found[1]}{len(numbers)}")
                is_stated |= "name" not in path
            is_stated |= "strategy.job-total" in text and "name" not in path
        if not is_stated:
            raise PatchError("the job does not say where its count of shards is")
        self.set(job, ("strategy", "matrix", key), numbers)

    def _add_shards(self, job: WorkflowJob, matrix: YamlNode, count: int) -> None:
        rows = [row.fields for row in matrix["include"].items]
        cells = [shown for shown, _ in cells_of(matrix)]
        only_included = any(not cells or any(shown is row for shown in cells) for row in rows)
        if only_included or matrix["include"].text or "shard" in matrix.fields or job.node["outputs"].fields:
            raise PatchError("some of the matrix's jobs would get no shard, or the shards would share outputs")
        uploads = [step for step in job.steps if step.action == "actions/upload-artifact"]
        if uploads and any("download-artifact" in text for text in self._workflow.texts.values()):
            raise PatchError("each shard needs an artifact of its own, and another job may read it by name")
        for step in uploads:
            self.set_input(step, "name", (step.input("name") or "artifact") + "-${{ matrix.shard }}")
        if "${{" in job.node["name"].text:  # GitHub adds no values to such a name
            self.set(job, ("name",), job.node["name"].text + " (${{ matrix.shard }})")
        if not job.node["strategy"].fields:
            self.set(job, ("strategy", "fail-fast"), "false")
        self.set(job, ("strategy", "matrix", "shard"), _numbers(1, count))

    def _file(self, path: str) -> YamlText:
        if path not in self._files:
            self._files[path] = YamlText(self._workflow.texts[path])
        return self._files[path]

    def _path(self, owner: WorkflowJob | WorkflowStep) -> Path:
        """Where it is now that steps were put before it."""
        path = list(owner.path)
        for file, steps, at, count in self._inserted:
            if file == owner.file and tuple(path[:3]) == steps and int(path[3]) >= at:
                path[3] = int(path[3]) + count
        return tuple(path)


def _numbers(first: int, count: int) -> list[str]:
    return [str(number) for number in range(first, first + count)]
