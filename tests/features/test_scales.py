"""The Manhattan norm and the named scales, from an analyst's side."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from dfest_cli import UserError, explain


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    columns = {
        "a": rng.normal(size=400),
        "b": 100 * rng.lognormal(size=400),
        "mostly zero": np.where(rng.random(400) < 0.8, 0, rng.uniform(1, 9, 400)),
        "colour": rng.choice(list("rgb"), 400),
    }
    return pd.DataFrame(columns)


def model(rows):
    return rows.a + rows.b / 300 + rows["mostly zero"] / 4 + 2.5 * (rows.colour == "g") > 3


def spreads(numbers, scale):
    if scale == "range":
        return numbers.max() - numbers.min()
    deviations = (numbers - numbers.median()).abs()
    return deviations.median().where(deviations.median() > 0, deviations.mean())


@pytest.mark.parametrize("scale", ["mad", "range"])
@pytest.mark.parametrize(("distance", "order"), [("manhattan", 1), ("euclidean", 2)])
def test_every_distance_is_the_one_asked_for(table, distance, order, scale):
    # Few rows can then get there without a change of colour.
    asked = {
        "distance": distance,
        "scale": scale,
        "constraints": {"a": {"max": 1}, "b": {"max": 300}, "mostly zero": {"max": 2}},
    }
    results = explain(model, table[:4], data=table, **asked)
    points, numbers = results.points(), table.drop(columns="colour")
    rows = table.loc[points.dfest_row].reset_index(drop=True)
    moves = (points[numbers.columns] - rows[numbers.columns]) / spreads(numbers, scale)
    moves["colour"] = points.colour != rows.colour
    expected = np.linalg.norm(moves.to_numpy(float), order, axis=1)
    assert moves.colour.any()
    assert points.dfest_distance.tolist() == pytest.approx(expected)


@pytest.mark.parametrize("exact", [False, True])
def test_under_manhattan_a_plane_is_crossed_on_its_steepest_feature(exact):
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(300, 6))).add_prefix("x")
    fitted = LogisticRegression().fit(data, data @ np.arange(1, 7) > 0)
    steepest = np.abs(fitted.coef_[0] * spreads(data, "mad")).max()
    asked = {"distance": "manhattan", "scale": "mad", "bounds": None, "exact": exact}
    results = explain(fitted, data[:5], data=data, **asked)
    expected = np.abs(fitted.decision_function(data[:5])) / steepest
    assert [each.nearest.distance for each in results] == pytest.approx(expected, rel=5e-3)
    assert {len(each.nearest.changes) for each in results} == {1}


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_radius_follows_a_column_whose_mad_is_tiny():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=500) * np.where(rng.random(500) < 0.7, 1e-4, 1)})
    (result,) = explain(lambda rows: rows.x > 1, pd.DataFrame({"x": [0.0]}), data=data, scale="mad")
    assert result.nearest.distance == pytest.approx(1 / spreads(data, "mad").x, rel=5e-3)
    assert result.nearest.distance > 1000


def test_the_fragile_share_means_the_same_under_each_scale():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 2)), columns=["x", "y"])
    shares = [
        explain(lambda rows: rows.x > 0, data[:60], data=data, scale=scale, max_queries=300)
        .segments()
        .fragile_share[0]
        for scale in (None, "mad", "range")
    ]
    assert shares == pytest.approx([(data.x[:60].abs() < 0.3).mean()] * 3, abs=0.06)


def test_a_durable_flip_survives_manhattan_nudges(table):
    asked = {"distance": "manhattan", "scale": "mad", "durable": 0.5, "fixed": "colour"}
    (result,) = explain(model, table[:1], data=table, bounds=None, **asked)
    numbers = table.columns[:3]
    nudges = np.random.default_rng(5).normal(size=(999, 3))
    nudges *= 0.5 / np.abs(nudges).sum(axis=1, keepdims=True)
    nudged = pd.DataFrame([dict(result.nearest.point)] * 999)
    nudged[numbers] += nudges * spreads(table[numbers], "mad").to_numpy()
    assert (model(nudged) != result.label).mean() > 0.95


def test_the_command_states_the_fallback(dfest, write, table):
    table.to_csv("t.csv", index=False)
    write("m.py", "def f(rows):\n    return rows.a > 1\n")
    job = ["explain", "--model", "m.py:f", "--data", "t.csv", "--rows", 0, "--out", "out"]
    dfest(*job, "--scale", "MAD", "--distance", "Manhattan")
    page = Path("out/report.html").read_text()
    assert page.count("its MAD is 0") == 1
    assert "Distance is Manhattan" in page
    assert "mad, range" in dfest(*job, "--scale", "iqr", status=2).stderr


def test_a_named_scale_needs_data(table):
    with pytest.raises(UserError, match="measured on a table"):
        explain(model, table[:1], scale="range")
