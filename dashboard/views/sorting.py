"""The headings of a table that can be sorted."""

from collections.abc import Mapping

from ingest.schema.results import Json


def headings(labels: Mapping[str, str], sort: str) -> list[Json]:
    """For each column, the order that it is in and the one that a click gives."""
    first_click = {name: name if name == "name" else f"-{name}" for name in labels}
    flipped = sort.removeprefix("-") if sort.startswith("-") else f"-{sort}"
    return [
        {
            "name": name,
            "label": label,
            "order": {name: "ascending", f"-{name}": "descending"}.get(sort),
            "sort": flipped if name == sort.removeprefix("-") else first_click[name],
        }
        for name, label in labels.items()
    ]
