"""At which run a change began, when noise leaves several that would fit. Rows are runs."""

from dataclasses import replace

import numpy as np

from dashboard.analysis.stats import robust
from dashboard.analysis.stats.change_points import ChangePoints, neighbour_noise
from dashboard.analysis.stats.robust import CLIP_DEVIATIONS, Floats, Mask

JOIN_COST = 14.0  # twice the log likelihood that a change may give up, to share its run with other evidence
MIRROR_SHARES = (0.5, 1.5)  # of a common change: an item that stood still seems to move back by about all of it


def misfit(logs: Floats, change_points: ChangePoints) -> Floats:
    """Runs × changes: how much worse each change would fit its column of `logs` if that run were its first."""

    def loss(level: Floats) -> Floats:
        """Squared deviations out to the usual clip, and then growing so slowly that an outlier has little say."""
        deviations = (logs - level) / change_points.noise
        return CLIP_DEVIATIONS**2 * np.log1p((deviations / CLIP_DEVIATIONS) ** 2)

    rows = np.arange(len(logs))[:, None]
    as_old = np.nan_to_num(loss(change_points.before) - loss(change_points.after))
    cost = np.where(
        (rows > change_points.since) & (rows < change_points.until), np.cumsum(as_old, axis=0) - as_old, np.inf
    )
    extra: Floats = (cost - cost.min(axis=0, initial=np.inf)).astype(np.float32)
    return extra


def place_common_change_points(
    common: Floats, change_points: ChangePoints, hints: Mask, own: Floats, min_runs: int
) -> ChangePoints:
    """Runners blur a change in the common factor over many runs. A changed version says which it was, and so do the
    items that it left alone: in `own`, their times without the common factor, they show its sharp mirror image."""
    change_points = replace(
        change_points,
        since=change_points.since.copy(),
        first=change_points.first.copy(),
        until=change_points.until.copy(),
    )
    rows = np.arange(len(common))
    for index in range(len(change_points)):
        change_point = change_points.take(np.array([index]))
        cost = misfit(common, change_point)[:, 0]
        allowed = (
            (rows >= change_point.since + min_runs) & (rows <= change_point.until - min_runs) & ~np.isnan(common[:, 0])
        )
        evidence = JOIN_COST * hints + _mirror_support(own, change_point)
        merit = np.where(allowed & (evidence > 0) & (cost < 2 * JOIN_COST), evidence - cost, -np.inf)
        if merit.max() > evidence[change_point.first[0]] - cost[change_point.first[0]]:
            change_points.first[index] = change_points.since[index + 1 : index + 2] = change_points.until[:index][
                -1:
            ] = merit.argmax()
    return change_points


def _mirror_support(own: Floats, change_point: ChangePoints) -> Floats:
    [since], [first], [until], [size] = change_point.since, change_point.first, change_point.until, change_point.size
    before, after = robust.median(own[since:first]), robust.median(own[first:until])
    noise, share = neighbour_noise(own[since:until]), (before - after) / size
    clear = np.abs(before - after) > CLIP_DEVIATIONS * noise
    columns = np.flatnonzero(clear & (share > MIRROR_SHARES[0]) & (share < MIRROR_SHARES[1]))
    mirrors = change_point.take(np.zeros_like(columns))
    mirrors.before, mirrors.after, mirrors.noise = before[columns], after[columns], noise[columns]
    support: Floats = np.maximum(JOIN_COST - misfit(own[:, columns], mirrors), 0).sum(axis=1)
    return support
