"""The share that one category flips is counted, whatever the budget."""

import numpy as np
import pandas as pd
import pytest

from dfest_cli import explain
from dfest_cli.stages.swap import MOST_VALUES

rng = np.random.default_rng(0)
N = 1500
TABLE = pd.DataFrame(rng.normal(size=(N, 8)).round(3)).add_prefix("x")
TABLE = TABLE.assign(
    town=rng.choice([f"town {n}" for n in range(150)], N),
    owner=rng.random(N) < 0.5,
    degree=rng.choice(["school", "college", "doctorate"], N),
    sex=rng.choice([1, 2], N),
)
CATEGORIES = ["town", "owner", "degree", "sex"]


def decide(rows):
    bonus = 2.5 * (rows.town == "town 99") + 1.5 * rows.owner + 2 * (rows.degree == "doctorate")
    return rows.filter(like="x").sum(axis=1) + bonus + rows.sex > 3


def flips_on(rows, name, allowed=lambda changed: True):
    changes = (rows.assign(**{name: value}) for value in TABLE[name].unique())
    return np.any([(decide(each) != decide(rows)) & allowed(each) for each in changes], axis=0)


@pytest.mark.parametrize("budget", [100, 600])
def test_each_share_equals_trying_every_value(budget):
    rows, order = TABLE[:16], {"degree": {"order": ["school", "college", "doctorate"]}}
    results = explain(decide, rows, data=TABLE, max_queries=budget, constraints=order)
    truth = {name: flips_on(rows, name) for name in CATEGORIES}
    assert all(0 < each.mean() < 1 for each in truth.values())

    shares = results.categories().set_index("feature").one_category_share
    assert shares.to_dict() == {name: each.mean() for name, each in truth.items()}
    on_any = np.any(list(truth.values()), axis=0)
    assert results.segments().one_category_share[0] == on_any.mean()
    # Such a flip is among the row's own, too.
    assert {len(results[row].simplest[0].changes) for row in np.flatnonzero(on_any)} == {1}
    most_swaps = 149 + 1 + 2 + 1
    assert max(result.queries for result in results) <= budget + most_swaps


def test_swaps_keep_the_constraints_and_what_is_not_tried_stays_empty():
    rows, rule = TABLE[:40], "not owner or x0 > 0"
    results = explain(decide, rows, data=TABLE, max_queries=100, require=rule, fixed=["sex"])
    lines = results.categories().set_index("feature")
    allowed = flips_on(rows, "owner", lambda each: ~each.owner | (each.x0 > 0))
    assert lines.flipped["owner"] == allowed.sum() < flips_on(rows, "owner").sum()
    assert lines.values_tried["sex"] == "held fixed"
    assert np.isnan(lines.one_category_share["sex"])

    held = explain(decide, rows, data=TABLE, max_queries=100, fixed=CATEGORIES)
    assert np.isnan(held.segments().one_category_share[0])


def test_past_the_limit_the_share_is_marked_as_a_sample():
    table = TABLE[["x0", "owner"]].assign(town=np.resize(np.arange(MOST_VALUES + 200), N))
    table = table.assign(town="town " + table.town.astype(str))
    results = explain(lambda rows: rows.x0 > 0, table[:4], data=table, max_queries=100)
    tried = results.categories().set_index("feature").values_tried.to_dict()
    assert tried == {"town": "sample", "owner": "all values"}
    assert results.segments().values_tried[0] == "sample"
    assert "from a sample of the values" in repr(results)
    assert max(result.queries for result in results) <= 100 + MOST_VALUES + 1
