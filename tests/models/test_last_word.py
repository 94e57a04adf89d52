"""For drawn models and tables: labels are the saved model's own, and no bound passes a real flip.

DFEST_CASES=0:2000 runs those seeds in place of the first few.
"""

import os

import numpy as np
import pandas as pd
import pytest

from dfest_cli import UserError, explain
from tests.models.drawn import NUMBERS, XGBOOST_STORES_CATEGORIES, draw, every_mix, pick

SEEDS = range(*map(int, os.environ.get("DFEST_CASES", "0:40").split(":")))
N_EXPLAINED = 3
CONSTRAINTS = [
    {},
    {},
    {},
    {"bounds": None},
    {"fixed": ["k", "n"]},
    {"constraints": {"a": "up", "b": "down"}},
    {"require": ["a <= b"]},
    {"require": ["k != 'north' or n > 3"]},
]


def goal_for(rng, drawn):
    """The settings, and what the model then says of a table and whether that reaches them."""
    if drawn.is_regressor:
        # An end that is one of its own predictions is the hardest to get right.
        values = np.sort(drawn.predict(drawn.table))
        lowest = float(values[int(pick(rng, 0.7, 0.9, 0.999) * len(values))])
        return {"target_min": lowest}, drawn.predict, lambda said, own: said >= lowest
    classes = np.unique(drawn.predict(drawn.table)).tolist()
    if drawn.probabilities and classes == [0, 1] and rng.random() < 0.3:
        is_binary = drawn.probabilities(drawn.table[:1]).shape[1] == 2
        if is_binary:
            cut = pick(rng, 0.25, 0.5, 0.75)
            return {"threshold": cut}, lambda t: drawn.probabilities(t)[:, 1] >= cut, np.not_equal
    if rng.random() < 0.3:
        return {"target_class": classes[-1]}, drawn.predict, lambda said, own: said == classes[-1]
    return {}, drawn.predict, np.not_equal


def allowed(mixes, row, settings):
    moved = (mixes != row) & row.notna()
    keeps = ~moved[settings.get("fixed", [])].any(axis=1)
    if "constraints" in settings:
        keeps &= ~(mixes.a < row.a) & ~(mixes.b > row.b)
    for rule in settings.get("require", []):
        involved = ["a", "b"] if rule.startswith("a") else ["k", "n"]
        holds = mixes.a.astype(float) <= mixes.b.astype(float)
        if "k" in involved:
            holds = (mixes.k != "north") | (mixes.n > 3)
        keeps &= holds | ~moved[involved].any(axis=1)
    return mixes[keeps]


def distances(points, row, table):
    numbers = table[NUMBERS].astype(float)
    moves = (points[NUMBERS].astype(float) - row[NUMBERS].astype(float)) / numbers.std(ddof=0) / 6
    return np.sqrt((moves**2).sum(axis=1) + (points.k != row.k) / 9).to_numpy()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", SEEDS)
def test_labels_are_the_models_own_and_bounds_are_below_brute_force(seed, record_property):
    rng = np.random.default_rng(seed)
    drawn = draw(rng)
    table = drawn.table
    goal, say, reaches = goal_for(rng, drawn)
    settings = goal | pick(rng, *CONSTRAINTS) | {"max_queries": 150, "top_k": 1}
    # A file's text has no `category` dtype, and so no order of its own for the categories.
    given = table.astype({"k": str}) if rng.random() < 0.5 else table
    if "xgboost" in drawn.story and not XGBOOST_STORES_CATEGORIES:
        given = table
    record_property("drawn", [*drawn.story, settings])

    def run(**more):
        return explain(drawn.place, given[:N_EXPLAINED], data=given, **settings, **more)

    try:
        results = run(exact=True, exact_seconds=20)
    except UserError as refusal:
        record_property("refused", str(refusal))
        if "raw margins" in str(refusal):
            del settings["threshold"]
            say = drawn.predict
        else:
            assert "The exact solver cannot read" in str(refusal)
            assert "this model:" not in str(refusal), "a listed model was misread"
        results = run()

    own = say(table[:N_EXPLAINED])
    for result, label, (_, row) in zip(results, own, table.iterrows(), strict=False):
        assert result.status not in ("failed", "unstable"), result.reason
        assert result.label == (pytest.approx(label, rel=1e-6) if drawn.is_regressor else label)
        if result.nearest:
            point = pd.DataFrame([result.nearest.point]).astype(table.dtypes)
            assert reaches(say(point), label).all()
            assert len(allowed(point, row, settings))
        if result.lower_bound is not None:
            mixes = allowed(every_mix(table, row), row, settings)
            flips = mixes[reaches(say(mixes), label)]
            assert result.lower_bound <= distances(flips, row, table).min(initial=np.inf)
            record_property("proved", (result.proved, result.status))
        if result.proved and result.nearest:
            assert result.lower_bound <= result.nearest.distance
            assert result.nearest.distance <= result.lower_bound * 1.002 + 1e-12
