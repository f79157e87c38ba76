"""A saving's figures in words, the same on pages and in the terminal."""

from collections.abc import Callable
from typing import NamedTuple

from dashboard.models import Basis, Saving
from dashboard.savings.listing import Listed
from dashboard.savings.money import Charge
from dashboard.savings.runners import is_rounded
from dashboard.savings.sums import Span, Sum
from dashboard.savings.table import KINDS
from dashboard.units import counted, duration

_HEDGES = {Basis.MEASURED: "Saves", Basis.ESTIMATED: "Saves about", Basis.AT_MOST: "Saves up to"}
_SIGNS = {"≤": "but at most"}


class Phrase(NamedTuple):
    """A figure, with what stands before and after it."""

    before: str
    figure: str
    after: str


def worth(row: Listed) -> str:
    saving, saves = row.saving, _HEDGES[Basis(row.saving.basis)]
    money = f" ({row.money})" if row.money and not row.money.is_free else ""
    runner = f"{weekly(row, 'runner')} of runner time{money}"
    if not row.saves_waiting:
        return f"{saves} {runner} a week, and no waiting for green."
    waiting = f"{saves} {weekly(row, 'waiting')} of waiting a week ({per_commit(row)} a commit)"
    if abs(saving.weekly_runner_seconds) < 1:
        return f"{waiting}."
    return f"{waiting}, and {runner}." if saving.weekly_runner_seconds > 0 else f"{waiting}, for {runner} more."


def weekly(row: Listed, name: str) -> str:
    total = row.sums.get(name)
    return _figure(getattr(row.saving, f"weekly_{name}_seconds"), total.span if total else None)


def per_commit(row: Listed) -> str:
    waiting = row.sums.get("waiting")
    return _figure(row.saving.waiting_seconds, waiting.terms[0].span if waiting else None)


def workings(row: Listed) -> list[tuple[str, list[Phrase]]]:
    """Each of its figures as a sum, by title."""
    titles = {"run": f"Each {row.each}", "waiting": "Waiting", "runner": "Runner time"}
    found = {}
    for name, title in titles.items():
        if (total := row.sums.get(name)) and (name != "waiting" or row.saves_waiting):
            result = ("less" if total.value > 0 else "more") + " a week" * (name != "run")
            if name == "runner" and total.span and row.saving.finding_id:
                result += f" (the finding counts {duration(total.value)})"
            ending = [Phrase("= ", _figure(total.value, total.span), f" {result}")] if total.terms[1:] else []
            found[title] = _phrases(total) + ending
    if (money := row.money) and money.is_free:
        found["Money"] = [Phrase("", "None", f" ({money.charges[0].source})")]
    elif money:
        found["Money"] = [phrase for at, charge in enumerate(money.charges) for phrase in _charged(charge, at)]
        found["Money"].append(Phrase("= ", str(money), f" {'more' if money.amount < 0 else 'less'} a week"))
    return list(found.items())


def written_sums(row: Listed) -> list[str]:
    return [f"{title}: {' '.join(map(''.join, phrases))}" for title, phrases in workings(row)]


def _phrases(total: Sum) -> list[Phrase]:
    """With the brackets that make it read as it is worked out: from left to right."""
    phrases: list[Phrase] = []
    for at, term in enumerate(total.terms):
        if at > 1 and term.sign in "×÷" and total.terms[at - 1].sign in "+−≤":
            phrases[0] = phrases[0]._replace(before="(" + phrases[0].before)
            phrases[-1] = phrases[-1]._replace(after=phrases[-1].after + ")")
        sign = f"{_SIGNS.get(term.sign, term.sign)} " if at else ""
        phrases.append(Phrase(sign, _figure(term.value, term.span, _FORMATS[term.measure]), f" {term.words}"))
    return phrases


def _charged(charge: Charge, at: int) -> list[Phrase]:
    estimate, *ends = charge.minutes
    minutes = _figure(estimate, (ends[0], ends[1]) if ends else None, _count)
    rounding = ", each job rounded up" if is_rounded(charge.runner) else ""
    return [
        Phrase("+ " if at else "", minutes, f" minutes a week on {charge.runner or 'its runner'}{rounding}"),
        Phrase("× ", f"{charge.price:g} {charge.currency}", f" ({charge.source})"),
    ]


def _count(count: float) -> str:
    return f"{count:,.{2 if count < 10 else 1}f}".rstrip("0").rstrip(".")


_FORMATS: dict[str, Callable[[float], str]] = {
    "seconds": duration,
    "count": _count,
    "share": lambda share: f"{share:.1%}".replace(".0%", "%"),
}


def _figure(value: float, span: Span | None, written: Callable[[float], str] = duration) -> str:
    """Without its sign, which the words around it give."""
    ends = sorted(max(end if value >= 0 else -end, 0) for end in span or [value])
    return " to ".join(dict.fromkeys(map(written, ends)))


def outcome(saving: Saving) -> str:
    """What it really saved, beside what was promised."""
    each = KINDS[saving.kind].each
    promised, runs = f"Promised {duration(saving.promised_seconds)} a {each}.", counted(saving.saved_runs, each)
    if saving.saved_seconds is None:
        return f"{promised} Too soon to say what it saved, after {runs}."
    sides = f"{duration(saving.promised_from)} before, and {duration(saving.after_seconds)} in the {runs} since"
    saved = duration(saving.saved_seconds) if saving.saved_seconds > 0 else "nothing"
    return f"{promised} It saved {saved}: {KINDS[saving.kind].lowers} {sides}."
