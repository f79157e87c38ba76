"""Jobs with a known waste."""

from datetime import timedelta

from tests.support.builders import REPO, START, job, sha

HOURS_APART = 6
SUITE = {f"tests/test_app.py::test_{index:02}": 25.0 for index in range(32)}
FILES = [f"CMakeFiles/app.dir/src/file_{index}.cpp.o" for index in range(24)]


def at(index, seconds=0):
    return (START + timedelta(hours=HOURS_APART * index, seconds=seconds)).isoformat()


def plain(index, name, seconds, after=0, **more):
    """A job of which only the wall time is known. It starts `after` seconds into its run."""
    return job(index, {}, name) | {"started": at(index, after), "seconds": seconds} | more


def suite(index, tests=SUITE, name="test", outside=40, **more):
    record = job(index, tests, name, noise=0) | {"started": at(index)}
    return record | {"seconds": sum(tests.values()) + outside} | more


def compiling(index, seconds=200.0, *, warm=False, name="test", **more):
    """Ten torch.compile tests, which spend `seconds` compiling when cold."""
    each = seconds / 10 * (0.2 if warm else 1)
    record = suite(index, {f"tests/test_{name}.py::test_{at}": each + 1 for at in range(10)}, name, **more)
    for row in record["measurements"]:
        row |= {"compile_seconds": each, "cache_hits": int(warm), "cache_misses": int(not warm)}
    return record


def build(index, cores=4, seconds=None, **more):
    """Files of 20 s unless `seconds` says otherwise, and then a link of 10 s. The job takes 30 s more."""
    free, rows = [0.0] * cores, []
    for name, length in (dict.fromkeys(FILES, 20.0) | (seconds or {})).items():
        rows.append({"kind": "unit", "name": name, "seconds": length, "start": min(free)})
        free[free.index(min(free))] += length
    rows.append({"kind": "unit", "name": "libapp.so", "seconds": 10, "start": max(free)})
    return plain(index, "build", max(free) + 40, measurements=rows) | more


def pushed(pull, push, after, seconds=600, **more):
    """A job of a pull request's `push`th commit."""
    where = {"pull": pull, "branch": f"topic-{pull}", "run": 1000 * pull + push, "sha": sha((pull, push))}
    return plain(pull, "test", seconds, after, event="pull_request", **where | more)


def listed(command, kind=None, *flags):
    return [row for row in command("savings", REPO, "--json", *flags) if kind in (None, row["kind"])]
