"""An estimate as a short sum. A figure is worked out from the terms that are shown, so no factor can hide."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from dashboard.models import Finding
from ingest.schema.results import Json

Measure = Literal["seconds", "share", "count"]
Span = tuple[float, float]

_OPERATIONS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "−": operator.sub,
    "×": operator.mul,
    "÷": operator.truediv,
    "≤": min,
}


class Term(NamedTuple):
    sign: str
    value: float
    measure: Measure
    words: str  # they follow the value: "5m 35s" "of compiling in a run"
    span: Span | None = None  # from the least to the most that it may be, where the value is assumed


@dataclass(frozen=True)
class Sum:
    """Seconds, worked out from the first term to the last, as on a till roll."""

    terms: tuple[Term, ...]

    @classmethod
    def of(cls, seconds: float, words: str, span: Span | None = None) -> Sum:
        return cls(())._then("+", seconds, "seconds", words, span)

    @classmethod
    def cost_of(cls, finding: Finding, words: str) -> Sum:
        """A run's runner time, as the finding's own card counts it."""
        return cls.of(finding.seconds_lost or 0, words).share(finding.paid_share, "of it is paid in an average run")

    @classmethod
    def stored(cls, terms: list[Json]) -> Sum:
        return cls(tuple(Term(**term) for term in terms))

    def plus(self, seconds: float, words: str, span: Span | None = None) -> Sum:
        return self._then("+", seconds, "seconds", words, span)

    def minus(self, seconds: float, words: str, span: Span | None = None) -> Sum:
        return self._then("−", seconds, "seconds", words, span)

    def share(self, share: float, words: str, span: Span | None = None) -> Sum:
        return self if share == 1 and not span else self._then("×", share, "share", words, span)

    def times(self, count: float, words: str) -> Sum:
        return self._then("×", count, "count", words)

    def at_most(self, seconds: float, words: str) -> Sum:
        return self._then("≤", seconds, "seconds", words) if max(self.span or [self.value]) > seconds else self

    def restated(self, words: str) -> Sum:
        """Its result, as the first term of another."""
        return Sum.of(self.value, words, self.span)

    def over(self, count: float, words: str) -> Sum:
        return self if count == 1 else self._then("÷", count, "count", words)

    @property
    def value(self) -> float:
        total = 0.0
        for term in self.terms:
            total = _OPERATIONS[term.sign](total, term.value)
        return total

    @property
    def span(self) -> Span | None:
        """None unless something is assumed."""
        ends = [0.0]
        for term in self.terms:
            ends = [_OPERATIONS[term.sign](end, value) for end in ends for value in term.span or [term.value]]
        return (min(ends), max(ends)) if min(ends) < max(ends) else None

    def to_json(self) -> list[Json]:
        return [term._asdict() | {"span": term.span and list(term.span)} for term in self.terms]

    def _then(self, sign: str, value: float, measure: Measure, words: str, span: Span | None = None) -> Sum:
        return Sum((*self.terms, Term(sign, float(value), measure, words, span)))
