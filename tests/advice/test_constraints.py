"""Equalities, rules that leave no move, decimal places, and constraints that come together."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dfest_cli import UserError, explain

WHOLE_TRIED = "every point within the constraints was tried"


@pytest.mark.parametrize("places", [None, 4])
def test_a_ratio_is_searched_along(mortgages, places):
    table = mortgages[["amount", "price", "ltv"]]
    table = table if places is None else table.round(places)
    rows = table.query("ltv > 0.7 and price > 200").head(4)
    settings = {"fixed": ["price"], "require": ["ltv == amount / price"]}
    results = explain(lambda t: t.ltv > 0.5, rows, data=table, **settings)
    for result, price in zip(results, rows.price, strict=True):
        point = result.nearest.point
        assert price // 2 - 1 <= point["amount"] <= price // 2
        assert point["ltv"] == pytest.approx(point["amount"] / price, abs=5e-5 if places else 1e-12)


@pytest.mark.parametrize("unit", [1, 100])
def test_shares_that_add_up_flip_on_the_nearest_pair(unit):
    rng = np.random.default_rng(0)
    counts = rng.multinomial(100, rng.dirichlet([3, 3, 3], 400))
    table = pd.DataFrame(counts, columns=list("abc")) / unit
    grid = pd.DataFrame([(a, b, 100 - a - b) for a, b in product(range(101), repeat=2)]) / unit
    grid = grid.set_axis(table.columns, axis=1)
    grid = grid[((grid >= table.min()) & (grid <= table.max())).all(axis=1)]

    def model(rows):
        return (rows.a - 2 * rows.b) * unit > 5.5

    rule = f"a + b + c == {100 / unit}"
    for at, result in enumerate(explain(model, table[:4], data=table, require=[rule])):
        moves = (grid[model(grid) != result.label] - table.iloc[at]) / (6 * table.std(ddof=0))
        distances = np.sqrt((moves**2).sum(axis=1))
        assert len(result.simplest[0].changes) == 2
        assert result.simplest[0].distance == pytest.approx(
            distances[(moves != 0).sum(axis=1) == 2].min(), rel=0.02
        )
        assert result.nearest.distance == pytest.approx(distances.min(), rel=0.02)
        assert all(sum(flip.point) * unit == pytest.approx(100) for flip in result.flips)


def test_a_row_with_no_legal_move_says_so_before_any_search(mortgages):
    constraints = {"amount": {"min": 200, "direction": "down"}}
    row = mortgages.query("amount > 300 and income < 40").head(1)
    settings = {"vary": "amount", "constraints": constraints, "require": "amount <= 2 * income"}
    result = explain(lambda t: t.amount > 250, row, data=mortgages, **settings)[0]
    assert (result.status, result.obstacle) == ("none found", "the rule `amount <= 2 * income`")
    assert result.reason.startswith("no legal move")
    assert result.trace is None


def test_every_point_was_tried_only_where_none_flips():
    table = pd.DataFrame({"a": ["x", "y", "z"] * 4, "b": ["p", "q"] * 6})
    near = explain(lambda t: (t.a == "z") & (t.b == "q"), table[:1], data=table, max_radius=0.4)[0]
    assert near.reason == "the flips that turned up are farther than 0.4. Raise max_radius"
    assert explain(lambda t: t.a == "w", table[:1], data=table)[0].reason == WHOLE_TRIED


@pytest.mark.parametrize(
    ("constraint", "expected"),
    [
        ({"step": 5, "values": [10, 22, 30]}, 30),
        ({"step": 1.5, "whole": True}, 22),
        ({"values": [20.5, 40], "whole": True}, 40),
        ({"values": [21, 25, 60], "min": 23}, 25),
        ({"max_change": "110%"}, 21),
        ({"max_change": "109%"}, None),
        ({"max_change": 11, "step": 4}, None),
        ({"max_change": 12, "step": 4, "direction": "up"}, 22),
    ],
)
def test_constraints_that_are_given_together_all_hold(constraint, expected):
    table = pd.DataFrame({"amount": np.arange(100)})
    settings = {"data": table, "constraints": {"amount": constraint}}
    flip = explain(lambda t: t.amount > 20, table.iloc[[10]], **settings)[0].nearest
    assert (flip and flip.point["amount"]) == expected


@pytest.mark.parametrize("wrong", [0, "-5%", "a fifth", True])
def test_a_wrong_max_change_is_refused(mortgages, wrong):
    with pytest.raises(UserError, match=r"constraints\.income\.max_change: it must be above 0"):
        explain(len, mortgages[:1], data=mortgages, constraints={"income": {"max_change": wrong}})


@pytest.mark.parametrize(("dtype", "size"), [("float64", 2e5), ("float64", 3e9), ("float32", 500)])
def test_money_moves_by_whole_cents(dtype, size, spy):
    cents = np.random.default_rng(0).uniform(size / 10, size, 300).round(2)
    table = pd.DataFrame({"income": cents, "other": cents[::-1]}).astype(dtype)
    own = float(cents[0])
    model = spy(lambda t: t.income >= table.income[0])
    result = explain(model, table[:1], data=table)[0]
    assert result.nearest.point["income"] == round(own - 0.01, 2)
    assert np.array_equal(model.asked.astype(float).round(2).astype(dtype), model.asked)


def test_the_places_can_be_lifted_and_one_filled_gap_does_not_lift_them(mortgages):
    table = mortgages[["income"]].copy()
    table.loc[5, "income"] = table.income.mean()
    own = table.income[0]

    def move(**settings):
        result = explain(lambda t: t.income > own, table[:1], data=table, **settings)[0]
        return result.nearest.point["income"] - own

    assert move() == pytest.approx(0.01)
    assert move(constraints={"income": {"whole": False}}) < 1e-4
    assert move(places=None) < 1e-4


def test_a_durable_flip_lasts_under_nudges_that_its_constraints_forbid():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 3)).round(1), columns=list("abc"))

    def model(rows):
        return (rows.a > 1) & (rows.b >= 0.5) & (rows.c <= 0)

    row = pd.DataFrame({"a": [0.0], "b": [0.5], "c": [0.0]})
    constraints = {"b": "up", "c": {"step": 0.5}, "a": {"max": 2}}
    settings = {"durable": 0.02, "constraints": constraints, "require": "c <= old(c)"}
    result = explain(model, row, data=table, **settings)[0]
    nudges = rng.normal(size=(4000, 3))
    nudges *= 0.02 * 6 * table.std(ddof=0).to_numpy() / np.linalg.norm(nudges, axis=1)[:, None]
    assert result.flips
    for flip in result.flips:
        assert model(pd.DataFrame(nudges, columns=list("abc")) + flip.point).mean() > 0.93


@pytest.mark.parametrize("has_a_sliver", [False, True])
def test_durable_keeps_a_one_change_flip_that_lasts(has_a_sliver):
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 1000, (400, 3)), columns=list("abc"))
    table.iloc[0] = [800, 500, 500]

    def model(rows):
        sliver = has_a_sliver & rows.b.between(480, 490)
        return (rows.a + 200 * (rows.b > 500) + 200 * (rows.c < 500) < 700) | sliver

    result = explain(model, table[:1], data=table, durable=0.02, options=1)[0]
    (change,) = result.simplest[0].changes
    assert change.feature == "a"
    assert 150 < change.after < 300
    assert all(option.ranges["a"][1] == option.point["a"] for option in result.options)


RULES = [
    "a + b == old(a) + old(b)",
    "c == a / b",
    "a <= 5 * b and c > 0.5",
    "a % 7 == 3",
    "a > 1000",
    "a * b == 1234",
    "log(a - 40) < c",
    "kind != 'x' or b >= old(b) + 5",
    "a != old(a) and a == old(a)",
]
CONSTRAINTS = [
    {},
    {"fixed": True},
    {"direction": "up"},
    {"max_change": "10%"},
    {"min": 30, "max": 30},
    {"step": 3, "max": 50},
    {"values": [2, 40, 41]},
]


@settings(max_examples=25, deadline=None)
@given(
    st.lists(st.sampled_from(RULES), max_size=3, unique=True),
    st.fixed_dictionaries({name: st.sampled_from(CONSTRAINTS) for name in "abc"}),
    st.sampled_from([100, 400]),
    st.sampled_from([{}, {"options": 3}, {"durable": 0.02}, {"plausible": True}]),
    st.integers(0, 99),
)
def test_any_rules_and_constraints_end_within_the_budget(rules, constraints, budget, more, at):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.integers(1, 900, 100), "b": rng.integers(1, 900, 100)})
    table = table.assign(c=table.a / table.b, kind=rng.choice(["x", "y"], 100))
    n_calls = 0

    def model(rows):
        nonlocal n_calls
        n_calls += 1
        return rows.a + 3 * rows.b * (rows.kind == "x") > 800

    row = table.iloc[[at]]
    given = {"require": rules, "constraints": constraints, "max_queries": budget, **more}
    result = explain(model, row, data=table, **given)[0]
    assert result.status in ("ok", "none found")
    assert result.queries <= budget + 1  # The other kind is tried on top of the budget.
    assert n_calls <= 150
    for flip in result.flips:
        new = flip.point.to_frame().T.infer_objects()
        assert model(new).item() != result.label
        moved = {change.feature for change in flip.changes}
        for name in moved - {"kind"}:
            assert obeys(constraints[name], row[name].item(), new[name].item())
        for rule in rules:
            assert not moved & set(names_in(rule)) or holds(rule, row.iloc[0], flip.point)


def obeys(constraint, old, new):
    steps = (new - old) / constraint.get("step", new - old)
    return (
        not constraint.get("fixed")
        and (new > old or "direction" not in constraint)
        and (abs(new - old) <= 0.1 * old * (1 + 1e-12) or "max_change" not in constraint)
        and constraint.get("min", new) <= new <= constraint.get("max", new)
        and new in constraint.get("values", [new])
        and steps == pytest.approx(round(steps))
    )


def names_in(rule):
    return compile(rule, "rule", "eval").co_names


def holds(rule, old, new):
    if rule == "c == a / b":
        return new.c == pytest.approx(new.a / new.b, rel=1e-9)
    for name in "ab":
        rule = rule.replace(f"old({name})", str(old[name]))
    with np.errstate(all="ignore"):
        return eval(rule, {"log": np.log}, new.to_dict())
