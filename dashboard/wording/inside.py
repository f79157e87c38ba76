"""What changed inside the compile: a bypassed cache, a part of its key, a phase, a header or a template."""

from collections.abc import Callable

from dashboard.analysis.model.compiles.pairs import CPU, MEMORY
from dashboard.analysis.stats.records import MARGIN
from dashboard.wording.text import MOST_NAMED, Words, quote, say, sentences
from ingest.schema.cache_keys import GRAPH, INPUTS, MACHINE, PART_TITLES, THREADS, TORCH
from ingest.schema.metrics import METRICS
from ingest.schema.results import Json

# By words of the reason, which is torch's own or the plugin's. The first to match is given.
_BYPASS_ADVICE = {
    "custom pass": (
        "Make the pass a torch._inductor.custom_graph_pass.CustomGraphPass, whose uuid() tells the cache when it"
        " has changed."
    ),
    "FX graph cache is switched off": (
        "Look for force_disable_caches or fx_graph_cache in Inductor's options, or in their TORCHINDUCTOR_ variables."
    ),
    "pickle": (
        "Something in the graph or in Inductor's options cannot be pickled, such as a lambda. Torch's warning in"
        " the log names it."
    ),
    "has no folder": "Set JAX_COMPILATION_CACHE_DIR, and keep that folder between runs.",
    "persistent cache is switched off": "Look for jax_enable_compilation_cache, or JAX_ENABLE_COMPILATION_CACHE.",
    "minimum time": (
        "Set JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0, and take debug prints and other callbacks out of jitted"
        " code."
    ),
    "": (
        "Remove what the reason names, or move it out of the compiled code. Until then, every run pays for these"
        " compiles."
    ),
}
_ONCE = "misses only until a run on the default branch has saved the cache again"
_KEY_ADVICE = {
    GRAPH: f"A changed graph {_ONCE}. If it misses every time, look for a constant that differs from run to run.",
    INPUTS: f"A new shape {_ONCE}. If shapes differ from run to run, fix them or mark them as dynamic.",
    TORCH: "Put torch's version in the key of the Actions cache, so that a new version saves a new entry.",
    MACHINE: "Keep a cache for each kind of machine, by putting the GPU and Triton's version in its key.",
    THREADS: "Set OMP_NUM_THREADS, so that runners with other numbers of cores share their entries.",
}
_SETTING_ADVICE = f"A new value {_ONCE}. If it differs from run to run, as a path or a date does, fix it."
_PHASE_ADVICE = {
    "dynamo_seconds": (
        "Dynamo has more Python to trace. Look for a longer loop, more layers or more guards; compiling a repeated"
        " block on its own traces it once."
    ),
    "aot_autograd_seconds": (
        "Look for more operations, new mutations or views of inputs, tensor subclasses or sizes that became dynamic."
    ),
    "inductor_seconds": (
        "Look for a larger graph, a new pass or a changed fusion option; TORCH_LOGS=post_grad_graphs shows what"
        " Inductor is given."
    ),
    "codegen_seconds": (
        "Look for more or larger kernels, or more autotuning; TORCH_LOGS=output_code shows what is generated."
    ),
    "backward_seconds": (
        "Look for inputs that now need a gradient, or for more recomputation; TORCH_LOGS=aot_graphs shows the"
        " backward graph."
    ),
    "tracing_seconds": (
        "Look for a Python loop that is unrolled, which lax.scan avoids, or for a function that is jitted anew at"
        " each call."
    ),
    "lowering_seconds": (
        "Look for a longer jaxpr, or for large arrays that are captured as constants instead of passed in."
    ),
    "xla_seconds": (
        "Look for a larger program, or for more shapes to compile it for; JAX_LOG_COMPILES=1 lists each compile."
    ),
}


_WORK = {
    MEMORY: "The compiler's peak memory {way} from {before:size} to {after:size}.",
    "included_bytes": "The included code {way} from {before:size} to {after:size}.",
    "graph_nodes": "The graph {way} from {before:,.0f} to {after:,.0f} nodes.",
    "kernels": "The generated code {way} from {before:,.0f} to {after:,.0f} kernels.",
}


def inside_the_compile(facts: Json) -> Words:
    """All that was found, with the first advice. An upgrade or a runner has its own advice, and gets none here."""
    inside = facts.get("inside", {})
    by_code = facts.get("cause") in ("code", None) and not facts.get("same_commit")
    found = [tell(inside | {"by_code": by_code}) for key, tell in _TELLERS.items() if key in inside]
    return Words(sentences(*(words.summary for words in found)), next((w.advice for w in found if w.advice), ""))


def _bypasses(facts: Json) -> Words:
    reasons = [row["reason"] for row in facts["bypasses"]]
    text = "The cache is bypassed for {bypassed_graphs:n graph} in {bypassing:count}: {reasons:reasons}."
    advice = next(advice for words, advice in _BYPASS_ADVICE.items() if words in reasons[0])
    return Words(say(text, facts, reasons=reasons), advice)


def _same_key(facts: Json) -> Words:
    return Words(
        say("Inductor's key did not change in {same_key:count}, so the entries themselves were missing.", facts)
    )


