"""From a build folder and a branch to the report that a pull request would get."""

import os
import re
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from compilewatch.preview.build import HEADERS, SOURCES, Commands, moved_command, read_build
from compilewatch.preview.measuring import Bench, Trial, results_of
from compilewatch.preview.mirror import Mirror
from compilewatch.preview.processes import Processes
from compilewatch.preview.reach import Reach, generated_files
from compilewatch.preview.worktree import Worktree
from compilewatch_record.commands import HIDDEN
from compilewatch_record.places import cmake_sources, folder_with
from dashboard.reports.report import Report
from dashboard.units import counted, duration
from ingest.errors import InputError

ALL_UP_TO = 100  # units. Of more, a sample is compiled
SAMPLE, HAND_PICKED = 30, 20
JOB = "preview"

_CMAKE_INPUT = re.compile(r".*(?:/CMakeLists\.txt|\.cmake|\.in|\.cmakein)")
_BUILD_FILE = re.compile(
    r".*(?:/(?:GNUm|M|m)akefile[^/]*|/meson(?:\.build|\.options|_options\.txt)|\.(?:mk|ninja|gni?|ac))"
)
_RULES = ("build.ninja", "Makefile", "build.make", "Makefile.cmake")

Pair = tuple[Trial | None, Trial | None]  # before and after


