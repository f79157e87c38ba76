"""A simulated build's timeline, and what ninja and ccache print of it."""

import heapq
from datetime import datetime

from compilewatch.demo.project import digest


def schedule(units: dict[str, float], cores: int) -> list[tuple[float, float, str]]:
    """Start, end and name, in the order of ending, as ninja logs them. Long units start first."""
    free_at = [0.0] * cores
    edges = []
    for name, seconds in sorted(units.items(), key=lambda unit: -unit[1]):
        start = heapq.heapreplace(free_at, free_at[0] + seconds)
        edges.append((start, start + seconds, name))
    return sorted(edges, key=lambda edge: edge[1])


def ninja_log(edges: list[tuple[float, float, str]], began: datetime) -> str:
    rows = [
        f"{start * 1e3:.0f}\t{end * 1e3:.0f}\t{(began.timestamp() + end) * 1e9:.0f}\t{name}\t{digest(name)[:16]}\n"
        for start, end, name in edges
    ]
    return "# ninja log v5\n" + "".join(rows)


def ccache_statistics(hits: int, calls: int) -> list[str]:
    return [
        f"Cacheable calls:   {calls} / {calls} (100.0%)",
        f"  Hits:            {hits} / {calls} ({hits / calls:.2%})",
        f"    Direct:        {hits} / {hits}",
        f"    Preprocessed:   0 / {hits}",
        f"  Misses:          {calls - hits} / {calls} ({1 - hits / calls:.2%})",
    ]
