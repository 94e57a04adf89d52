"""Whether an audit's interval reaches the proved share, and what its second look costs."""

from collections.abc import Callable, Iterator
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from bench.cases import labelled
from dfest_cli import explain
from dfest_cli.config.scales import small_change
from dfest_cli.reporting.table import Table
from dfest_cli.results.shares import wilson

TUNED_ON = ["german_credit", "california_housing"]
SET_ASIDE = ["adult", "bike_sharing", "breast_cancer", "diabetes"]
TREES = 300
MOST_ROWS = 3000
HELD_OUT = 200
SAMPLE = 100
SAMPLES = 10
SMALL_BUDGET = 100
WITHIN = small_change(None)


def tables() -> Iterator[Table]:
    cases = {name: _boosted(name) for name in (*TUNED_ON, *SET_ASIDE)}
    header = ["table", "proved", "found", "fragile_high", "reaches it", "sampling alone"]
    rows = [[name, *_coverage(*case)] for name, case in cases.items()]
    note = f"Mean shares of {SAMPLES} samples, at {SMALL_BUDGET} queries a row."
    yield Table("The interval against the proved share", header, rows, note)

    header = ["table", "budget", "rows looked at", "queries", "processor time"]
    rows = [
        [name, str(budget or "default"), *_cost(*case, budget)]
        for name, case in cases.items()
        if name in TUNED_ON
        for budget in (None, SMALL_BUDGET)
    ]
    yield Table("The second look", header, rows, "As multiples of the same run without it.")


def _boosted(name: str) -> tuple[Any, pd.DataFrame]:
    table, labels = labelled(name)
    rows = table.dropna().sample(frac=1, random_state=0).index[:MOST_ROWS]
    table, labels = table.loc[rows].reset_index(drop=True), labels[rows].to_numpy()
    texts = list(table.select_dtypes(exclude="number"))
    one_hot = OneHotEncoder(sparse_output=False, handle_unknown="ignore")
    model = make_pipeline(
        make_column_transformer((one_hot, texts), remainder="passthrough"),
        GradientBoostingClassifier(n_estimators=TREES, random_state=0),
    )
    return model.fit(table[HELD_OUT:], labels[HELD_OUT:]), table


def _hidden(model: Any) -> Callable[[pd.DataFrame], np.ndarray]:
    """A search that reads these trees misses nothing, which would leave the interval untested."""
    return lambda rows: model.predict_proba(rows)[:, 1]


def _coverage(model: Any, table: pd.DataFrame) -> list[str]:
    exact = explain(model, table[:HELD_OUT], data=table, exact=True, max_queries=500, look_again=0)
    # A row that the solver leaves open counts as fragile, which is the harder test.
    is_fragile = np.array([(each.lower_bound or 0) <= WITHIN for each in exact])
    lines = []
    for seed in range(SAMPLES):
        rows = np.random.default_rng(seed).choice(HELD_OUT, SAMPLE, replace=False)
        settings = {"max_queries": SMALL_BUDGET, "seed": seed, "threshold": 0.5}
        results = explain(_hidden(model), table.iloc[rows], data=table, **settings)
        whole = results.segments().iloc[0]
        from_sampling = wilson(whole.fragile_share * SAMPLE, SAMPLE)[1]
        lines.append(
            [is_fragile[rows].mean(), whole.fragile_share, whole.fragile_high, from_sampling]
        )

    proved, found, high, from_sampling_alone = np.transpose(lines)
    shares = [f"{each.mean():.0%}" for each in (proved, found, high)]
    return shares + [
        f"{(each >= proved).sum()} of {SAMPLES}" for each in (high, from_sampling_alone)
    ]


def _cost(model: Any, table: pd.DataFrame, budget: int | None) -> list[str]:
    seconds = []
    for look_again in (0, None):
        start = process_time()
        results = explain(
            model, table[:SAMPLE], data=table, max_queries=budget, look_again=look_again
        )
        seconds.append(process_time() - start)
    looks = results.run.selection.second_looks.values()
    queries = 1 + sum(look.queries for look in looks) / sum(each.queries for each in results)
    return [str(len(looks)), f"{queries:.2f}", f"{seconds[1] / seconds[0]:.2f}"]
