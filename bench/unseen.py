"""The search on tables that it was not tuned on, beside the optimum and the last release."""

import subprocess
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.datasets import load_digits
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from statsmodels.datasets import fair, randhie

from bench.measure import python
from dfest_cli import explain
from dfest_cli.reporting.table import Table

RELEASE = "39705a2"
TREES, FITTED_ROWS = 300, 5000
PROVED_ROWS, PROOF_SECONDS = 20, 8
LARGE_BATCH, TIMED_BATCH = 1000, 200
ON_A_THRESHOLD = 1e-6  # The last digit flips such a row. A nearer flip counts as this near.
SMALL_BUDGETS = (100, 300, 1000, 2000)


class Case(NamedTuple):
    name: str
    model: Any
    rows: pd.DataFrame
    data: pd.DataFrame

    def function(self, rows: pd.DataFrame) -> np.ndarray:
        """The model's scores, with its trees out of sight."""
        return self.model.predict_proba(rows)[:, 1]


@cache
def labelled_tables() -> dict[str, pd.DataFrame]:
    """Each has a `label` of two classes. No default was chosen on any of them."""
    affairs = fair.load_pandas().data
    visits = randhie.load_pandas().data
    digits = load_digits(as_frame=True).frame
    tables = {
        "fair": affairs.assign(label=affairs.pop("affairs") > 0),
        "randhie": visits.assign(label=visits.pop("mdvis") > 1),
        "digits": digits.assign(label=digits.pop("target") > 4),
    }
    return {name: table.sample(frac=1, random_state=0) for name, table in tables.items()}


def cases() -> Iterator[Case]:
    for name, table in labelled_tables().items():
        data, fitted = table.drop(columns="label"), slice(TIMED_BATCH, TIMED_BATCH + FITTED_ROWS)
        models = {
            "forest": RandomForestClassifier(TREES, max_depth=6, random_state=0),
            "boosting": HistGradientBoostingClassifier(
                max_iter=TREES, max_depth=4, early_stopping=False
            ),
        }
        for kind, model in models.items():
            model.fit(data[fitted], table.label[fitted].astype(int))
            yield Case(f"{name}, {kind}", model, data[:LARGE_BATCH], data)


def tables() -> Iterator[Table]:
    yield over_the_optimum()
    yield beside_the_release()


def _searched(case: Case, count: int, is_hidden: bool, **settings: Any) -> tuple[np.ndarray, float]:
    """The distances of the first rows, and the processor time that each took."""
    model = case.function if is_hidden else case.model
    settings |= {"threshold": 0.5} if is_hidden else {}
    start = process_time()
    results = explain(model, case.rows[:count], data=case.data, look_again=0, **settings)
    seconds = (process_time() - start) / count
    return np.array(
        [each.nearest.distance if each.nearest else np.inf for each in results]
    ), seconds


def _floored(distances: np.ndarray) -> np.ndarray:
    return np.maximum(distances, ON_A_THRESHOLD)


def over_the_optimum() -> Table:
    rows, everything, off_thresholds = [], [], []
    for case in cases():
        proofs = explain(
            case.model,
            case.rows[:PROVED_ROWS],
            data=case.data,
            exact=True,
            exact_seconds=PROOF_SECONDS,
            look_again=0,
        )
        found = np.array(
            [
                _searched(case, LARGE_BATCH, True, max_queries=300)[0][:PROVED_ROWS],
                _searched(case, PROVED_ROWS, True, max_queries=300)[0],
                _searched(case, PROVED_ROWS, True, max_queries=2500)[0],
                _searched(case, PROVED_ROWS, False)[0],
            ]
        )
        best = np.minimum([each.nearest.distance for each in proofs], found.min(axis=0))
        ratios = _floored(found) / _floored(best)
        everything.append(ratios)
        off_thresholds.append(ratios[:, best > ON_A_THRESHOLD])
        counts = sum(each.proved for each in proofs), (best <= ON_A_THRESHOLD).sum()
        cells = [*map(str, counts), *(f"{each:.3f}" for each in gmean(ratios, axis=1))]
        rows.append([case.name, *cells])
    for name, parts in {"all": everything, "all off thresholds": off_thresholds}.items():
        rows.append([name, "", "", *(f"{each:.3f}" for each in gmean(np.hstack(parts), axis=1))])
    header = ["model", "proved", "on a threshold"]
    header += ["1,000 rows, 300", "few rows, 300", "few rows, 2,500", "read"]
    note = "Geometric means. Where the optimum is not proved, the nearest known flip stands in."
    return Table("Distance over the optimum", header, rows, note)


def beside_the_release() -> Table:
    rows = []
    with TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", RELEASE], capture_output=True, check=True)
        subprocess.run(["tar", "x"], input=archive.stdout, cwd=folder, check=True)
        script = Path(folder, "run_release.py")
        script.write_bytes(Path(__file__).with_name(script.name).read_bytes())
        for case in cases():
            joblib.dump((case.model, case.rows[:TIMED_BATCH], case.data), Path(folder, "case"))
            python(script, folder=folder)
            rows.append([case.name, *_ratios(case, *joblib.load(Path(folder, "outcome")))])
    header = ["model", "release: ms", "time", "distance", "function: time", "distance"]
    header += ["as near: queries", "time"]
    note = f"{TIMED_BATCH} rows. Times and distances are multiples of those of commit {RELEASE}."
    return Table("Beside the last release", header, rows, note)


def _ratios(case: Case, old_distances: np.ndarray, old_seconds: float) -> list[str]:
    def compared(is_hidden: bool, **settings: Any) -> tuple[float, float]:
        # The release moves numbers by any amount, so this run does too.
        distances, seconds = _searched(case, TIMED_BATCH, is_hidden, places=None, **settings)
        return seconds / old_seconds, gmean(_floored(distances) / _floored(old_distances))

    cells = [f"{1000 * old_seconds:.0f}"]
    for is_hidden in (False, True):
        time, distance = compared(is_hidden)
        cells += [f"{time:.2f}", f"{distance:.3f}"]
    for budget in SMALL_BUDGETS:
        time, distance = compared(False, max_queries=budget)
        if round(distance, 3) <= 1:
            return [*cells, f"{budget:,}", f"{time:.2f}"]
    return [*cells, "", ""]
