"""Jobs of the kinds that these pages are about."""

from tests.support.builders import TESTS, job, pull_job, slowed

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
