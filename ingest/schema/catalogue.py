"""A repository's names, numbered so that a job stores small integers in place of text."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice, pairwise, takewhile

import numpy as np
import numpy.typing as npt

from ingest.schema.kinds import KINDS
from ingest.schema.names import normalise
from ingest.schema.results import Measurement

Ids = npt.NDArray[np.int64]
Params = tuple[tuple[str, str], ...]
_Scope = tuple[int, Params]

_KIND_CODES = {kind: code for code, kind in enumerate(KINDS)}


class Catalogue:
    """An append-only list of labels. A label is a kind, a name exactly as a tool wrote it, and params.

    Labels that normalise alike are one item, whose id is that of its first label.
    """

    def __init__(self) -> None:
        self.kinds = bytearray()  # positions in KINDS
        self.names: list[str] = []
        self.params: dict[int, Params] = {}
        self.aliases: dict[int, int] = {}  # label → item, where the two differ
        self._labels: dict[_Scope, dict[str, int]] = {}
        self._indexed = 0

    def __len__(self) -> int:
        return len(self.names)

    def kind(self, label: int) -> str:
        return KINDS[self.kinds[label]]

    def params_of(self, label: int) -> dict[str, str] | None:
        return dict(self.params[label]) if label in self.params else None

    def kinds_of(self, labels: Ids) -> npt.NDArray[np.uint8]:
        return np.frombuffer(bytes(self.kinds), np.uint8)[labels]

    def items_of(self, labels: Ids) -> Ids:
        if not self.aliases:
            return labels
        items = np.arange(len(self))
        items[list(self.aliases)] = list(self.aliases.values())
        return items[labels]

    def labels_of(self, items: Iterable[int]) -> Ids:
        wanted = set(items)
        return np.array(sorted(wanted | {label for label, item in self.aliases.items() if item in wanted}), np.int64)

    def find(self, measurements: Sequence[Measurement]) -> Ids:
        """Each measurement's label, or -1 where it has none yet."""
        self._index()
        plain = {kind: self._labels.get((code, ()), {}) for kind, code in _KIND_CODES.items()}
        return np.array(
            [(self._labels.get(_scope(m), {}) if m.params else plain[m.kind]).get(m.name, -1) for m in measurements],
            np.int64,
        )

    def add(self, measurements: Sequence[Measurement]) -> Ids:
        """Each measurement's label, appending the ones that are new."""
        self._index()
        labels, known = self.find(measurements), len(self)
        missing = np.flatnonzero(labels < 0)
        plain = {kind: self._labels.setdefault((code, ()), {}) for kind, code in _KIND_CODES.items()}
        found, names = [], self.names
        for position in missing.tolist():
            measurement, fresh = measurements[position], len(names)
            index = self._labels.setdefault(_scope(measurement), {}) if measurement.params else plain[measurement.kind]
            found.append(index.setdefault(measurement.name, fresh))
            if found[-1] == fresh:
                self.kinds.append(_KIND_CODES[measurement.kind])
                names.append(measurement.name)
                if measurement.params:
                    self.params[fresh] = _scope(measurement)[1]
        labels[missing] = found
        self._indexed = len(self)
        if len(self) > known:
            self._link_aliases(known)
        return labels

    def _index(self) -> None:
        """A stretch of one scope at a time, since a suite's labels are neighbours."""
        first, end = self._indexed, len(self)
        if first == end:
            return
        edges = set((first + 1 + np.flatnonzero(np.diff(self.kinds_of(np.arange(first, end))))).tolist())
        edges.update(edge for label in self.params if first <= label < end for edge in (label, label + 1))
        for start, stop in pairwise(sorted({first, *edges, end})):
            index = self._labels.setdefault((self.kinds[start], self.params.get(start, ())), {})
            index.update(zip(self.names[start:stop], range(start, stop), strict=True))
        self._indexed = end

    def _link_aliases(self, first_new: int) -> None:
        for (code, _), index in self._labels.items():
            new = list(takewhile(lambda label: label >= first_new, reversed(index.values())))[::-1]
            if not new:
                continue
            key_of = partial(normalise, KINDS[code])
            keys = [key_of(self.names[label]) for label in new]
            first_with_key = dict(zip(reversed(keys), reversed(new), strict=True))
            for name, label in islice(index.items(), len(index) - len(new)):
                if (key := key_of(name)) in first_with_key:
                    first_with_key[key] = self.aliases.get(label, label)
            items = map(first_with_key.__getitem__, keys)
            self.aliases |= {label: item for label, item in zip(new, items, strict=True) if item != label}


def _scope(measurement: Measurement) -> _Scope:
    return _KIND_CODES[measurement.kind], tuple(sorted((measurement.params or {}).items()))
