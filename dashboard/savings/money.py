"""A saving's runner time in money. It is worked out as it is read, so that no stored text holds a price."""

from dataclasses import dataclass
from typing import NamedTuple

from dashboard.models import RunnerPrice, Saving
from dashboard.savings.runners import PRICES_DATE, github_price

ANY_RUNNER = "*"


class Charge(NamedTuple):
    """For one runner, a week."""

    runner: str
    minutes: list[float]  # the estimate; then, if something is assumed, the least and the most
    price: float
    currency: str
    source: str


@dataclass(frozen=True)
class Money:
    charges: list[Charge]

    @property
    def currency(self) -> str:
        return self.charges[0].currency

    @property
    def amounts(self) -> list[float]:
        by_runner = ([minutes * charge.price for minutes in charge.minutes] for charge in self.charges)
        return [sum(case) for case in zip(*by_runner, strict=True)]

    @property
    def amount(self) -> float:
        return self.amounts[0]

    @property
    def is_free(self) -> bool:
        return not any(charge.price for charge in self.charges)

    def __str__(self) -> str:
        ends = dict.fromkeys(f"{amount:,.2f}" for amount in sorted(map(abs, self.amounts[1:] or self.amounts)))
        return f"{' to '.join(ends)} {self.currency}"


def money_of(saving: Saving, prices: list[RunnerPrice], *, public: bool) -> Money | None:
    """None unless every runner concerned has a price, in one currency: a part of the sum would mislead."""
    charges = []
    for runner, minutes in saving.weekly.get("minutes", {}).items():
        if own := _admins_price(runner, prices):
            charges.append(Charge(runner, minutes, float(own.price), own.currency, "set in the admin"))
        elif (price := github_price(runner, public=public)) is not None:
            source = (
                f"GitHub's price in {PRICES_DATE}" if price else "standard runners are free for a public repository"
            )
            charges.append(Charge(runner, minutes, price, "USD", source))
        else:
            return None
    return Money(charges) if len({charge.currency for charge in charges}) == 1 else None


def _admins_price(runner: str, prices: list[RunnerPrice]) -> RunnerPrice | None:
    """Of those whose labels the runner has, the one with the most."""
    fitting = [price for price in prices if _labels(price.label) <= _labels(runner)]
    return max(fitting, key=lambda price: (len(_labels(price.label)), price.price), default=None)


def _labels(text: str) -> set[str]:
    return {label.strip().lower() for label in text.split(",")} - {"", ANY_RUNNER}
