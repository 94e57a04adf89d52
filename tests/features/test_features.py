"""How each column is read: its kind, scale and range."""

import numpy as np
import pandas as pd
import pytest

from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.source import Source
from dfest_cli.features.number_reading import special_codes
from dfest_cli.models.model import Model
from dfest_cli.problems.subject import prepare


def subject_of(table, **settings):
    return prepare(Model(len), table, table, ExplainSettings(**settings), Source())


def features_of(table, **settings):
    return {each.name: each for each in subject_of(table, **settings).schema.features}


@pytest.mark.parametrize(
    ("extra", "codes"),
    [
        ([-7, -8, -9] * 3, (-9, -8, -7)),
        ([-1] * 3, (-1,)),
        ([999] * 3 + [-999] * 3, (-999, 999)),
        ([98, 96] * 3, (96, 98)),
        ([999] * 2, ()),
        ([-1, -2] * 3, ()),
        ([25] * 3, ()),
        ([999.5] * 3, ()),
    ],
)
def test_special_codes(extra, codes):
    assert special_codes(np.array([*range(20), *extra], dtype=float)) == codes


@pytest.mark.parametrize("n", [40, 5000])
def test_one_wild_cell_changes_neither_scale_nor_range(n):
    clean = pd.DataFrame({"x": np.random.default_rng(0).normal(size=n)})
    wild = features_of(pd.concat([clean, pd.DataFrame({"x": [1e9]})]))["x"]
    assert (wild.scale, wild.seen) == (6 * clean.x.std(ddof=0), (clean.x.min(), clean.x.max()))


def test_how_columns_are_read():
    rng, n = np.random.default_rng(0), 100
    table = pd.DataFrame(
        {
            "name": [f"person {i}" for i in range(n)],
            "opened": rng.choice(["2026-01-05", "2026-02-07"], n),
            "grade": rng.choice([10, 20, 70], n),
            "has_car": rng.integers(0, 2, n),
            "has_house": rng.random(n) < 0.5,
        }
    )
    bare = pd.get_dummies(rng.choice(["north_east", "north_west", "south"], n), dtype=int)
    dropped = pd.get_dummies(rng.choice(list("abc"), n), prefix="loan_type", drop_first=True)
    table = pd.concat([table, bare, dropped], axis=1)
    features = features_of(table)
    assert {name: each.kind for name, each in features.items()} == {
        "name": "ID",
        "opened": "date",
        "grade": "whole number",
        "has_car": "yes/no",
        "has_house": "yes/no",
        "north_east/north_west/south": "one-hot",
        "loan_type": "one-hot",
    }
    assert features["grade"].levels == (10, 20, 70)
    assert features["loan_type"].allowed == (0, 1, 2)
    assert features_of(table, constraints={"grade": "whole"})["grade"].levels is None
    held = features_of(table, categories="fixed", constraints={"has_car": {"fixed": False}})
    assert [name for name, each in held.items() if not each.held] == ["grade", "has_car"]


def test_a_special_category_is_neither_left_nor_entered():
    table = pd.DataFrame({"housing": ["rent", "own", "unknown"], "x": [1.0, 2.5, 3.0]})
    schema = subject_of(table, constraints={"housing": {"special": ["unknown"]}}).schema
    assert schema.held(2) == {"housing": "by constraint"}
    (swaps,) = schema.space(0).swaps
    assert [schema.features[0].shown(code) for code in swaps.codes] == ["own"]
