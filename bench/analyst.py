"""Seconds a row: one row against a batch."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import joblib
import numpy as np
import pandas as pd

from bench.cases import forest
from bench.measure import dfest
from dfest_cli import explain
from dfest_cli.reporting.table import Table

SINGLES = 5
BATCH = 200


def tables() -> Iterator[Table]:
    yield _one_and_many()


def _one_and_many() -> Table:
    case = forest("breast_cancer", 50)

    def in_python(rows: np.ndarray) -> float:
        start = perf_counter()
        explain(case.model, rows, data=case.train, look_again=0)
        return (perf_counter() - start) / len(rows)

    in_python(case.test[-1:])  # imports
    one = np.median([in_python(row[None]) for row in case.test[:SINGLES]])
    seconds = {"Python": (one, in_python(case.test[:BATCH]))}
    with TemporaryDirectory() as folder:
        joblib.dump(case.model, Path(folder, "model.joblib"))
        table = pd.DataFrame(np.vstack([case.test, case.train])).add_prefix("x")
        table.to_csv(Path(folder, "data.csv"), index=False)

        def as_command(n: int) -> float:
            flags = ["--model", "model.joblib", "--data", "data.csv", "--rows", f"0-{n - 1}"]
            return (
                dfest("explain", *flags, "--look-again", 0, "--out", n, folder=folder).seconds / n
            )

        seconds["command line"] = as_command(1), as_command(BATCH)
    rows = [[way, f"{a:.3f}", f"{b:.3f}", f"{b / a:.2f}"] for way, (a, b) in seconds.items()]
    note = "Seconds a row, by default, on a forest. The command includes start-up and its report."
    return Table("One row and a batch", ["from", "one row", f"{BATCH} rows", "ratio"], rows, note)
