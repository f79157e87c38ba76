"""Which units a change may reach, without running a compiler. It errs towards too many, and the compiler then tells."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from compilewatch.preview.build import HEADERS, SOURCES, Commands, CompileCommand
from compilewatch_record.includes import File, scanned

_FORCED = re.compile(r"""-i(?:nclude|macros)\s*(?:-Xclang\s+)?(?:"([^"]+)"|'([^']+)'|(\S+))""")
_ANY_HEADER = "*"


class Reach:
    """An #include is taken to mean every file of that name, in whatever folder."""

    def __init__(self, commands: Commands, files: Iterable[str]) -> None:
        self._commands = commands
        namesakes = defaultdict(list)
        for path in files:
            namesakes[_name(path)].append(path)
        self._includers: dict[str, list[str]] = defaultdict(list)
        waiting = [command.source for command in commands.values()]
        waiting += [
            path for command in commands.values() for name in _forced(command) for path in namesakes.pop(name, ())
        ]
        self.read = set(waiting)
        while waiting:
            file = scanned(File(path := waiting.pop(), ""))
            for name in [*file.directives, *[_ANY_HEADER] * bool(file.computed_line)]:
                self._includers[name].append(path)
                named = [each for each in namesakes if each.endswith(HEADERS)] if name == _ANY_HEADER else [name]
                found = {path for each in named for path in namesakes.pop(each, ())} - self.read
                self.read |= found
                waiting += found

    def units(self, changed: Collection[str]) -> set[str]:
        reached, names = set(changed), set(map(_name, changed))
        waiting = [*names, *[_ANY_HEADER] * any(name.endswith(HEADERS) for name in names)]
        while waiting:
            reached.update(includers := self._includers.get(waiting.pop(), ()))
            waiting += (new := set(map(_name, includers)) - names)
            names |= new
        return {key for key, each in self._commands.items() if each.source in reached or names & _forced(each)}


def generated_files(build: str) -> list[str]:
    return [
        f"{folder}/{name}" for folder, _, names in os.walk(build) for name in names if name.endswith(HEADERS + SOURCES)
    ]


def _forced(command: CompileCommand) -> set[str]:
    return {_name("".join(found)) for found in _FORCED.findall(command.text)}


def _name(path: str) -> str:
    return path.rpartition("/")[2]
