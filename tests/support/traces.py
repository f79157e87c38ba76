"""Small time traces, written as clang writes them. Times are in seconds."""

import json

SYSTEM = "/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12"


def span(name, detail, own_seconds, *within):
    return name, detail, own_seconds + sum(inner[2] for inner in within), within


def header(name, own_seconds, *within):
    """A name in angle brackets is the system's."""
    return span("Source", f"{SYSTEM}/{name[1:-1]}" if name.startswith("<") else name, own_seconds, *within)


def template(name, own_seconds, *within):
    return span("InstantiateFunction", name, own_seconds, *within)


def trace(source, *frontend, backend=1.0, slowness=1.0, paired=False):
    """`paired` gives each header a beginning and an end, as clang 19 does."""

    def events(this, start):
        name, detail, seconds, within = this
        now, length = start, round(seconds * slowness * 1e6)
        for inner in within:
            yield from events(inner, now)
            now += round(inner[2] * slowness * 1e6)
        if paired and name == "Source":
            yield {"ts": start, "cat": name, "ph": "b", "id": 0, "name": name, "args": {"detail": detail}}
            yield {"ts": start + length, "cat": name, "ph": "e", "id": 0, "name": name}
        else:
            yield {"ph": "X", "ts": start, "dur": length, "name": name, "args": {"detail": detail}}

    phases = span("Frontend", "", 0.5, *frontend), span("Backend", "", 0, span("OptModule", source, backend))
    summary = {"ph": "X", "ts": 0, "dur": 10**9, "name": "Total Source", "args": {"count": 1}}
    return json.dumps({"traceEvents": [*events(span("ExecuteCompiler", "", 0, *phases), 0), summary]})
