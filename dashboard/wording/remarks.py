"""Why a verdict is left open and what would settle it, and the notes beside a verdict."""

from collections.abc import Callable

from dashboard.analysis.model.events import Remark
from dashboard.wording.findings import facts_in
from dashboard.wording.inside import inside_the_compile
from dashboard.wording.slowdowns import what_changed
from dashboard.wording.text import say
from ingest.schema.results import Json

_RE_RUN = "A re-run would settle it."
_MEASURE = "Measuring the work would settle it: build with `compilewatch record`, or test with the pytest plugin."
_TIMES = "took {took:time} instead of {usual:time}"
_ENDINGS = {"timed_out": "timed out", "cancelled": "was cancelled", "failure": "failed"}


def _unfinished(facts: Json) -> str:
    ending = _ENDINGS.get(facts["conclusion"], "ended as {conclusion:name}") + " after {took:time}" * bool(
        facts["took"]
    )
    ending += ", where it usually takes {usual:time}" * bool(facts["usual"])
    return f"It {ending}. A run that finishes would settle it."


def _spike(facts: Json) -> str:
    subject = "The step {step:name}" if facts["step"] else "Its shards together" if facts["sharded"] else "It"
    precedent = "It has jumped like that in {as_far} of {runs:n earlier run}, so this may be noise."
    return f"{subject} {_TIMES}. {precedent if facts['as_far'] else 'That may be a slow runner or network.'} {_RE_RUN}"


# By kind: a template, or what gives one. `{change}` tells of the remark's event.
_REMARKS: dict[str, str | Callable[[Json], str]] = {
    "no measurements": "The run has no measurements.",
    "no base": "There is no run to compare with.",
    "nothing comparable": "Nothing in it can be compared with the base.",
    "unfinished": _unfinished,
    "spike": _spike,
    "all over": (
        "Everything took {more:.0%} more time than in the base's{cold} runs ({took:time} instead of {usual:time}"
        " in all). It may be a slow runner, or a change that affects everything. Another{cold} run would settle it."
    ),
    "no cold run": (
        f"{{subject:items}} had less help from the cache, and {_TIMES}. The base has no uncached run to compare with,"
        " so a slower compile would go unnoticed. Running the base again with an empty cache would settle it."
    ),
    "partly cached": (
        f"{{subject:items}} had only part of the cache's help, and {_TIMES}. The base has no such run to compare with,"
        " so a slower compile would go unnoticed. Running this again with an empty cache would settle it."
    ),
    "may be rebuilt": (
        f"{{subject:items}} {_TIMES}. That may be a rebuild, but no counter says that the cache missed. {_MEASURE}"
    ),
    "less cached": (
        "{change}, as the compiler cache's hit rate went from {hit_rate[0]:.0%} to {hit_rate[1]:.0%}."
        f" The cache may explain all of that, or the code may be slower too. {_MEASURE}"
    ),
    "may be noise": f"{{change}}. The base sometimes varies this much, so it may be noise. {_RE_RUN}",
    "in some jobs": (
        f"{{change}}. It jumped in some other jobs too, but not in most. It may be an outage or a wide edit. {_RE_RUN}"
    ),
    "by luck": f"{{change}}. It ran where {{environment:changes}}, which a pull request does not choose. {_RE_RUN}",
    "only documentation": f"{{change}}. Only documentation changed, so it may be the runner or the network. {_RE_RUN}",
    "more CPU time": f"{{change}}, with the same memory. It may be a slower machine. {_RE_RUN}",
    "everyday rise": "It took longer than usual, but no longer than it does every few runs.",
    "everyday wide rise": "A step took longer in several jobs at once, as it does every few runs here.",
    "one sample": "One sample each is weak evidence: only large changes can be told from noise.",
    "little history": "Too little history ({runs:n run}): only large changes can be told from noise.",
    "cold build": lambda facts: (
        "The cost of a cold build " + ("stays at {sides[0]:time}." if facts["same"] else "{sides:moved}.")
    ),
    "offset": (
        "It takes about {usual:time} on every recent pull request and {on_base:time} on the base branch, so it is"
        " compared with those pull requests."
    ),
    "base moved": f"The base's latest run {_TIMES}, so that run is the one to compare with.",
    "shards": "It ran in {after:n shard} in place of {before}. Their times are added up for the verdict.",
    "same work": f"The compiler's work is unchanged in {{subject:count}}, which {_TIMES}.",
    "slight work": "Compile time {sides:moved} in {subject:items}. That is more work, but too little to count.",
    "added": "New: {subject:items}, taking {took:time}.",
    "unusual before": "The run shown as Before was unusual, so the verdict goes by the usual {usual:time}.",
    "stand-in": "It is compared with the job {job}.",
}


def word_remark(remark: Remark) -> str:
    if remark.kind == "inside":
        return inside_the_compile(remark.facts).summary
    facts, template = remark.facts, _REMARKS[remark.kind]
    if remark.event:
        facts = (told := facts_in(remark.event)) | {"change": what_changed(told)}
    return say(template if isinstance(template, str) else template(facts), facts)
