"""Options and their ranges."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
)

from dfest_cli import explain

NAMES = list("abcde")


@pytest.fixture(scope="module")
def table():
    return pd.DataFrame(np.random.default_rng(0).integers(0, 200, (1500, 5)), columns=NAMES)


@pytest.fixture(scope="module")
def models(table):
    noise = np.random.default_rng(1).normal(0, 25, len(table))
    value = table.a + 0.8 * table.b - 1.5 * abs(table.c - 100) + table.d * table.e / 200 + noise
    forest = RandomForestClassifier(40, min_samples_leaf=3, random_state=0)
    return {
        "forest": forest.fit(table, value > 150),
        "boosting": HistGradientBoostingClassifier(max_iter=40).fit(table, value > 150),
        "three classes": HistGradientBoostingClassifier(max_iter=15).fit(table, value // 110 % 3),
        "regression": HistGradientBoostingRegressor(max_iter=30).fit(table, value),
    }


def features(option):
    return {change.feature for change in option.changes}


def along(point, name, values):
    return pd.DataFrame([point] * len(values)).astype(int).assign(**{name: values})


@pytest.mark.parametrize("kind", ["forest", "boosting", "three classes", "regression"])
@pytest.mark.parametrize("is_read", [True, False])
def test_options_have_each_lone_route_and_their_ranges_hold(table, models, kind, is_read):
    model = models[kind]
    goal = {"target_min": 170, "target_max": 215} if kind == "regression" else {}
    results = explain(model, table[:8], data=table, options=4, labels_only=not is_read, **goal)
    n_routes, n_held, in_ranges = 0, 0, []
    for at, result in enumerate(results):
        if result.status == "already target":
            continue

        def flips(rows, result=result):
            answers = model.predict(rows)
            return (answers >= 170) & (answers <= 215) if goal else answers != result.label

        options = result.options
        order = [(len(option.changes), option.distance) for option in options]
        assert 1 <= len(options) <= 4
        assert order == sorted(order)
        assert not any(features(a) <= features(b) for a, b in combinations(options, 2))

        swept = {name: flips(along(table.iloc[at], name, np.arange(200))) for name in NAMES}
        routes = {name for name, each in swept.items() if each.any()}
        n_routes += min(4, len(routes))
        n_held += sum(len(option.changes) == 1 for option in options)
        for option in options:
            assert set(option.ranges) == features(option)
            assert option.ranges_from == ("trees" if is_read else "sampled")
            for name, (low, high) in option.ranges.items():
                assert 0 <= low <= option.point[name] <= high <= 199
                in_ranges.extend(flips(along(option.point, name, np.arange(low, high + 1))))
    assert n_routes > 5
    assert n_held >= (1 if is_read else 0.95) * n_routes
    assert np.mean(in_ranges) >= (1 if is_read else 0.99)


def test_a_range_ends_where_going_further_is_declined_again(table):
    def model(rows):
        return rows.a.between(137, 148) | (rows.b >= 160) | (rows.c <= 11)

    row = pd.DataFrame([[100] * 5], columns=NAMES)
    result = explain(model, row, data=table, options=5)[0]
    assert [option.ranges for option in result.options] == [
        {"a": (137, 148)},
        {"b": (160, 199)},
        {"c": (0, 11)},
    ]
    for words in ("a 137 to 148 (sampled)", "b at least 160", "c at most 11"):
        assert words in str(result)

    capped = explain(model, row, data=table, options=5, constraints={"b": {"max": 170}})[0]
    assert "b 160 to 170" in str(capped)
    ruled = explain(model, row, data=table, options=5, require="b <= a + 80")[0]
    assert ruled.options[1].ranges == {"b": (160, 180)}


def test_where_one_change_is_not_enough_the_nearest_pairs_follow(table):
    weights = np.array([5, 4, 3, 2, 1])

    class Plane:
        classes_ = np.array([0, 1])

        def predict_proba(self, rows):
            chance = 1 / (1 + np.exp(-(rows.to_numpy() @ weights - 2100.5) / 300))
            return np.column_stack([1 - chance, chance])

        def predict(self, rows):
            return self.predict_proba(rows).argmax(axis=1)

    row = pd.DataFrame([[100] * 5], columns=NAMES)
    options = explain(Plane(), row, data=table, options=4)[0].options
    moves = np.array(list(product(range(100), repeat=2)))
    scales = 6 * table.std(ddof=0).to_numpy()
    nearest = {}
    for pair in map(list, combinations(range(5), 2)):
        enough = moves[moves @ weights[pair] > 600.5]
        if len(enough):
            names = frozenset(NAMES[at] for at in pair)
            nearest[names] = np.linalg.norm(enough / scales[pair], axis=1).min()
    assert list(map(features, options)) == sorted(nearest, key=nearest.get)[:4]
    for option in options:
        assert option.distance <= 1.03 * nearest[frozenset(features(option))]


def test_an_option_is_usual_though_the_simplest_flip_is_not(mortgages):
    table = mortgages.drop(columns="ltv")
    row = table.query("price < 200 and income < 60").head(1)
    result = explain(lambda t: (t.amount > 300) | (t.income > 190), row, data=table, options=3)[0]
    assert result.simplest[0].unusual == "amount is above price, as in no row of the data"
    assert list(map(features, result.options)) == [{"income"}, {"amount", "price"}]
    assert [option.unusual for option in result.options] == ["", ""]


def test_a_category_is_an_option_with_no_range(mortgages):
    row = mortgages.query("region == 'east'").head(1)
    results = explain(lambda t: t.region == "north", row, data=mortgages, options=2)
    (option,) = results[0].options
    assert (str(option), option.ranges) == ("region east -> north", {})
    assert list(results.points().dfest_kind) == ["simplest", "nearest", "option"]


def test_a_row_s_options_do_not_depend_on_the_other_rows(table, models):
    together = explain(models["forest"], table[:4], data=table, options=3)[3]
    alone = explain(models["forest"], table[3:4], data=table, options=3)[0]
    assert together.sections() == alone.sections()


def test_under_an_equality_each_partner_is_an_option():
    counts = np.random.default_rng(0).multinomial(1000, [0.25] * 4, 300)
    shares = pd.DataFrame(counts, columns=list("abcd"))
    row = pd.DataFrame([[250] * 4], columns=shares.columns)
    rule = "a + b + c + d == 1000"
    options = explain(lambda t: t.a > 270, row, data=shares, require=rule, options=5)[0].options
    assert sorted(map(sorted, map(features, options))) == [["a", "b"], ["a", "c"], ["a", "d"]]
    assert [option.ranges["a"] for option in options] == [(271, 271)] * 3
