"""A simulated Actions cache, and what actions/cache prints as it restores and saves."""

from compilewatch.demo.jobs import SavedCache, SimulatedJob, header
from compilewatch.demo.project import MAIN

STEP = "Restore the compile cache"
BYTES_A_SECOND = 70 << 20


class SimulatedCache:
    def __init__(self, path: str, size_bytes: int, growth_bytes: int = 0) -> None:
        self._path = path
        self._size_bytes, self._growth_bytes = size_bytes, growth_bytes  # it grows with each entry of main
        self._entries: list[SavedCache] = []

    def restore(self, job: SimulatedJob, key: str, prefix: str) -> str | None:
        """Returns the key that was restored: the newest of main's with that prefix."""
        lines = header("actions/cache@v4", "with", {"path": self._path, "key": key, "restore-keys": prefix})
        fitting = [entry for entry in self._entries if entry.key.startswith(prefix) and entry.ref.endswith(MAIN)]
        if not fitting:
            job.step(STEP, 1, [*lines, f"Cache not found for input keys: {key}, {prefix}"])
            return None
        entry = fitting[-1]
        entry.last_accessed_at = job.now
        lines += [
            f"Cache hit for: {key}" if entry.key == key else f"Cache hit for restore-key: {entry.key}",
            f"Cache Size: ~{entry.size_bytes >> 20} MB ({entry.size_bytes} B)",
            "Cache restored successfully",
            f"Cache restored from key: {entry.key}",
        ]
        job.step(STEP, job.chore(max(5, entry.size_bytes / BYTES_A_SECOND)), lines)
        return entry.key

    def save(self, job: SimulatedJob, key: str, restored: str | None, ref: str) -> None:
        if key == restored:
            lines = [f"Cache hit occurred on the primary key {key}, not saving cache."]
        else:
            size = round(self._size_bytes * job.random.uniform(0.97, 1.05))
            self._size_bytes += self._growth_bytes * ref.endswith(MAIN)
            self._entries.append(SavedCache(key, ref, size, job.now, job.now))
            job.saved_caches.append(self._entries[-1])
            lines = [f"Sent {size} of {size} (100.0%), 61.2 MBs/sec", f"Cache saved with key: {key}"]
        seconds = max(7, self._size_bytes / BYTES_A_SECOND)
        job.step(f"Post {STEP}", 0 if key == restored else job.chore(seconds), ["Post job cleanup.", *lines])
