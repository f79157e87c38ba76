"""Failures, graph breaks and recompiles."""

from dashboard.units import counted
from dashboard.wording.text import Words, say
from ingest.schema.results import Json

_NOUNS = {"graph_breaks": "graph break", "recompiles": "recompile"}
_COUNT_ADVICE = {
    "graph_breaks": "Run it with TORCH_LOGS=graph_breaks to see each break; fullgraph=True keeps new ones out.",
    "recompiles": "Run it with TORCH_LOGS=recompiles to see which guard fails; mark a size that varies as dynamic.",
}
_FAILURE_ADVICE = {
    "code": "Fix or revert the change; the job's log has the whole error.",
    "environment": "Pin the earlier version to confirm it, then report it upstream or adapt to it.",
    "runner": "Run the job on its earlier runner to confirm it.",
    None: "Re-run the job: if it fails again, look for something outside the repository that changed.",
}
# A failure's message may hold a secret, so it stays with its item and out of the summary.
_FAILURES = {
    "inherited": Words(
        "{subject:items} failed, as {base}.", "Nothing to do here. Rebase once the base branch is fixed."
    ),
    "flaky": Words(
        "{subject:items} failed, but can pass or fail with no change.", "Re-run the job if it is still red."
    ),
    "added": Words("{subject:items} failed, and did not run {base}.", _FAILURE_ADVICE["code"]),
    "no baseline": Words("{subject:items} failed, and there is no baseline to say whether that is new."),
    "flaky on branch": Words(
        "{subject:items} {verb} flaky, failing in {failed_runs} of {runs:n run} and passing again with no fix.",
        "Fix or quarantine what is flaky: each such failure costs a re-run.",
    ),
}


def failure(facts: Json) -> Words:
    count = len(facts["items"])
    if words := _FAILURES.get(facts["sort"]):
        return Words(say(words.summary, facts, verb="is" if count == 1 else "are"), words.advice)
    verb = "time out" if facts["timeouts"] == count else "fail or time out" if facts["timeouts"] else "fail"
    return Words(say(f"{{subject:items}} started to {verb} {{facts:when}}.", facts), _FAILURE_ADVICE[facts["cause"]])


def graph_breaks(facts: Json) -> Words:
    gained = " and ".join(counted(count, _NOUNS[field]) for field, count in facts["gained"].items())
    summary = f"{{subject:items}} gained {gained} {{facts:when}}"
    summary += ", at a cost of {lost:time} a run" * bool(facts["lost"]) + ": {reasons:reasons}" * bool(facts["reasons"])
    return Words(
        say(f"{summary}.", facts), " ".join(map(_COUNT_ADVICE.__getitem__, facts["gained"])), counts_title(facts)
    )


def counts_title(facts: Json) -> str:
    return " and ".join(f"{noun}s" for field, noun in _NOUNS.items() if field in facts["gained"]).capitalize()
