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
_PARTS = {"sha": "the commit's sha", "run": "the run's id", "hash": "the hash", "": "one part"}

# By the evidence's `reason`.
_REASONS = {
    "restore-failed": Words(
        "The restore failed: {errors:reasons}.",
        "Re-run the job. If it happens again, look at the runner's disk and network.",
    ),
    "key-became-unique": Words("The key never repeats: it now holds {part} ({new}){instead}.", _RESTORE_KEYS),
    "key-never-repeats": Words(
        "The key never repeats: {part} in it ({old}, then {new}) is new in each run{fallback}.", "{bridge}"
    ),
    "path-changed": Words(
        "Its path went from {old} to {new}, and an entry is found only under the path that it was saved with.",
        "Expected once. If the path differs from run to run, make it the same.",
    ),
    "save-failed": Words(
        "The run of {failed_sha:.7} failed to save it{error}.{again}", "Read the cache's post step in that run's log."
    ),
    "save-too-large": Words(
        "The run of {failed_sha:.7} could not save it: at {bytes:size}, it is over the size limit.{again}",
        "Cache fewer folders, or lower the compiler cache's own size limit.",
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
    "gone": Words(
        "The run of {had_sha:.7} {how} {entry}, so the entry may have been evicted or deleted since.",
        f"See whether the repository's caches fill their quota. If so: {_FREE_QUOTA[0].lower()}{_FREE_QUOTA[1:]}",
    ),
    "remote-error": Words(
        "{tool:name}'s remote cache answered with {errors:reasons}.",
        "Check the remote cache's address and credentials, and that this job may read from it and write to it.",
    ),
    "full": Words(
        "{tool:name} is full{fill}{cleaned}, so it may be dropping entries that the next build needs.",
        "Raise its size limit ({setting}) until it holds a whole build, with room to spare.",
    ),
    "crossed": Words(
        "A restore key found an entry saved for {old}, where this run asked for {new}. Its contents may not fit.",
        "Expected once after an upgrade. Put {new} in restore-keys too, so that the old entries are not carried along.",
    ),
    "frozen": Words(
        "Its key matches exactly in each run, so nothing new is saved, and the entry may be out of date.",
        "End the key with the commit's sha, and list what comes before it under restore-keys.",
    ),
    "language": Words(
        "Hits for {language:name} fell from {hit_rate[0]:.0%} to {hit_rate[1]:.0%}, yet {served:.0%} of all calls hit.",
        "Look at the {language:name} compiler's command for a new flag, or a path or date that differs in every run.",
    ),
    "no-layers": Words(
        "Docker reused none of its layers.",
        "Give the build cache-from and cache-to, with mode=max and a scope for each image. If it has them, look for"
        " a base image or build argument that changes, and at whether the cache's quota is full.",
    ),
    "layers": Words(
        "Docker built the layer {layer:name} again, though it only installs dependencies.",
        "A COPY or ARG before it may change with each commit. Copy only the list of dependencies before that layer.",
    ),
    "rebuild": Words("The cache was there, and served {served:.0%} of the calls. {edit}"),
    "never-restored": Words(
        "The log shows no restore of {tool:name}'s cache, so each run may start with an empty one.",
        "Keep its folder between runs with actions/cache, or give it a remote cache.",
    ),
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
        "It is restored, so the job pays for the download, and compiles nearly everything anyway.",
        "Check that the restored folder is the one that the compiler cache uses, and that its size limit holds a whole"
        " build. Then look for a path, date or flag that differs in every run.",
    ),
}
# Where nothing recorded gives a reason, by what is known.
_SYMPTOMS = {
    "missed": Words("Nothing recorded says why.", _READ_THE_LOG),
    "never found": Words("No run found an entry, and nothing recorded says why.", _READ_THE_LOG),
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
_SIZE_SETTINGS = {"ccache": "CCACHE_MAXSIZE, or ccache-action's max-size", "sccache": "SCCACHE_CACHE_SIZE"}
_WHAT = {
    "lost": "The compile cache was lost",
    "uncacheable": "More calls bypass the compiler cache",
    "dependencies": "The dependency cache was lost",
}


def miss(facts: Json) -> Words:
    why, inside = why_missed(facts), inside_the_compile(facts)
    told = why.summary * (bool(facts["reason"]) or not inside.summary)
    if "estimate" in facts:
        return Words(sentences(told, _estimate(facts)), why.advice, "Cache never helps")
    what = _WHAT[facts["cache"]] + " at {sha:.7}" * bool(facts["sha"])
    if facts.get("symptom") == "unproven":
        what = "Nothing came from the compile cache" + " at {sha:.7}" * bool(facts["sha"])
    elif facts["reason"] in ("language", "layers", "full"):
        what = "The compile cache began to serve less at {sha:.7}" if facts["sha"] else "The compile cache served less"
    each = "each time" if "spells" in facts else "a run"
    what += f", which costs {{lost:time}} {each} ({{before:time}} → {{after:time}})" * bool(facts["lost"])
    if facts.get("never_helped"):
        what = "That cost {lost:time} a run, going by the runs since it began to help ({after:time} → {before:time})"
        return Words(sentences(told, say(f"{what}.", facts)), why.advice, "Cache never helped")
    summary = sentences(say(f"{what}.", facts), told, inside.summary)
    return Words(summary, inside.advice or why.advice, "Cache bypassed" if facts["type"] == "regression" else "")


def _estimate(facts: Json) -> str:
    if not facts["lost"]:
        return ""
    subject = "The step {step:name} takes" if facts["estimate"]["step"] else "Work that could be cached takes"
    text = " {compiling:time} a run. Assuming {hit_share:.0%} hits, each of which spares {saves:.0%} of its time, a"
    return say(subject + text + " cache would save about {lost:time}.", facts | facts["estimate"])


def why_missed(facts: Json) -> Words:
    told = [_told(facts), *(_told(facts | other) for other in facts.get("also", ()))]
    extent = "It went without the cache in {runs} of {span} runs." * ("spells" in facts)
    if facts.get("never_helped"):
        extent = "The compile cache did not help in {runs:n run} in a row"
        extent += "." if facts["served"] is None else ": it served {served:.0%} of the calls."
    summary = sentences(say(extent, facts), *(words.summary for words in told))
    # What keeps it cold matters more than what began it.
    return Words(summary, sentences(*dict.fromkeys(words.advice for words in told[::-1][:2])))


def _told(facts: Json) -> Words:
    if facts["reason"] == "key-changed":
        return _key_changed(facts)
    return _reason(facts["reason"], facts) if facts["reason"] else _SYMPTOMS[facts["symptom"]]


def _reason(reason: str, facts: Json) -> Words:
    old, new = (quote(shorten(part)) for part in facts.get("changes", [("", "")])[0])
    refs = facts.get("refs", [""])

    def given(name: str, template: str, otherwise: str = "") -> str:
        return say(template, facts) if facts.get(name) else otherwise

    edit = "This may be a rebuild after a change that most of the build depends on."
    facts = facts | {
        "old": old,
        "new": new,
        "part": _PARTS[facts.get("part", "")],
        "instead": f" where it had {old}" * bool(old),
        "error": given("errors", ": {errors:reasons}"),
        "again": given(
            "again", " So did {again:n later run}." if reason == "save-failed" else " Nor could {again:n later run}."
        ),
        "where": quote(refs[0].removeprefix("refs/heads/")) + f" and {len(refs) - 1} more" * (len(refs) > 1),
        "mostly": given("why", " (mostly: {why:name})"),
        "fallback": ", and the step has no restore-keys" * (facts.get("restore_keys") == []),
        "bridge": given("stem", "List {stem:name} under restore-keys, to start from the last entry.", _RESTORE_KEYS),
        "entry": "this very key" if facts.get("same_key") else "an entry that its restore keys match",
        "fill": given("limit_bytes", " ({used_bytes:size} of its {limit_bytes:size} size limit)"),
        "cleaned": given("cleanups", " after {cleanups:n cleanup}"),
        "setting": _SIZE_SETTINGS.get(facts.get("tool", ""), "in its settings"),
        "edit": given("files", "The commit changed {files:names}, which most of the build may depend on.", edit),
    }
    return Words(*(say(text, facts) for text in _REASONS[reason]))


def _key_changed(facts: Json) -> Words:
    text = f"The key changed: {', '.join(_key_change(*change) for change in facts['changes'][:3])}."
    if facts.get("refs"):
        elsewhere = _reason("other-branch", facts)
        return Words(f"{text} {elsewhere.summary}", elsewhere.advice)
    if all(is_digest(new) for _, new in facts["changes"]):
        text += " The step has no restore-keys." * (facts.get("restore_keys") == [])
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
