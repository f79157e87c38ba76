"""Changes of time: what changed, since when, why, what it costs and what to do."""

from dashboard.analysis.finding_types import TIME_CHANGE_TYPES
from dashboard.analysis.model.environment import IMAGE_VERSION, MATRIX_VALUE, SHARD_COUNT
from dashboard.analysis.stats.records import MARGIN
from dashboard.wording.inside import inside_the_compile
from dashboard.wording.outcomes import counts_title
from dashboard.wording.text import Words, say, sentences
from ingest.schema.results import Json

# By what stands in the way of a cause.
_UNKNOWN = {
    "same work": ". The compiler did the same work as before, so it is not the code",
    "only documentation": ". Only documentation changed, and no recorded version, so the cause is unknown",
    "nothing recorded": ". No versions, caches or changed files were recorded, so the cause is unknown",
    None: ". No recorded version, cache or runner changed with it, so the cause is unknown",
}
_WHEN = {"pull": "", "base": " {base}", "pin": " since the pin at {before_sha:.7}, little by little"}
_DRIFT_ADVICE = "Open these items' trends to see where they climb. If the new level is intended, pin a later run."


def time_change(facts: Json) -> Words:
    commits = " with the commit unchanged at {after_sha:.7}" if facts["same_commit"] else None
    when = _WHEN.get(facts["place"], commits or " between {before_sha:.7} and {after_sha:.7}")
    facts = facts | {"them": "them" if len(facts["items"]) > 1 else "it"}
    slower, inside = facts["seconds_lost"] > 0, inside_the_compile(facts)
    cost = (
        f"The change {'costs' if slower else 'saves'} {{lost:time}} {'per uncached' if facts['seldom'] else 'a'} run."
    )
    if facts["place"] == "pull" and MARGIN * facts["lost"] < abs(facts["after"] - facts["before"]):
        cost = f"Some of that runs in parallel, so {cost[0].lower()}{cost[1:]}"
    adjusted = "Times are adjusted to a typical runner." if facts["adjusted"] else ""
    summary = sentences(what_changed(facts) + say(f"{when}{_why(facts)}. {cost}", facts), adjusted, inside.summary)
    if facts["type"] == "drift":
        return Words(summary, _DRIFT_ADVICE)
    return Words(summary, (inside.advice or say(_advice(facts), facts)) if slower and not facts["inherited"] else "")


def what_changed(facts: Json) -> str:
    if not facts["items"]:
        return say(f"{_job_time(facts)} {{sides:moved}}", facts)
    measure = sentences(facts["state"], "compile time" if facts["compiles"] else "time").capitalize()
    return say(f"{measure} {{sides:moved}} in {{subject:items}}", facts)


def _job_time(facts: Json) -> str:
    return "The total time of the shards" if facts["sharded"] else "The job's time"


def _why(facts: Json) -> str:
    if facts.get("files"):
        return ", with a change to {files:names}"
    if facts["cause"] in ("environment", "runner"):
        return ", when {environment:changes}"
    if facts.get("language"):
        return ", as the cache's hit rate for {language:name} went from {hit_rate[0]:.0%} to {hit_rate[1]:.0%}"
    if facts.get("hit_rate"):
        return ", as the compiler cache's hit rate went from {hit_rate[0]:.0%} to {hit_rate[1]:.0%}"
    if facts["cause"] == "cache":
        guess = ". That is as long as a cold compile takes, so the cache may have stopped serving {them}"
        return ", as the cache stopped serving {them}" if facts.get("stopped_hitting") else guess
    if facts["cause"] is None:
        return _UNKNOWN[facts.get("unknown")]
    return ". At the same time {environment:changes}, but the rest of the job did not move" * bool(facts["environment"])


def _advice(facts: Json) -> str:
    cause, unknown = facts["cause"], facts.get("unknown")
    if cause == "cache":
        return "Look for something that differs in every run, such as a path, a date or a flag, in what is compiled."
    if cause == "runner":
        return "Go back to the earlier kind of runner, or accept this as the price of the new one."
    if cause == "environment" and facts.get("files"):
        return "Look at what the change to {files[0]:name} does to the job's tools and dependencies."
    if cause == "environment":
        return _advise_on_environment(facts)
    if cause is None and (facts["same_commit"] or unknown in ("only documentation", "same work")):
        return "The code is the same, so look at the runners, and record the versions of unpinned dependencies."
    if not facts["items"]:
        return (
            "No test, unit or step accounts for it. Look for less parallelism, such as a lost -j, or for new waiting."
        )
    if cause is None and unknown:
        return "Compare the step's log in a run before and a run after: see what it builds, downloads or waits for."
    if cause is None:
        return (
            "Run {before_sha:.7} again. If that is slow now too, look at the runners and at unpinned dependencies."
            " If not, look for a change that touches everything, such as a compiler flag or a fixture."
        )
    if facts["on_pull"]:
        return "Look at what this change does to {them}. If you suspect noise, run the job again."
    return "Look through the commits {before_sha:.7}..{after_sha:.7} for what touches {them}, or accept it as intended."


def _advise_on_environment(facts: Json) -> str:
    key, (old, _) = next(iter(facts["environment"].items()))
    if key == IMAGE_VERSION:
        return "Read the image's release notes for a new compiler or library, and try the earlier one to confirm it."
    if key == SHARD_COUNT:
        return "Each shard pays for its own set-up. Go back to the earlier number, or accept the cost."
    facts["earlier"] = say(
        "{old:name}" if key == MATRIX_VALUE else "{key:name} at {old:name}", {"key": key, "old": old}
    )
    return "Run this commit with {earlier} to confirm it. Then stay there and report it upstream, or accept the cost."


def creep(facts: Json) -> Words:
    when = "between {before_sha:.7} and {after_sha:.7}" if facts["at_once"] else "since {before_sha:.7}"
    summary = sentences(
        f"{_job_time(facts)} {{sides:moved}} {when}.",
        "Other findings leave {lost:time} of that unexplained." * (facts["lost"] < facts["after"] - facts["before"]),
        "What was added takes {added:time} in all." * (facts["added"] >= facts["lost"] / 10),
        "Most of the growth is in {subject:items}." * bool(facts["items"]),
    )
    look = "" if facts["at_once"] else "Open the job's trend to see where it climbs."
    advice = sentences(look, "If the new level is intended, accept this or pin a late run.")
    return Words(say(summary, facts), advice, "More to run" if facts["cause"] == "code" else "")


def since_pin(facts: Json) -> Words:
    """What the base branch has done since the pin, which is no doing of the pull request."""
    others = len(facts["items"]) - 1
    names = say("{items[0].name:name}" + " and {others:n other item}" * bool(others), facts, others=others)
    if facts["type"] in TIME_CHANGE_TYPES:
        return Words(say("On the base branch, time {sides:moved} in {names} since the pin.", facts, names=names))
    title = counts_title(facts)
    return Words(f"The base branch has added {title.lower()} in {names} since the pin.", title=title)
