"""`explain` beside HopSkipJump and DiCE, with no bounds."""

from collections.abc import Callable, Iterator
from itertools import product
from time import perf_counter
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import gmean

from bench.cases import DATA_SETS, KINDS, Case
from dfest_cli import explain
from dfest_cli.reporting.table import Table

ROWS = 14


def tables() -> Iterator[Table]:
    rows = Parallel(2)(delayed(_nearness)(*case) for case in product(DATA_SETS, KINDS))
    header = ["data", "model", "over HopSkipJump", "over its nearest query", "over DiCE"]
    note = f"Geometric means of per-row distance ratios, on {ROWS} test rows."
    yield Table("Nearness", [*header, "simplest wins", "median queries"], rows, note)
    yield _speed()


def _nearness(name: str, kind: str) -> list[str]:
    case = Case.fitted(name, kind)
    results = explain(case.model, case.test[:ROWS], data=case.train, bounds=None)
    ratios, over_dice, wins = [], [], []
    for row, result in zip(case.test[:ROWS], results, strict=True):
        attacks = np.min([case.hopskipjump(row, seed) for seed in (0, 1)], axis=0)
        ratios.append(result.nearest.distance / attacks)
        if len(flips := case.dice(row)):
            over_dice.append(result.nearest.distance / np.linalg.norm(flips, axis=1).min())
            wins.append(all(_matches(result.simplest, flip) for flip in flips))
    means = [f"{ratio:.3f}" for ratio in (*gmean(ratios), gmean(over_dice))]
    queries = np.median([result.queries for result in results])
    return [name, kind, *means, f"{np.mean(wins):.0%}", f"{queries:,.0f}"]


def _matches(simplest: list[Any], flip: np.ndarray) -> bool:
    """Whether one of ours, with no more changes, is at least as near."""
    size, distance = np.count_nonzero(flip), np.linalg.norm(flip)
    return any(len(ours.changes) <= size and ours.distance <= distance for ours in simplest)


def _speed() -> Table:
    case = Case.fitted("breast_cancer", "forest")
    rows = case.test[:8]

    def ours(some: np.ndarray) -> None:
        explain(case.model, some, data=case.train, bounds=None)

    def median_seconds(work: Callable[[np.ndarray], object]) -> float:
        times = []
        for row in rows:
            start = perf_counter()
            work(row)
            times.append(perf_counter() - start)
        return float(np.median(times))

    one, dice = median_seconds(ours), median_seconds(case.dice)
    attack = median_seconds(lambda row: case.hopskipjump(row, 0))
    start = perf_counter()
    ours(np.vstack([case.test, case.train])[:200])
    each = (perf_counter() - start) / 200
    lines = [
        ["one row", f"{one:.3f}", "HopSkipJump", f"{attack:.3f}", f"{one / attack:.2f}"],
        ["200 rows", f"{each:.3f}", "DiCE", f"{dice:.3f}", f"{each / dice:.2f}"],
    ]
    header = ["job", "dfest", "peer", "its seconds", "ratio"]
    return Table("Seconds a row on the 100-tree forest", header, lines)
