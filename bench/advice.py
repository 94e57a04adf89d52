"""Options, their ranges, and the marks on unusual flips, on tables that none was tuned on."""

import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import dfest_cli
from bench.cases import labelled
from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.source import Source
from dfest_cli.explainers.peers import seeded_and_silent
from dfest_cli.features.usual.judge import Judge, Sample
from dfest_cli.models.model import Model
from dfest_cli.problems.subject import prepare
from dfest_cli.reporting.table import Table

TABLE_ROWS, ROWS, OPTIONS = 5000, 30, 4
SWEEP, POINTS_A_RANGE = 400, 100
DICE_ROWS, TIMED_ROWS = 20, 100


class Real(NamedTuple):
    """`is_impossible` knows relations that dfest is not told."""

    name: str
    table: pd.DataFrame
    labels: pd.Series
    is_impossible: Callable[[pd.DataFrame], pd.Series]


def _off(values: pd.Series, expected: pd.Series, share: float) -> pd.Series:
    return (values - expected).abs() > share * expected.abs()


def _diamonds(rows: pd.DataFrame) -> pd.Series:
    """Depth is the height over the mean width, and weight goes with volume."""
    has_wrong_depth = _off(rows.depth, 200 * rows.z / (rows.x + rows.y), 0.01)
    return has_wrong_depth | _off(rows.carat, 0.0061 * rows.x * rows.y * rows.z, 0.1)


def _texas(rows: pd.DataFrame) -> pd.Series:
    """The date is the year and month. No city's homes sold for a mean outside these prices."""
    has_wrong_date = (rows.date - rows.year - (rows.month - 1) / 12).abs() > 0.01
    return has_wrong_date | ~(rows.volume / rows.sales).between(50_000, 400_000)


def _bikes(rows: pd.DataFrame) -> pd.Series:
    """A working day follows from the calendar, and the felt temperature from the real one."""
    is_day_off = rows.weekday.isin([0, 6]) | rows.holiday.astype(bool)
    has_wrong_day = rows.workingday.astype(bool) == is_day_off
    return has_wrong_day | ~(rows.feel_temp - rows.temp).between(-3, 10)


def _midwest(rows: pd.DataFrame) -> pd.Series:
    """A county's groups add up to its total, and a share is a group over that."""
    groups = rows.popwhite + rows.popblack + rows.popamerindian + rows.popasian + rows.popother
    has_wrong_share = _off(rows.percwhite, 100 * rows.popwhite / rows.poptotal, 0.005)
    return (groups != rows.poptotal) | has_wrong_share | (rows.popadults > rows.poptotal)


def real_tables() -> Iterator[Real]:
    from plotnine.data import midwest

    for name, rule in {
        "diamonds": _diamonds,
        "texas_housing": _texas,
        "bike_sharing": _bikes,
    }.items():
        table, labels = labelled(name)
        table = table.dropna().sample(TABLE_ROWS, random_state=0)
        yield Real(name, table, labels[table.index], rule)
    counts = midwest.filter(regex="^pop(?!density|pov)|^area|^percwhite|^perchsd")
    yield Real("midwest", counts, midwest.inmetro, _midwest)


def fitted(real: Real, kind: str) -> Any:
    text = make_column_selector(dtype_exclude="number")
    encoder = OneHotEncoder(sparse_output=False, handle_unknown="ignore")
    classifier = {
        "boosting": HistGradientBoostingClassifier(max_iter=300, max_depth=4, early_stopping=False),
        "forest": RandomForestClassifier(300, min_samples_leaf=3, random_state=0),
    }[kind]
    steps = make_column_transformer((encoder, text), remainder="passthrough"), classifier
    return make_pipeline(*steps).fit(real.table, real.labels.astype(int))


def _rows(real: Real, count: int) -> pd.DataFrame:
    return real.table[~real.is_impossible(real.table)].sample(count, random_state=1)


