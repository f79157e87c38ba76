"""Advice as changes to a workflow's file. Where the right place is in doubt there is no patch, and lines stand in."""

import re
from collections.abc import Callable
from functools import partial

import yaml

from dashboard.facts.recipes import CARGO, CMAKE, cache_recipe
from dashboard.savings.lines import BY_DURATION, EVERY_CORE, cache_steps, split_flags
from ingest.models import Job
from ingest.workflows.editing import PatchError
from ingest.workflows.files import WorkflowFile, WorkflowJob, WorkflowStep
from ingest.workflows.names import fit, pattern_of
from ingest.workflows.patches import WorkflowPatch

Edit = Callable[[WorkflowPatch, WorkflowJob], None]  # may raise `PatchError`


def _command(pattern: str) -> re.Pattern[str]:
    """A program where a script runs it, and not where it installs it or names it in a comment."""
    start = r"^(?:[^#\n]*?(?:&&|;)|(?<!\\\n))[ \t]*(?:\w+=[^\s;&]* |time |compilewatch-record -- )*"
    return re.compile(rf"(?P<start>{start})(?P<program>{pattern})(?![\w./=-])(?P<rest>(?:\\\n|[^\n;&|#])*)", re.M)


_CONFIGURE = _command(r"cmake(?! -E| --(?:build|install|version))|meson setup")
_BUILD = _command(
    r"cmake --build +[^\s;&|\\]+(?:(?<=--preset) +\S+)?|make|ninja|meson compile|cargo (?:build|test|check)"
)
_CARGO = _command("cargo")
_PYTEST = _command(r"(?:uv run )?(?:python[\d.]* -m )?pytest")
_CTEST = _command("ctest")
_ONE_JOB = re.compile(r"(?<!\S)(-j ?|--parallel |--jobs[= ])1(?!\S)")
_ANY_JOBS = re.compile(r"(?<!\S)(-j|--parallel|--jobs)")
_VOLATILE = re.compile(r"\$\{\{\s*(?:hashFiles|github\.(?:sha|run_))")
_COMPILE_CACHE = re.compile(r"ccache|inductor|triton|jax|rust-cache|\btarget\b", re.I)
_LONGEST_SCRIPT, _MOST_COMMANDS = 10_000, 20  # these bound the time that a stranger's file takes
_ELSEWHERE = re.compile(r"\b(docker|podman|ssh) |<<")  # what such a script names may not run on the runner


def patch_of(workflow: WorkflowFile | None, job_name: str | None, edit: Edit | None) -> str:
    """Empty if there is none. Without a job's name, the edit is of the whole workflow."""
    if not (workflow and edit and (job := workflow.job_named(job_name) if job_name else workflow.jobs[0])):
        return ""
    try:
        edit(patch := WorkflowPatch(workflow), job)
    except PatchError:
        return ""
    return patch.diff()


def working_steps(job: WorkflowJob, *, builds: bool) -> list[WorkflowStep]:
    """Those that build, or else those that test."""
    return [step for command in ([_BUILD] if builds else [_PYTEST, _CTEST]) for step, _ in _running(job, command)]


def adding_cache(latest: Job) -> Edit:
    return partial(_add_cache, latest)


def adding_restore_keys(key: str) -> Edit:
    """`key` is as the log gave it."""
    return partial(_add_restore_keys, key)


def building_on_every_core(patch: WorkflowPatch, job: WorkflowJob) -> None:
    _refuse(_may_run_on(job, "windows"), "the lines are for a POSIX shell")
    uses_ninja = "ninja" in _words(job)

    def widened(program: str, rest: str) -> str:
        if _ONE_JOB.search(rest):
            return program + _ONE_JOB.sub(r"\1" + EVERY_CORE, rest)
        # Other tools use every core unasked, so something else holds them back.
        is_serial = program.startswith(("cmake", "make")) and not _ANY_JOBS.search(rest) and not uses_ninja
        return f"{program} -j {EVERY_CORE}{rest}" if is_serial else program + rest

    for step in dict.fromkeys(working_steps(job, builds=True)):
        _rewrite(patch, step, _BUILD, widened)


def adding_shards(count: int, patch: WorkflowPatch, job: WorkflowJob) -> None:
    step, found = _only(job, _PYTEST)
    _refuse("--splits" in step.run, "it has shards already")
    command, flags = found["program"], split_flags(count, *patch.set_shards(job, count))
    if command.startswith("uv run"):
        command = command.replace("uv run", "uv run --with pytest-split")
    elif "pytest-split" not in _words(job):
        # On the line before, so that it goes into whichever environment the script has entered.
        _refuse(found["start"].strip(), "pytest does not start its line")
        python = command.rpartition(" -m ")[0] or "python"
        command = f"{python} -m pip install pytest-split\n{command}"
    _rewrite(patch, step, _PYTEST, lambda _, rest: f"{command} {flags}{rest}")
    for cache in _compile_caches(job):  # or only the first shard to end would save its own
        for name in filter(cache.input, ("key", "restore-keys")):
            patch.set_input(cache, name, re.sub(r"(?m)^(?=.)", "shard${{ matrix.shard }}-", cache.input(name)))


