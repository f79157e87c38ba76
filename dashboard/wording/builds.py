"""What holds up a build or a sharded job, files that were split, and the compiler's memory."""

from dashboard.wording.inside import inside_the_compile
from dashboard.wording.text import Words, say, sentences
from ingest.schema.results import Json

_SLOW_SHARDS = {
    "untimed": Words("", "Spread its work over the other shards. Upload JUnit reports to get a balanced plan."),
    "outside tests": Words(
        "Most of the difference is outside its tests.",
        "Compare its steps with the other shards': moving tests helps little while it has that extra work.",
    ),
    "hung": Words(
        "The tests that it finished do not explain its time.",
        "Look at the end of its log for a test that hangs. pytest-timeout would name it.",
    ),
    "one test": Words(
        "{items[0].name:name} alone takes {items[0].after:time}, more than an even share.",
        "Split or shorten that test, then rebalance with the plan on the Shards page.",
    ),
    "uneven": Words(
        "It runs {test_share:.0%} of the test time.",
        "Rebalance by duration: the Shards page has a plan, and a .test_durations file for pytest-split.",
    ),
}


def bottleneck(facts: Json) -> Words:
    items = facts["items"]
    files = " and ".join(say("{name:file} ({after:time})", vars(item)) for item in items)
    verb, them = ("holds", "it") if len(items) == 1 else ("hold", "each")
    summary = (
        "{files} {verb} up a {after:time} build that runs {cores} units at once. "
        "Splitting {them} into {parts} parts would save about {lost:time} a build."
    )
    advice = "Split {them} into {parts} parts of about {part:time}, so that idle cores share the work."
    if facts["start"] > facts["lost"] / 2:
        advice += " It starts {start:time} into the build: if nothing makes it wait, starting it first helps too."
    facts = facts | {"files": files, "verb": verb, "them": them, "part": items[0].after / facts["parts"]}
    return Words(say(summary, facts), say(advice, facts))


def split(facts: Json) -> Words:
    facts, faster = facts | facts["split"], facts["seconds_lost"] < 0
    summary = sentences(
        "Splitting {longest:file}",
        "and {others} more" * bool(facts["others"]),
        "({summed_before:time}) into {parts} parts ({summed_after:time} in all)",
        f"{'cut' if faster else 'raised'} the build from {{before:time}} to {{after:time}}.",
    )
    advice = "" if faster else "Each part compiles the same headers again, with no core idle: use fewer parts."
    return Words(say(summary, facts), advice)


def memory(facts: Json) -> Words:
    summary = (
        f"The compiler's peak memory rose by {'up to ' * (len(facts['items']) > 1)}"
        "{rise:size} ({before:size} → {after:size}) in {subject:items} {facts:when}."
    )
    advice = "Look for a new include or template, and check that the build's parallel jobs still fit."
    return Words(say(summary, facts, rise=facts["after"] - facts["before"]), inside_the_compile(facts).advice or advice)


def slow_shard(facts: Json) -> Words:
    why = _SLOW_SHARDS[facts["why"]]
    summary = sentences(
        "{job:name} takes {after:time}, {ratio:.1f} times the mean of the {count} shards ({before:time}), which holds"
        " each run up by {lost:time}.",
        "It was stopped before its end, so it needs longer still." * facts["stopped"],
        why.summary,
    )
    mended = "The latest run is balanced. This closes once {closes_after} in a row have been."
    advice = say(mended, facts) if "closes_after" in facts else why.advice
    return Words(say(summary, facts, ratio=facts["after"] / facts["before"], count=len(facts["shards"])), advice)
