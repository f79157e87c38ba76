"""Where one job's build spent its time: by folder, unit and header, and its costliest headers and templates."""

from dataclasses import dataclass, field

import numpy as np

from ingest.schema.catalogue import Catalogue
from ingest.schema.columns import Columns
from ingest.schema.kinds import KINDS
from ingest.schema.names import source_of
from ingest.schema.outlines import CHAIN, INCLUDES, Entry, read_outline
from ingest.schema.results import Measurement

MAPPED_UNITS = 300
MOST_FOLDERS = 12  # within one another
LISTED_COSTS = 12
LEAST_MAPPED_SHARE = 0.0005  # of the build: anything smaller within a unit would be a speck


@dataclass
class Box:
    kind: str  # folder, unit, header, template or backend
    name: str
    seconds: float
    children: list["Box"] = field(default_factory=list)


@dataclass(frozen=True)
class CostRow:
    item: int
    name: str
    seconds: float | None
    units: float | None
    chain: list[str]


@dataclass(frozen=True)
class BuildCosts:
    tree: Box  # folders, their units, and the parts of those that were traced
    headers: list[CostRow]
    templates: list[CostRow]


def build_costs(columns: Columns, catalogue: Catalogue) -> BuildCosts | None:
    """None unless it timed several units, or traced one."""
    units, headers, templates = (_costliest(columns, catalogue, kind) for kind in ("unit", "header", "template"))
    if len(units) < 2 and not (len(units) and len(headers)):
        return None
    return BuildCosts(_tree(units, catalogue), _rows(headers, catalogue), _rows(templates, catalogue))


def _costliest(columns: Columns, catalogue: Catalogue, kind: str) -> Columns:
    seconds = columns.number("seconds")
    rows = np.flatnonzero((catalogue.kinds_of(columns.labels) == KINDS.index(kind)) & (seconds > 0))
    return columns.take(rows[np.argsort(-seconds[rows], kind="stable")])


def _first(columns: Columns, count: int) -> Columns:
    return columns.take(np.arange(min(count, len(columns))))


def _rows(columns: Columns, catalogue: Catalogue) -> list[CostRow]:
    listed = _first(columns, LISTED_COSTS)
    return [
        CostRow(item, each.name, each.seconds, each.figure("units"), (each.details or {}).get(CHAIN, []))
        for item, each in zip(
            catalogue.items_of(listed.labels).tolist(), listed.to_measurements(catalogue), strict=True
        )
    ]


def _tree(units: Columns, catalogue: Catalogue) -> Box:
    """The quicker units of a large build count only toward their folders."""
    seconds = units.number("seconds").tolist()
    mapped, root = _first(units, MAPPED_UNITS).to_measurements(catalogue), Box("folder", "Build", sum(seconds))
    folders: dict[tuple[str, ...], Box] = {(): root}
    for at, (label, spent) in enumerate(zip(units.labels.tolist(), seconds, strict=True)):
        *path, name = _path_of(catalogue.names[label])
        parent = root
        for depth, folder in enumerate(path, 1):
            if (key := tuple(path[:depth])) not in folders:
                if at >= MAPPED_UNITS:
                    break
                parent.children.append(folders.setdefault(key, Box("folder", f"{folder}/", 0)))
            parent = folders[key]
            parent.seconds += spent
        if at < MAPPED_UNITS:
            parent.children.append(Box("unit", name, spent, _parts(mapped[at], LEAST_MAPPED_SHARE * root.seconds)))
    return root


def _path_of(unit: str) -> list[str]:
    """A name with a space, such as a docker instruction, is no path."""
    if (source := source_of(unit)) == unit and " " in unit:
        return [unit]
    return source.replace("\\", "/").strip("/").split("/", MOST_FOLDERS)


def _parts(unit: Measurement, least_seconds: float) -> list[Box]:
    def headers(parent: Entry) -> list[Box]:
        return [Box("header", e.name, e.seconds, headers(e)) for e in parent.children if e.seconds >= least_seconds]

    others = [
        Box("template", "Templates", unit.figure("template_seconds") or 0),
        Box("backend", "Backend", unit.figure("backend_seconds") or 0),
    ]
    included = read_outline((unit.details or {}).get(INCLUDES, "")).root
    return headers(included) + [box for box in others if box.seconds >= least_seconds]
