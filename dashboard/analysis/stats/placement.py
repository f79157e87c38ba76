"""At which run a step began, when noise leaves several that would fit. Rows are runs."""

from dataclasses import replace

import numpy as np

from dashboard.analysis.model.history import Mask
from dashboard.analysis.stats import robust
from dashboard.analysis.stats.change_points import Steps, neighbour_noise
from dashboard.analysis.stats.robust import Floats

JOIN_COST = 14.0  # twice the log likelihood that a step may give up, to share its run with other evidence
TAIL_DEGREES = 4  # timing noise has tails about as heavy as Student's t with these degrees of freedom
MIRROR_SHARES = (0.5, 1.5)  # of a common step: an item that stood still seems to move back by about all of it
MIRROR_DEVIATIONS = 2.5


def misfit(logs: Floats, steps: Steps) -> Floats:
    """Runs × steps: how much worse each step would fit its column of `logs` if that run were its first."""

    def loss(level: Floats) -> Floats:
        return (TAIL_DEGREES + 1) * np.log1p(((logs - level) / steps.noise) ** 2 / TAIL_DEGREES)

    rows = np.arange(len(logs))[:, None]
    as_old = np.nan_to_num(loss(steps.before) - loss(steps.after))
    cost = np.where((rows > steps.since) & (rows < steps.until), np.cumsum(as_old, axis=0) - as_old, np.inf)
    extra: Floats = (cost - cost.min(axis=0, initial=np.inf)).astype(np.float32)
    return extra


def place_common_steps(common: Floats, steps: Steps, hints: Mask, own: Floats, min_runs: int) -> Steps:
    """Runners blur a step in the common factor over many runs. A changed version says which it was, and so do the
    items that it left alone: in `own`, their times without the common factor, they show its sharp mirror image."""
    steps = replace(steps, since=steps.since.copy(), first=steps.first.copy(), until=steps.until.copy())
    rows = np.arange(len(common))
    for index in range(len(steps)):
        step = steps.take(np.array([index]))
        cost = misfit(common, step)[:, 0]
        allowed = (rows >= step.since + min_runs) & (rows <= step.until - min_runs) & ~np.isnan(common[:, 0])
        evidence = JOIN_COST * hints + _mirror_support(own, step)
        merit = np.where(allowed & (evidence > 0) & (cost < 2 * JOIN_COST), evidence - cost, -np.inf)
        if merit.max() > evidence[step.first[0]] - cost[step.first[0]]:
            steps.first[index] = steps.since[index + 1 : index + 2] = steps.until[:index][-1:] = merit.argmax()
    return steps


def _mirror_support(own: Floats, step: Steps) -> Floats:
    [since], [first], [until], [size] = step.since, step.first, step.until, step.size
    before, after = robust.median(own[since:first]), robust.median(own[first:until])
    noise, share = neighbour_noise(own[since:until]), (before - after) / size
    clear = np.abs(before - after) > MIRROR_DEVIATIONS * noise
    columns = np.flatnonzero(clear & (share > MIRROR_SHARES[0]) & (share < MIRROR_SHARES[1]))
    mirrors = step.take(np.zeros_like(columns))
    mirrors.before, mirrors.after, mirrors.noise = before[columns], after[columns], noise[columns]
    support: Floats = np.maximum(JOIN_COST - misfit(own[:, columns], mirrors), 0).sum(axis=1)
    return support