def _explain(model: Any, real: Real, rows: pd.DataFrame, **settings: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    results = dfest_cli.explain(model, rows, data=real.table, look_again=0, **settings)
    return results, time.perf_counter() - start


def _share(marks: Any) -> str:
    return f"{np.mean(marks):.1%} of {len(marks):,}" if len(marks) else ""


def _marks_of_unseen_rows(real: Real, model: Any) -> list[bool]:
    """Half of the table is studied, and each row of the rest is judged as a flip of a usual one."""
    studied, unseen = real.table[::2], real.table[1::2]
    schema = prepare(Model(model), unseen, real.table, ExplainSettings(), Source()).schema
    sample = Sample.of(schema, studied)
    # A row of gaps is odd in nothing, and so excuses nothing.
    judge = Judge(sample, np.full(schema.points.shape[1], np.nan))
    return [bool(cause) for cause in judge.causes(schema.points)]


def marks(real: Real, model: Any) -> list[str]:
    def judged(results: Any) -> tuple[Any, Any]:
        flips = [
            flip for each in results if each.nearest for flip in (*each.simplest[:1], each.nearest)
        ]
        points = pd.DataFrame([flip.point for flip in flips]).infer_objects()
        return real.is_impossible(points).to_numpy(), np.array([bool(f.unusual) for f in flips])

    rows = _rows(real, TIMED_ROWS)
    with patch.object(Sample, "of", return_value=None):
        _explain(model, real, rows[:2])
        _, unmarked_seconds = _explain(model, real, rows)
    results, seconds = _explain(model, real, rows)
    is_impossible, is_marked = judged(results)
    plausible, plausible_seconds = _explain(model, real, rows[:ROWS], plausible=True)
    return [
        _share(is_marked[is_impossible]),
        _share(is_marked[~is_impossible]),
        _share(_marks_of_unseen_rows(real, model)),
        f"{seconds / unmarked_seconds:.2f}",
        _share(judged(plausible)[0]),
        _share([each.nearest is not None for each in plausible]),
        f"{plausible_seconds / ROWS / (seconds / TIMED_ROWS):.1f}",
    ]


def _lone_routes(model: Any, real: Real, rows: pd.DataFrame) -> list[set[Any]]:
    """By a fine sweep, the features that flip each row alone and leave it usual."""
    schema = prepare(Model(model), rows, real.table, ExplainSettings(), Source()).schema
    sample, routes = Sample.of(schema, real.table), []
    for row, own in enumerate(model.predict(rows)):
        space = schema.space(row)
        moves = np.linspace(space.lower, space.upper, SWEEP)
        alone = space.project(
            (moves[:, None] * np.eye(len(space.free))).reshape(-1, len(space.free))
        )
        points = space.decode(np.unique(alone, axis=0))
        flips = points[model.predict(schema.frame(points)) != own]
        is_usual = [not cause for cause in Judge(sample, space.row).causes(flips)]
        columns = space.moved(flips[is_usual]).argmax(axis=1)
        routes.append({schema.features[at].name for at in columns})
    return routes


def _flips_in_ranges(model: Any, results: Any, table: pd.DataFrame) -> Any:
    rng = np.random.default_rng(0)
    frames, labels = [], []
    for result in results:
        for option in result.options:
            for name, (low, high) in option.ranges.items():
                frame = pd.DataFrame([option.point] * POINTS_A_RANGE).astype(table.dtypes)
                values = np.unique(table[name])
                among = values[(low <= values) & (values <= high)]
                if isinstance(low, int) and len(values) <= 20:
                    frame[name] = rng.choice(among, POINTS_A_RANGE)
                elif isinstance(low, int):
                    frame[name] = rng.integers(low, high + 1, POINTS_A_RANGE)
                else:
                    frame[name] = rng.uniform(low, high, POINTS_A_RANGE)
                frames.append(frame)
                labels += [result.label] * POINTS_A_RANGE
    return model.predict(pd.concat(frames)) != labels


class _Hidden:
    """The same model, whose trees cannot be read."""

    def __init__(self, model: Any) -> None:
        self.classes_ = model.classes_
        self.predict = lambda rows: model.predict(rows)
        self.predict_proba = lambda rows: model.predict_proba(rows)


def coverage(real: Real, model: Any) -> list[str]:
    rows = _rows(real, ROWS)
    routes, cells = _lone_routes(model, real, rows), []
    for given in (model, _Hidden(model)):
        results, _ = _explain(given, real, rows, options=OPTIONS)
        held = []
        for result, own in zip(results, routes, strict=True):
            n_wanted = min(OPTIONS, len(own))
            n_lone = sum(len(option.changes) == 1 for option in result.options)
            names = {each.changes[0].feature for each in result.options if len(each.changes) == 1}
            n_held = n_wanted if n_lone == OPTIONS else len(own & names)
            held += [True] * n_held + [False] * (n_wanted - n_held)
        cells += [_share(held), _share(_flips_in_ranges(model, results, real.table))]
    return cells


def beside_dice(real: Real, model: Any) -> list[str]:
    """DiCE's random method, which is its quickest. Each row's flips are compared by their mean."""
    import dice_ml

    table, rows = real.table, _rows(real, DICE_ROWS)
    numbers = list(table.select_dtypes("number"))
    data = dice_ml.Data(
        dataframe=table.assign(outcome=real.labels.astype(int)),
        continuous_features=numbers,
        outcome_name="outcome",
    )
    dice = dice_ml.Dice(data, dice_ml.Model(model, backend="sklearn"), method="random")
    start = time.perf_counter()
    with seeded_and_silent(np.random.default_rng(0)):
        found = dice.generate_counterfactuals(rows, OPTIONS, random_seed=1).cf_examples_list
    dice_seconds = time.perf_counter() - start
    results, seconds = _explain(model, real, rows, options=OPTIONS)

    schema = prepare(Model(model), rows, table, ExplainSettings(), Source()).schema
    ratios = []
    for row, (theirs, ours) in enumerate(zip(found, results, strict=True)):
        if theirs.final_cfs_df is not None and ours.options:
            space = schema.space(row)
            points = schema.encode(theirs.final_cfs_df[list(table)].astype(table.dtypes))
            far = space.distance(space.encode(points)).mean()
            ratios.append(np.mean([each.distance for each in ours.options]) / far)
    n_options = np.mean([len(each.options) for each in results])
    return [f"{seconds / dice_seconds:.2f}", f"{np.median(ratios):.2f}", f"{n_options:.1f}"]


def tables() -> Iterator[Table]:
    cases = [
        (f"{real.name}, {kind}", real, fitted(real, kind))
        for real in real_tables()
        for kind in ("boosting", "forest")
    ]
    headers = {
        ("Options", coverage): ["routes, read", "ranges, read", "routes, hidden", "ranges, hidden"],
        ("Beside DiCE", beside_dice): ["time", "distance", "options a row"],
        ("Unusual flips", marks): [
            "impossible, marked",
            "others, marked",
            "real rows, marked",
            "time with marks",
            "plausible: impossible",
            "plausible: rows that flip",
            "plausible: time",
        ],
    }
    for (title, measure), header in headers.items():
        lines = [[name, *measure(real, model)] for name, real, model in cases]
        yield Table(title, ["model", *header], lines)