def splitting_by_duration(patch: WorkflowPatch, job: WorkflowJob) -> None:
    step, found = _only(job, _PYTEST)
    _refuse("--splits" not in found["rest"], "pytest-split does not make its shards")
    if stated := re.search(r"--splitting-algorithm[= ]\w+", found["rest"]):
        _refuse(stated[0].endswith("least_duration"), "it needs only new durations")
        patch.replace_in_run(step, stated[0], BY_DURATION)
    else:
        patch.replace_in_run(step, "--splits", f"{BY_DURATION} --splits")


def repeating_ctest(flags: str, patch: WorkflowPatch, job: WorkflowJob) -> None:
    step, found = _only(job, _CTEST)
    _refuse("--repeat" in found["rest"], "it repeats tests already")
    _rewrite(patch, step, _CTEST, lambda program, rest: f"{program} {flags}{rest}")


def _add_cache(latest: Job, patch: WorkflowPatch, job: WorkflowJob) -> None:
    recipe, words = cache_recipe(latest), _words(job)
    has_own = _compile_caches(job) or re.search(r"sccache|(ccache|inductor_cache|compilation_cache)_dir", words)
    _refuse(has_own or any(step.node["id"].text == "toolchain" for step in job.steps), "it has steps like these")
    _refuse(_may_run_on(job, "windows"), "the lines are for a POSIX shell")
    if recipe is CARGO:
        patch.insert_steps(_first(job, _CARGO), cache_steps(latest))
    elif recipe is CMAKE:
        _refuse(_may_run_on(job, "macos") or "container" in job.node.fields, "the lines need apt-get and sudo")
        before, after = re.split(r"(?m)^# Your steps.*\n", cache_steps(latest))
        patch.insert_steps(configuring := _first(job, _CONFIGURE), before)
        patch.insert_steps([configuring, *working_steps(job, builds=True)][-1], after, after=True)
    else:
        before, _, testing = cache_steps(latest).partition("- name: Test\n")
        patch.insert_steps(_first(job, _PYTEST), before)
        for step, _ in _running(job, _PYTEST):
            for name, value in yaml.safe_load(testing)["env"].items():
                patch.set_env(step, name, value)


def _add_restore_keys(key: str, patch: WorkflowPatch, job: WorkflowJob) -> None:
    restoring = [step for step in job.steps if step.action in ("actions/cache", "actions/cache/restore")]
    steps = [step for step in restoring if fit(pattern_of(step.input("key")), key) >= 0]
    _refuse(len(steps) != 1 or steps[0].input("restore-keys"), "no one step has this key and no restore-keys")
    template = steps[0].input("key")
    prefixes = [template[: part.start()] for part in _VOLATILE.finditer(template) if part.start()][::-1]
    _refuse(not prefixes, "no part of the key stays the same")
    patch.set_input(steps[0], "restore-keys", "\n".join(prefixes) + "\n" * (len(prefixes) > 1))


def _rewrite(
    patch: WorkflowPatch, step: WorkflowStep, command: re.Pattern[str], new: Callable[[str, str], str]
) -> None:
    """`new` is given the program and its arguments."""
    for found in reversed(list(command.finditer(step.run))):
        old = found["program"] + found["rest"]
        if (written := new(found["program"], found["rest"])) != old:
            # The same words may stand earlier in the script, as in `pip install pytest`.
            earlier = "" if step.run.index(old) == found.start("program") else step.run[: found.start("program")]
            patch.replace_in_run(step, earlier + old, earlier + written)


def _running(job: WorkflowJob, command: re.Pattern[str]) -> list[tuple[WorkflowStep, re.Match[str]]]:
    steps = [step for step in job.steps if len(step.run) <= _LONGEST_SCRIPT and not _ELSEWHERE.search(step.run)]
    running = [(step, found) for step in steps for found in command.finditer(step.run)]
    return running if len(running) <= _MOST_COMMANDS else []


def _first(job: WorkflowJob, command: re.Pattern[str]) -> WorkflowStep:
    _refuse(not (found := _running(job, command)), "no step runs the command")
    return found[0][0]


def _only(job: WorkflowJob, command: re.Pattern[str]) -> tuple[WorkflowStep, re.Match[str]]:
    _refuse(len(found := _running(job, command)) != 1, "the command is not run just once")
    return found[0]


def _compile_caches(job: WorkflowJob) -> list[WorkflowStep]:
    caches = [step for step in job.steps if "cache" in step.action.lower()]
    return [
        step for step in caches if _COMPILE_CACHE.search(" ".join([step.action, *map(step.input, ("key", "path"))]))
    ]


def _may_run_on(job: WorkflowJob, system: str) -> bool:
    """A patch changes every job of a matrix."""
    places = job.node["runs-on"], job.node["strategy"]
    return any(system in text.lower() for node in places for _, text in node.scalars())


def _words(job: WorkflowJob) -> str:
    return " ".join(f"{path[-1]} {text}" for path, text in job.node.scalars()).lower()


def _refuse(condition: object, why: str) -> None:
    if condition:
        raise PatchError(why)
