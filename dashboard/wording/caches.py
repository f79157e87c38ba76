"""Why a cache did not help. A finding, a comment and the Caches page give the same reason."""

from dashboard.analysis.model.cache_keys import is_digest, shorten
from dashboard.units import percent_change
from dashboard.wording.inside import inside_the_compile
from dashboard.wording.text import Words, quote, say, sentences
from ingest.schema.results import Json

_RESTORE_KEYS = "Move that part to the end of the key, and list what comes before it under restore-keys."
_READ_THE_LOG = "Read the cache's restore step in this run's log, and its save step in the run before."
_CHECK_STORAGE = "Check its storage's credentials, write access and rate limit. SCCACHE_ERROR_LOG shows why."
_FREE_QUOTA = "Save caches from the default branch only, delete closed pull requests' entries, or raise the limit."
_QUOTA = ": the repository's caches fill {used_bytes:size} of its {limit_bytes:size} quota."
_PARTS = {"sha": "the commit's sha", "run": "the run's id", "": "one part"}

# By the evidence's `reason`.
_REASONS = {
    "restore-failed": Words(
        "The restore failed: {errors:reasons}.",
        "Re-run the job. If it happens again, look at the runner's disk and network.",
    ),
    "key-became-unique": Words("The key never repeats: it now holds {part} ({new}){instead}.", _RESTORE_KEYS),
    "key-never-repeats": Words(
        "The key never repeats: {part} in it ({old}, then {new}) is new in each run.", _RESTORE_KEYS
    ),
    "save-failed": Words(
        "The run of {failed_sha:.7} failed to save it{error}.", "Read the cache's post step in that run's log."
    ),
    "other-branch": Words(
        "It was saved only on {where}, which this run cannot read.",
        "Save the cache in a run on {default_branch}: every branch can restore from there.",
    ),
    "expired": Words(
        "It was evicted: nothing had used it for {idle_days} days, and GitHub keeps it for {kept_days}.",
        "Restore it in a scheduled run at least weekly.",
    ),
    "quota": Words("Its entry was evicted" + _QUOTA, _FREE_QUOTA),
    "quota-no-entry": Words("No entry is left, as after an eviction" + _QUOTA, _FREE_QUOTA),
    "evicted": Words("Its entry was evicted or deleted.", _READ_THE_LOG),
    "read-errors": Words("{tool:name} failed to read {count:,} entries.", _CHECK_STORAGE),
    "earlier-write-errors": Words("{tool:name} failed to write {count:,} entries in the run before.", _CHECK_STORAGE),
    "write-errors": Words("{tool:name} failed to write {count:,} entries, so they will miss again.", _CHECK_STORAGE),
    "uncacheable": Words(
        "{tool:name} could not cache {count:,} calls, up from {usual:,}{mostly}.",
        "Look for a new compiler flag or precompiled header that {tool:name} does not support.",
    ),
    "not-restored": Words(
        "The job no longer restores it.", "See whether the cache step was removed from the workflow, or is now skipped."
    ),
    "stale": Words("Its entries stopped matching when {environment:changes}.", "Expected once after an upgrade."),
    "stale-exact-hit": Words(
        "Its entries stopped matching when {environment:changes}.",
        "Put that version in the key: after an exact hit nothing is saved, so the old entry will stay.",
    ),
    "never-hits": Words(
        "The compile cache was restored in each of {runs:n run}, yet serves {hit_rate[0]:.0%} of the compiler's calls."
        " The job pays for the download, and compiles nearly everything anyway.",
        "Check that the restored folder is the one that the compiler cache uses, and that its size limit holds a whole"
        " build. Then look for a path, date or flag that differs in every run.",
    ),
}
# Where nothing recorded gives a reason, by what is known.
_SYMPTOMS = {
    "missed": Words("Nothing recorded says why.", _READ_THE_LOG),
    "first fill": Words("No earlier run had the cache, so this may be its first fill."),
    "unproven": Words(
        "Nothing recorded says whether the cache was empty, or the change reaches everything that is compiled.",
        "After an edit to a shared header or a flag, this is expected once. If it happens again, look at the cache.",
    ),
    "bypassed": Words(
        "They compile without asking it, so no later run can be served either.",
        "Look for a flag, option or custom pass that the cache does not support, or for a setting that turns it off.",
    ),
    "of no use": Words(
        "It was restored, but held next to nothing that this run could use.",
        "Look for a new compiler, flag or path. After an exact hit nothing is saved, so change the key to refill it.",
    ),
}
_WHAT = {
    "lost": "The compile cache was lost",
    "uncacheable": "More calls bypass the compiler cache",
    "dependencies": "The dependency cache was lost",
}


def miss(facts: Json) -> Words:
    why, inside = why_missed(facts), inside_the_compile(facts)
    if facts["reason"] == "never-hits":
        return why
    what = "Nothing came from the compile cache" if facts.get("symptom") == "unproven" else _WHAT[facts["cache"]]
    what += " at {sha:.7}" * bool(
        facts["sha"]
    ) + ", which costs {lost:time} a run ({before:time} → {after:time})" * bool(facts["lost"])
    summary = sentences(
        say(f"{what}.", facts), why.summary * (bool(facts["reason"]) or not inside.summary), inside.summary
    )
    return Words(summary, inside.advice or why.advice, "Cache bypassed" if facts["type"] == "regression" else "")


def why_missed(facts: Json) -> Words:
    if facts["reason"] == "key-changed":
        return _key_changed(facts)
    return _reason(facts["reason"], facts) if facts["reason"] else _SYMPTOMS[facts["symptom"]]


def _reason(reason: str, facts: Json) -> Words:
    old, new = (quote(shorten(part)) for part in facts.get("changes", [("", "")])[0])
    refs = facts.get("refs", [""])
    facts = facts | {
        "old": old,
        "new": new,
        "part": _PARTS[facts.get("part", "")],
        "instead": f" where it had {old}" * bool(old),
        "error": say(": {errors:reasons}", facts) if facts.get("errors") else "",
        "where": quote(refs[0].removeprefix("refs/heads/")) + f" and {len(refs) - 1} more" * (len(refs) > 1),
        "mostly": say(" (mostly: {why:name})", facts) if facts.get("why") else "",
    }
    return Words(*(say(text, facts) for text in _REASONS[reason]))


def _key_changed(facts: Json) -> Words:
    text = f"The key changed: {', '.join(_key_change(*change) for change in facts['changes'][:3])}."
    if facts.get("refs"):
        elsewhere = _reason("other-branch", facts)
        return Words(f"{text} {elsewhere.summary}", elsewhere.advice)
    if all(is_digest(new) for _, new in facts["changes"]):
        advice = "List the part before the hash under restore-keys, so that a change starts from the last entry."
    elif facts["on_pull"]:
        advice = "Expected if {this} changes that part. If it varies by runner, each value needs an entry."
    else:
        advice = (
            "Expected once after an upgrade. If that part does not affect what is compiled, take it out of the key."
        )
    return Words(text, say(advice, facts))


def _key_change(old: str, new: str) -> str:
    old, new = quote(shorten(old)), quote(shorten(new))
    return f"{old} became {new}" if old and new else f"{new} was added" if new else f"{old} was removed"


def first_help(facts: Json) -> Words:
    summary = "The cache began to help" + " at {sha:.7}" * bool(facts["sha"])
    summary += ": it saves {lost:time} a run ({before:time} → {after:time}, {change})."
    return Words(say(summary, facts, change=percent_change(*facts["sides"])))