class Preview:
    def __init__(self, path: Path, scratch: Path) -> None:
        build = read_build(path)
        self._scratch, self._processes = scratch, Processes(scratch)
        self._cmake_sources = cmake_sources(build.folder)
        source = min(command.source for command in build.commands.values())
        inside = build.recorded_checkout or self._cmake_sources or folder_with([".git"], source) or "."
        if not Path(build.folder).exists() or not Path(inside).exists():
            raise InputError(f"{path} is of a build in folders that are gone. Configure or record it again here.")
        self.tree, self._build = Worktree(inside, scratch), build.folder
        paths = [path for each in build.commands.values() for path in (each.source, each.directory)][:200]
        spelt = {str(folder) for path in paths for folder in (Path(path), *Path(path).parents)}
        roots = self.tree.root, self._build
        self._spellings = {each: real for each in (*spelt, *roots) if (real := os.path.realpath(each)) in roots}
        self._commands = {key: moved_command(each, self._spellings) for key, each in build.commands.items()}
        self._notes: list[str] = []
        self._doubts: list[str] = []
        self._compiled_share = 1.0

    def report(self, against: str, *, sample: bool) -> Report:
        self.tree.compare(against)
        sides = self._side("a", is_base=True), self._side("b", is_base=False)
        pairs = self._trials(*sides)
        if pairs:
            pairs = self._measured(pairs, sample=sample)
        from dashboard.findings.two_results import diff_report  # numpy

        before, after = (results_of(side, filter(None, (pair[at] for pair in pairs))) for at, side in enumerate(sides))
        report = diff_report(before, after, JOB, self._compiled_share)
        job = report.jobs[0]
        if not any(map(all, pairs)):
            job.verdict, job.doubts, job.notes = "neutral", [], []
        if self._doubts and job.verdict != "regression":
            job.verdict, job.doubts = "inconclusive", self._doubts + job.doubts
        self._notes += [] if report.doubtful else self._doubts
        if len(pairs) * self._compiled_share < len(self._commands):  # the rest of the build was not measured
            job.notes = [note for note in job.notes if "a cold build" not in note]
        reached = f"The change reaches {len(pairs):,} of {counted(len(self._commands), 'unit')}."
        job.notes = [
            reached + " Times are CPU times, with no cache." * bool(pairs),
            *self._notes,
            *job.notes,
        ]
        job.baseline = replace(job.baseline, sha=self.tree.base, branch=against, exact=True)
        return report

    def _side(self, name: str, *, is_base: bool) -> Mirror:
        return Mirror(self._scratch / name, self.tree, self._build, self._spellings, is_base=is_base)

    def _trials(self, base: Mirror, head: Mirror) -> list[Pair]:
        """Of the units that may be reached."""
        tree, before, after = self.tree, self._commands, self._commands
        changed, generated = tree.changed | tree.untracked, generated_files(self._build)
        new = {path for path in tree.added | tree.untracked if path.endswith(SOURCES)}
        has_other_sources = new or any(path.endswith(SOURCES) for path in tree.deleted)
        if configures := bool(
            self._cmake_sources and (has_other_sources or any(map(_CMAKE_INPUT.fullmatch, tree.changed)))
        ):
            for side in (base, head):
                side.mirror(copies=True)
            before, after = self._processes.each(
                "Configuring", lambda side: side.configure(self._processes), [base, head]
            )
            generated = list(map(head.real, generated_files(head.build)))
            changed |= {path for path in generated if _text(base, path) != _text(head, path)}
            self._commands = after
        reach = Reach(before | after, {*tree.tracked, *tree.untracked, *generated})
        keys = reach.units(changed) | {key for key in before | after if before.get(key) != after.get(key)}
        self._doubt_what_is_not_measured(reach, new, configures=configures)
        if keys and not configures:
            for side in (base, head):
                side.mirror()
            before = after = self._with_macro_values({key: after[key] for key in keys})
        pairs = [(_trial(base, before, key), _trial(head, after, key)) for key in sorted(keys)]
        return [pair for pair in pairs if any(pair)]

    def _doubt_what_is_not_measured(self, reach: Reach, new: set[str], *, configures: bool) -> None:
        tree = self.tree
        others = {path for path in tree.changed - reach.read if not path.endswith(SOURCES + HEADERS)}
        build_files = set() if self._cmake_sources else set(filter(_BUILD_FILE.fullmatch, others))
        inputs = {path for path in others - build_files if not (configures and _CMAKE_INPUT.fullmatch(path))}
        rules = _rules(self._build) if inputs and reach.read - tree.tracked - new else ""
        doubts = {
            "Both sides got the same commands, so a change of flags or sources in {} is not measured.": build_files,
            "Both sides got the same generated files, so what {} changes in them is not measured.": {
                path for path in inputs if Path(path).name in rules
            },
            "The build has no command for {}. If it should, configure or record it again.": (
                set() if configures else new - reach.read
            ),
            "Changes inside the submodule {} are not measured.": tree.submodules,
        }
        for doubt, paths in doubts.items():
            if names := sorted(map(tree.relative, paths)):
                self._doubts.append(
                    doubt.format(", ".join(names[:3]) + f" and {len(names) - 3:,} more" * (len(names) > 3))
                )

    def _with_macro_values(self, commands: Commands) -> Commands:
        if not any(HIDDEN in command.text for command in commands.values()):
            return commands
        (copy := self._side("c", is_base=False)).mirror(copies=True, ignored_folders=False)
        commands, unknown = copy.with_macro_values(commands, self._processes)
        if unknown:
            names = ", ".join(sorted(unknown))
            self._notes.append(f"A record holds no macro's value, and `make -n` gave none for {names}, so 1 was used.")
        return commands

    def _measured(self, pairs: list[Pair], *, sample: bool) -> list[Pair]:
        """Those that are really reached."""
        bench, each = Bench(self._processes, self.tree.base), self._processes.each
        changed = self.tree.changed | self.tree.untracked
        unsure = [(old, new) for old, new in pairs if old and new and not self._differ(old, new, changed)]
        each("Reading includes", bench.read_includes, [new for _, new in unsure])
        same = {id(new) for old, new in unsure if not self.tree.deleted and not self._differ(old, new, changed)}
        compiled = pairs = [pair for pair in pairs if id(pair[1]) not in same]
        picked: list[Pair] = []
        if sample and len(pairs) > ALL_UP_TO:
            each("Reading includes", bench.read_includes, [trial for pair in pairs for trial in pair if trial])
            picked, by_lot = self._sample(pairs, changed)
            compiled = picked + by_lot
        each("Compiling", bench.compile, [trial for pair in compiled for trial in pair if trial])
        if compiled is not pairs:
            self._compiled_share = len(compiled) / len(pairs)
            total = sum(map(_change, picked)) + fmean(map(_change, by_lot)) * (len(pairs) - len(picked))
            self._notes.append(
                f"The includes of all were read, and a sample of {len(compiled)} was compiled, so the times are "
                f"of those alone. All would take about {duration(abs(total))} {'more' if total > 0 else 'less'}. "
                "--all compiles them all."
            )
        for trial in filter(None, (old for old, _ in pairs)):
            if strays := changed.intersection(trial.files) - self.tree.untracked:
                raise InputError(f"{min(strays)} is included by its whole path, so its old text cannot be measured")
        return pairs

    def _differ(self, old: Trial, new: Trial, changed: set[str]) -> bool:
        """As far as is known so far."""
        if old.side.real(repr(old.invocation.options)) != new.side.real(repr(new.invocation.options)):
            return True
        files = [*map(new.invocation.path, new.invocation.sources), *new.files]
        own = [new.side.real(file) for file in files if file.startswith((new.side.prefix, self.tree.root))]
        if changed.intersection(own) or changed.intersection(map(os.path.realpath, own)):
            return True
        return any(_text(old.side, file) != _text(new.side, file) for file in own if file not in self.tree.tracked)

    def _sample(self, pairs: list[Pair], changed: set[str]) -> tuple[list[Pair], list[Pair]]:
        """Edited sources and the largest changes in bytes; and others by lot, the same ones in every call."""

        def source(pair: Pair) -> str:
            trial = next(filter(None, pair))
            return trial.side.real(trial.invocation.path(trial.invocation.sources[0]))

        def weight(pair: Pair) -> tuple[bool, int]:
            old, new = (trial.included_bytes if trial else 0 for trial in pair)
            return source(pair) in changed, abs(new - old)

        ranked = sorted(pairs, key=weight, reverse=True)
        count = min(sum(source(pair) in changed for pair in pairs) + 3, HAND_PICKED)
        return ranked[:count], sorted(ranked[count:], key=lambda pair: zlib.crc32(os.fsencode(source(pair))))[:SAMPLE]


def _trial(side: Mirror, commands: Commands, key: str) -> Trial | None:
    """None where the side has no such source."""
    if key not in commands or not Path((command := side.command(commands[key])).source).exists():
        return None
    if not (invocation := command.invocation()) or len(invocation.sources) != 1:
        raise InputError(f"cannot repeat the command for {commands[key].source}: it is not one of GCC, clang or nvcc")
    invocation.compiler = side.real(invocation.compiler)
    return Trial(side, invocation)


def _change(pair: Pair) -> float:
    old, new = ((trial and trial.cpu_seconds) or 0.0 for trial in pair)
    return new - old


def _text(side: Mirror, path: str) -> str | None:
    with suppress(OSError):
        return side.real(os.fsdecode(Path(side.prefix + path).read_bytes()))
    return None


def _rules(build: str) -> str:
    files = (Path(folder, name) for folder, _, names in os.walk(build) for name in names if name in _RULES)
    return "\n".join(file.read_text(errors="replace") for file in files)
