"""A saving's figures in words, the same on pages and in the terminal."""

from dashboard.models import Basis, Saving
from dashboard.savings.listing import Listed
from dashboard.savings.table import KINDS
from dashboard.units import counted, duration

_HEDGES = {Basis.MEASURED: "Saves", Basis.ESTIMATED: "Saves about", Basis.AT_MOST: "Saves up to"}


def worth(row: Listed) -> str:
    saving, saves = row.saving, _HEDGES[Basis(row.saving.basis)]
    runner = duration(abs(saving.weekly_runner_seconds)) + " of runner time" + (f" ({row.money})" if row.money else "")
    if not row.saves_waiting:
        return f"{saves} {runner} a week, and no waiting: green does not wait for it."
    waiting = f"{saves} {duration(saving.weekly_waiting_seconds)} of waiting a week"
    waiting += f" ({duration(saving.waiting_seconds)} a commit)"
    if abs(saving.weekly_runner_seconds) < 1:
        return f"{waiting}."
    return f"{waiting}, and {runner}." if saving.weekly_runner_seconds > 0 else f"{waiting}, for {runner} more."


def outcome(saving: Saving) -> str:
    """What it really saved, beside what was promised."""
    each = KINDS[saving.kind].each
    promised, runs = f"Promised {duration(saving.promised_seconds)} a {each}.", counted(saving.saved_runs, each)
    if saving.saved_seconds is None:
        return f"{promised} Too soon to say what it saved, after {runs}."
    if saving.saved_seconds <= 0:
        return f"{promised} It saved nothing: the {runs} since took {duration(-saving.saved_seconds)} longer each."
    return f"{promised} It saved {duration(saving.saved_seconds)}, over {runs}."
