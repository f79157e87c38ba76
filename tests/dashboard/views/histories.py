"""Jobs of the kinds that these pages are about."""

from datetime import timedelta

from tests.support.builders import START, TESTS, job, pull_job, slowed

HOSTILE = "=1+1</script><img src=x onerror=alert(1)><b>"
UNITS = {f"src/small_{index}.cpp.o": 10.0 for index in range(30)}
MODELS = {"bert": 40.0, "gpt2": 60.0, "t5": 100.0}


def cached(index, *, cold=False, key="inductor-py3.11-linux", **more):
    """Four times as long when cold."""
    cache = {"tool": "actions/cache", "state": "miss" if cold else "hit", "key": key}
    record = job(index, slowed(4 if cold else 1), **{"noise": 0, "caches": [cache]} | more)
    for row in record["measurements"]:
        row |= {"compile_seconds": row["seconds"], "cache_hits": 2 * (not cold), "cache_misses": 2 * cold}
    return record


def build(index, long_unit="src/registry.cpp.o", long_seconds=300.0, **more):
    """Thirty small units on three cores, beside one long unit on a fourth."""
    rows = [{"name": name, "seconds": 10.0, "start": 10.0 * (at // 3)} for at, name in enumerate(UNITS)]
    rows.append({"name": long_unit, "seconds": long_seconds, "start": 0.0})
    return job(index, name="build", measurements=[row | {"kind": "unit"} for row in rows], seconds={}) | {
        "seconds": 330,
        **more,
    }


def shards(index, tests=TESTS, first=3, title="test", **more):
    """Two shards, of which the first has only a few tests."""
    parts = list(tests.items())[:first], list(tests.items())[first:]
    return [job(index, dict(part), f"{title} {at}/2", 0, **more) for at, part in enumerate(parts, 1)]


def night(index, factor=1.0, triton="3.6", times_out=None, models=MODELS, suite="hf", name="bench", **more):
    rows = [
        {"kind": "model", "name": model, "params": {"suite": suite, "dtype": dtype, "mode": "training"}}
        | ({"outcome": "timeout"} if (model, dtype) == times_out else {"compile_seconds": seconds * factor})
        for model, seconds in models.items()
        for dtype in ("float32", "bfloat16")
    ]
    facts = {"workflow": "Nightly", "event": "schedule", "environment": {"triton": triton, "gcc": "13"}}
    return job(index, name=name, measurements=rows, **facts | more)


def at(**offset):
    """For a job's `started`: this long after a midnight."""
    return (START.replace(hour=0, minute=0, second=0) + timedelta(**offset)).isoformat()


def cancelled_of_late():
    """Three of the last five runs were cancelled at 25 s, within their first test."""
    for index in range(12):
        record = cached(index)
        record["measurements"].append({"kind": "step", "name": "Test", "seconds": 380})
        cut = [record["measurements"][0] | {"seconds": 5, "compile_seconds": 5, "outcome": "error"}]
        cut.append({"kind": "step", "name": "Test", "seconds": 20})
        yield record | ({"conclusion": "cancelled", "seconds": 25, "measurements": cut} if index in (8, 10, 11) else {})


def uncacheable_of_late():
    """A new flag keeps the last four builds from ccache."""
    for index in range(10):
        counts = {"hits": 31, "uncacheable": 0} if index < 6 else {"hits": 0, "misses": 0, "uncacheable": 31}
        yield build(index, caches=[{"tool": "ccache"} | counts], seconds=60 if index < 6 else 330)


def split_file():
    """The cache helps little with a build that one file holds up. Then that file is split."""
    for index in range(16):
        counts = {"hits": 20, "misses": 11} if index else {"hits": 0, "misses": 31}
        long = 300.0 if index < 8 else 50.0
        yield build(
            index, long_seconds=long, caches=[{"tool": "ccache"} | counts], seconds=long + 60 + 10 * (not index)
        )


def stepped_job(name, steps, index=0, **more):
    """A job with its steps alone."""
    rows = [{"kind": "step", "name": step, "outcome": "passed", "seconds": seconds} for step, seconds in steps.items()]
    return job(index, name=name, measurements=rows, **more) | {"seconds": sum(steps.values())}


def across_midnight():
    """One commit's quick workflow passes before midnight, and its other fails after."""
    yield job(0, started=at(minutes=-2)) | {"seconds": 60}
    yield job(0, name="docs", workflow="Docs", run=900, started=at(minutes=3), conclusion="failure")


def killed_night():
    """On the last night one job is killed at its limit, and in the other a model stops reporting."""
    for index in range(4):
        yield night(index, models=MODELS if index < 3 else {"bert": 40.0, "gpt2": 60.0})
        killed = {"measurements": [], "conclusion": "timed_out", "seconds": 21_000} if index == 3 else {}
        yield night(index, models={"vit": 50.0}, suite="timm", name="vision") | killed


def many_upgrades():
    """Ninety nights, with one time-out. Of thirteen packages that are upgraded, the first slows everything."""
    for index in range(90):
        versions = {f"torch-{n}": str(int(index > 40 + 3 * n)) for n in range(12)} | {"zlib": str(1 + (index >= 22))}
        record = night(index, 1.4 if index >= 22 else 1, times_out=("t5", "float32") if index == 13 else None)
        yield record | {"environment": versions, "started": at(days=index - 90)}


def six_jobs_nearly_double():
    """In the last commit. Three of them time their tests, and three have their wall time alone."""
    for index in range(12):
        for number in range(6):
            tests = slowed((1 + number) * (1.85 if index == 11 else 1))
            yield job(index, tests, f"job {'abcdef'[number]}") | ({"measurements": []} if number % 2 else {})


def based_before_a_slowdown():
    """main doubles at its tenth commit. A pull request that changes nothing was built on the eighth."""
    return [*(job(index, slowed(2 if index >= 10 else 1)) for index in range(18)), pull_job(1, 8)]


def rebalanced(**more):
    """Uneven for long enough to be a finding, then even in the latest run."""
    return [record for index in range(7) for record in shards(index, first=3 if index < 6 else 7, **more)]


def everything(commits, word="x"):
    """Every kind of job, with `word` in each name that a user can choose."""
    tests = {f"{word} {name}": seconds for name, seconds in TESTS.items()}
    models = {f"{word} {name}": seconds for name, seconds in MODELS.items()}
    for index in commits:
        facts = {"workflow": word, "environment": {word: f"{word}{index}"}, "runner": word, "warnings": [word]}
        yield build(index, f"{word.replace('/', '')}.o", job=f"{word} build", conclusion="success", **facts)
        yield cached(index, cold=index % 3 == 2, key=f"{word}-inductor-{index}", name=word, **facts)
        yield from shards(index, tests, title=f"{word} part", **facts)
        yield night(index, models=models, suite=word, name=f"{word} bench", event="push", **facts)
        yield pull_job(index + 1, index, tests, word, branch=word, **facts)
