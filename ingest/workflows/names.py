"""The names that GitHub gives to a workflow's jobs, as its runner's JobNameBuilder and MatrixBuilder make them."""

import math
import re
from itertools import product

from ingest.workflows.document import YamlNode

Cell = dict[str, YamlNode]
Pattern = tuple[str, ...]  # the texts that are known, with anything between each two

MOST_CELLS = 256  # GitHub's own limit
NAME_CHARS, CUT_MARK = 100, "..."
_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}", re.DOTALL)
_MATRIX_VALUE = re.compile(r"\s*matrix\.([\w.-]+)\s*")
_MOST_WORK = 20_000  # cells times values, which bounds the time that a stranger's matrix takes
_TEMPLATE_CHARS = 1_000


def cells_of(matrix: YamlNode) -> list[tuple[Cell, Cell]]:
    """The values that each cell's name shows, and all its values. Empty where they are not known, or too many."""
    axes = {key: node.items for key, node in matrix.fields.items() if key not in ("include", "exclude")}
    count = math.prod(map(len, axes.values()))
    if count > MOST_CELLS or count * sum(1 for _ in matrix.scalars()) > _MOST_WORK:
        return []
    crossed = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())] if axes else []
    kept = [cell for cell in crossed if not any(_agree(cell, row.fields) for row in matrix["exclude"].items)]
    cells, added = [(cell, dict(cell)) for cell in kept], []
    for row in matrix["include"].items:
        extended = [values for shown, values in cells if _agree(shown, row.fields)]
        for values in extended:
            values.update(row.fields)
        added += [] if extended else [(row.fields, row.fields)]
    return cells + added


def _agree(cell: Cell, row: Cell) -> bool:
    return all(cell[key].plain() == row[key].plain() for key in cell.keys() & row.keys())


def job_patterns(job_id: str, job: YamlNode) -> set[Pattern]:
    """Each cell's own name, and a looser pattern for values that only the run knew."""
    name, matrix = job["name"].text or job_id, job["strategy"]["matrix"]
    patterns = {pattern_of(name)}
    if matrix.text or matrix.fields or job["strategy"].text:
        patterns.add(pattern_of(name + " (${{ }})"))
    for shown, values in cells_of(matrix):
        suffix = ", ".join(text for node in shown.values() for _, text in node.scalars())
        patterns.add(pattern_of(name, values) if "${{" in name else pattern_of(f"{name} ({suffix})"))
    return patterns


def pattern_of(template: str, cell: Cell | None = None) -> Pattern:
    def filled(expression: re.Match[str]) -> str:
        node = YamlNode(fields=cell or {})
        if not cell or not (value := _MATRIX_VALUE.fullmatch(expression[1])):
            return expression[0]
        for key in value[1].split("."):
            node = node[key]
        return node.text[:NAME_CHARS] or expression[0]

    return tuple(_EXPRESSION.split(_EXPRESSION.sub(filled, template[:_TEMPLATE_CHARS]).strip())[::2])


def fit(pattern: Pattern, name: str) -> int:
    """How many of the name's characters the pattern accounts for, plus one if it has no gap. -1 for no match."""
    is_cut = len(name) == NAME_CHARS and name.endswith(CUT_MARK)
    name = name.removesuffix(CUT_MARK) if is_cut else name
    first, *later = pattern
    if first == name or (is_cut and first.startswith(name)):
        return len(name) + (not later) if is_cut or not "".join(later).strip() else -1
    if not later or not name.startswith(first):
        return -1
    at = known = len(first)
    for part in later if is_cut else later[:-1]:
        if (found := name.find(part, at)) < 0:
            return known if is_cut else -1
        at, known = found + len(part), known + len(part)
    return known if is_cut else known + len(later[-1]) if name[at:].endswith(later[-1]) else -1
