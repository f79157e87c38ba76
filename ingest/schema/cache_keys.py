"""The hashes of a compile's cache key, as two details of a measurement. Each maps a part's name to a hash.

A key has hundreds of settings that most items share, so one item of the job carries them, as a table. An item's key
has its own parts, the name of its table, and any settings in which it differs from that; no hash means "not set".
"""

from collections.abc import Iterable

from ingest.schema.results import Json

KEY = "cache_key"
TABLE = "cache_key_settings"
SETTINGS = "settings"  # in both: the table's name
GRAPH, INPUTS, ARGUMENTS = OWN_PARTS = ("gm", "example_inputs", "fx_kwargs")
TORCH, MACHINE, THREADS = "torch_version", "system_info[hash]", "cpp_runtime_thread_count"
PART_TITLES = {
    GRAPH: "the graph",
    INPUTS: "the input shapes or types",
    ARGUMENTS: "the way the graph is called",
    TORCH: "the torch version",
    SETTINGS: "a setting",
    MACHINE: "the GPU, CUDA or Triton",
    THREADS: "the number of CPU threads",
}

Parts = dict[str, str]


def from_words(text: str) -> Parts:
    """The plugin's form: `gm:xecw6k example_inputs:fc9905`."""
    return {part: value for part, _, value in (word.rpartition(":") for word in text.split()) if part}


def tables_in(details: Iterable[Json]) -> dict[str, Parts]:
    return {each[TABLE].get(SETTINGS, ""): each[TABLE] for each in details if TABLE in each}
