"""What git knows of the working tree and its merge base. Nothing here writes to the repository."""

import os
import shutil
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

from compilewatch_record.places import BUILD_MARKERS
from ingest.errors import InputError

_SUBMODULE = "160000"


class Worktree:
    """Paths are absolute."""

    def __init__(self, inside: str, scratch: Path) -> None:
        self.root, self._index = inside, scratch / "index"
        try:
            self.root, folder = self._git("rev-parse", "--show-toplevel", "--absolute-git-dir").splitlines()
        except InputError as error:
            raise InputError(f"{inside} is not in a git checkout: {error}") from None
        self.is_bisecting = Path(folder, "BISECT_LOG").exists()
        with suppress(FileNotFoundError):  # `git diff` refreshes the index, so it gets a copy
            shutil.copy2(Path(folder, "index"), self._index)

    def compare(self, against: str) -> None:
        self.base = self._merge_base(against)
        self.tracked = self._paths("ls-files", "-z", "--recurse-submodules")
        is_built = cache(self._is_in_a_build_folder)
        others = self._paths("ls-files", "-z", "--others", "--exclude-standard")
        self.untracked = {path for path in others if not is_built(path.rpartition("/")[0])}
        listed = self._git("diff", "--raw", "-z", "--no-renames", "--ignore-submodules=untracked", self.base, "--")
        words = listed.split("\0")
        facts = {f"{self.root}/{path}": fact for fact, path in zip(words[::2], words[1::2], strict=False)}
        self.submodules = {path for path, fact in facts.items() if _SUBMODULE in fact[:15]}
        self.changed = facts.keys() - self.submodules
        self.added = {path for path in self.changed if facts[path].endswith("A")}
        self.deleted = {path for path in self.changed if facts[path].endswith("D")}

    def write_base(self, folder: str) -> None:
        """The changed files, as they were."""
        self._git("read-tree", self.base)
        paths = "\0".join(map(self.relative, self.changed - self.added))
        self._git("checkout-index", "--force", "-z", "--stdin", f"--prefix={folder}/", stdin=paths)

    def relative(self, path: str) -> str:
        return path.removeprefix(f"{self.root}/")

    def _merge_base(self, against: str) -> str:
        for name in (against, f"origin/{against}"):
            with suppress(InputError):
                return self._git("merge-base", "--end-of-options", "HEAD", name).strip()
        advice = "Name a branch or commit with --against"
        if self._git("rev-parse", "--is-shallow-repository").strip() == "true":
            advice = "This clone is shallow: run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`"
        raise InputError(f"found no commit that HEAD shares with {against!r}. {advice}.")

    def _is_in_a_build_folder(self, folder: str) -> bool:
        below = [each for each in (Path(folder), *Path(folder).parents) if len(str(each)) > len(self.root)]
        return any(each.name == "CMakeFiles" or (each / name).exists() for each in below for name in BUILD_MARKERS)

    def _paths(self, *arguments: str) -> set[str]:
        return {f"{self.root}/{path}" for path in self._git(*arguments).split("\0") if path}

    def _git(self, *arguments: str, stdin: str = "") -> str:
        command = ["git", "-C", self.root, "-c", "core.splitIndex=false", "-c", "core.hooksPath=/dev/null", *arguments]
        environment = os.environ | {"GIT_INDEX_FILE": str(self._index), "GIT_OPTIONAL_LOCKS": "0"}
        try:
            done = subprocess.run(command, env=environment, input=os.fsencode(stdin), capture_output=True)
        except FileNotFoundError:
            raise InputError("git is not installed") from None
        if done.returncode:
            raise InputError(os.fsdecode(done.stderr).strip())
        return os.fsdecode(done.stdout)