def _key_parts(facts: Json) -> Words:
    parts = [row["part"] for row in facts["key_parts"]]
    named = [PART_TITLES.get(part) or quote(part) for part in parts[:MOST_NAMED]]
    named += [f"{len(parts) - MOST_NAMED:,} more parts"] if len(parts) > MOST_NAMED else []
    listed = " and ".join(filter(None, [", ".join(named[:-1]), named[-1]]))
    text = say("In Inductor's key, {listed} changed for {new_key:count}.", facts, listed=listed)
    return Words(text, _KEY_ADVICE.get(parts[0], _SETTING_ADVICE) if facts["key_is_why"] else "")


def _flags(facts: Json) -> Words:
    flags = facts["flags"]
    change = (
        "{gone:names} → {come:names}"
        if flags["gone"] and flags["come"]
        else "{come:names} added"
        if flags["come"]
        else "{gone:names} removed"
    )
    advice = "If only some files need the new flags, set them for those alone. If they are intended, accept the cost."
    return Words(say(f"The flags changed in {{units:n unit}}: {change}.", flags), advice * facts["by_code"])


def _work(facts: Json) -> Words:
    """An include or a flag says it better, where one is known."""
    rows = {row["metric"]: row for row in facts["work"]}
    moved = [
        row | {"way": "grew" if row["after"] > row["before"] else "shrank"} for row in rows.values() if row["moved"]
    ]
    if "flags" in facts or any(row["main"] for row in facts.get("headers", ())):
        return Words("")
    if moved:
        advice = "Look for a template that is instantiated more often, or for a new include." * (MEMORY in rows)
        return Words(sentences(*(say(_WORK[row["metric"]], row) for row in moved)), advice * facts["by_code"])
    if CPU not in rows or MEMORY not in rows or rows[CPU]["after"] < MARGIN * rows[CPU]["before"]:
        return Words("")
    advice = "Look for a longer loop or deeper recursion in a `constexpr`, or for a function that is hard to optimise."
    return Words("The compiler used more CPU time, with the same memory and includes.", advice * facts["by_code"])


def _phases(facts: Json) -> Words:
    rows, named = {row["phase"]: row for row in facts["phases"]}, facts["main_phases"]
    text = "{title} takes {size:time} {way} ({before:time} → {after:time})."
    told = (
        say(
            text,
            row,
            title=METRICS[row["phase"]].title,
            size=abs(row["change"]),
            way="more" if row["change"] > 0 else "less",
        )
        for row in map(rows.__getitem__, named)
    )
    grew = any(row["moved"] for row in facts.get("work", ()))  # that says more, and in the finding's own figures
    return Words("" if grew else sentences(*told), _PHASE_ADVICE.get(named[0], "") if facts["by_code"] else "")


def _headers(facts: Json) -> Words:
    named, templates = [row for row in facts["headers"] if row["main"]], facts.get("templates", [])
    parts = {row["part"]: row["seconds"] for row in facts.get("unit_parts", []) if row["main"]}
    most = " ({templates[0][seconds]:delta} in {templates[0][name]:name})" * bool(templates)
    besides = [
        say(text, facts, seconds=parts[part])
        for part, text in (
            ("template_seconds", "{seconds:delta} of template instantiation" + most),
            ("backend_seconds", "{seconds:delta} in the backend"),
        )
        if part in parts
    ]
    rest = f"The compiler's traces {'also ' * bool(named)}show {' and '.join(besides)}." * bool(besides)
    return Words(sentences(*map(_header, named), rest), _header_advice(named, templates, parts) * facts["by_code"])


def _header(row: Json) -> str:
    text = "{name:name}" if row["name"] else "Each of {units:,} sources"
    if row["chain"]:
        text += f" {'now' if row['added'] else 'no longer'} includes {{path}}"
        text += {0: "", 1: " and {also[0]:name}"}.get(len(row["also"]), " and {others} more headers")
    else:
        text += f" itself takes {'longer' if row['seconds'] > 0 else 'less time'} to parse"
    text += (
        (": {seconds:delta}" if row["seconds"] else ": {bytes:size}") + " in {units:n unit}" * row["in_header"] + "."
    )
    return say(text, row, path=" → ".join(map(quote, row["chain"])), others=len(row["also"]))


def _header_advice(named: list[Json], templates: list[Json], parts: dict[str, float]) -> str:
    if named and not named[0]["chain"]:
        return say("Move the new definitions in {name:name} to a source file, or to a header that fewer use.", named[0])
    if named and named[0]["in_header"]:
        advice = "Include {chain[0]:name} only in the sources that need it, not in {name:name}, or precompile it."
        return say(advice, named[0])
    if named:
        return say("Do without {chain[0]:name} there, or keep its use to one source that seldom changes.", named[0])
    if templates and abs(parts.get("template_seconds", 0)) >= abs(parts.get("backend_seconds", 0)):
        return say("Instantiate {name:name} with fewer types, or once, with `extern template`.", templates[0])
    return "The optimiser has more to do. Look for a changed flag, or for large inlined or generated functions."


# By the key of the evidence that each needs. They speak in this order.
_TELLERS: dict[str, Callable[[Json], Words]] = {
    "bypasses": _bypasses,
    "same_key": _same_key,
    "key_parts": _key_parts,
    "flags": _flags,
    "phases": _phases,
    "headers": _headers,
    "work": _work,
}
