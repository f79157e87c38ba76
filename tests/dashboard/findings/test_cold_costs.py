import numpy as np

from dashboard.models.cold_costs import COST, KEPT_COSTS, ColdCosts


def costs_of(*batches):
    costs = ColdCosts()
    for rows in batches:
        costs.replace_from(np.array(rows, COST))
    return costs


def test_an_item_has_the_cost_of_that_time_or_its_first():
    costs = costs_of([(7, 20, 2.0), (3, 30, 9.0), (7, 10, 1.0)])
    items = np.array([7, 5, 3, 8])
    np.testing.assert_equal(costs.of(items), [2, np.nan, 9, np.nan])
    np.testing.assert_equal(costs.of(items, 15), [1, np.nan, 9, np.nan])
    np.testing.assert_equal(costs.of(items, 5), [1, np.nan, 9, np.nan])
    np.testing.assert_equal(ColdCosts().of(items), [np.nan] * 4)


def test_judging_a_stretch_again_replaces_only_its_items_from_then_on():
    costs = costs_of([(1, 10, 1.0), (1, 20, 2.0), (1, 30, 3.0), (2, 30, 5.0)], [(1, 20, 2.5), (0, 5, 4.0)])
    assert costs.latest() == {0: 4, 1: 2.5, 2: 5}
    assert costs.of(np.array([1]), 15) == 1


def test_only_the_last_few_costs_of_an_item_are_kept():
    costs = costs_of([(2, 0, 7.0)], *([(1, since, float(since))] for since in range(20)))
    assert costs.of(np.array([1, 2]), 0).tolist() == [20 - KEPT_COSTS, 7]
