"""Why graphs that a cache used to take now go past it."""

from collections import defaultdict

import numpy as np

from dashboard.analysis.explain.inside.suspects import Insight, Suspects
from dashboard.analysis.explain.wording import MOST_KEPT, count_items, quote, say_reasons
from dashboard.analysis.stats.robust import Mask
from dashboard.units import counted

# By words of the reason, which is torch's own or the plugin's. The first to match is given.
_ADVICE = {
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


def bypass_more(suspects: Suspects) -> Mask:
    """For each of their columns."""
    counts = suspects.history.number("cache_bypasses")
    more: Mask = counts[suspects.first, suspects.columns] > np.nan_to_num(counts[suspects.previous, suspects.columns])
    return more


def explain_bypasses(suspects: Suspects) -> Insight | None:
    history = suspects.history
    items: dict[str, list[int]] = defaultdict(list)
    for column in suspects.columns[bypass_more(suspects)].tolist():
        was, reasons = (
            history.details.get((point, column), {}).get("bypass_reasons", [])
            for point in (suspects.previous, suspects.first)
        )
        # More graphs past a cache that never took any are only more work.
        for reason in reasons if suspects.by_cache else [reason for reason in reasons if reason not in was]:
            items[quote(reason)].append(column)
    if not items:
        return None
    reasons = sorted(items, key=lambda reason: -len(items[reason]))
    columns = sorted({column for each in items.values() for column in each})
    graphs = counted(int(history.number("cache_bypasses")[suspects.first, columns].sum()), "graph")
    text = f"The cache is bypassed for {graphs} in {count_items(history, columns)}: {say_reasons(reasons)}."
    advice = next(advice for words, advice in _ADVICE.items() if words in reasons[0])
    rows = [{"reason": reason, "count": len(items[reason])} for reason in reasons[:MOST_KEPT]]
    return Insight(text, advice, {"bypasses": rows})
