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

Parts = dict[str, str]


def from_words(text: str) -> Parts:
    """The plugin's form: `gm:xecw6k example_inputs:fc9905`."""
    return {part: value for part, _, value in (word.rpartition(":") for word in text.split()) if part}


def tables_in(details: Iterable[Json]) -> dict[str, Parts]:
    return {each[TABLE].get(SETTINGS, ""): each[TABLE] for each in details if TABLE in each}
