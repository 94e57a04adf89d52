"""Every command and both functions, at a usual size and at ten times it."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bench.measure import Cost, dfest, python
from dfest_cli.reporting.table import Table

SLOW_MODEL = """
import time, joblib
inner = joblib.load("model.joblib")
def predict(rows):
    time.sleep(0.05)
    return inner.predict(rows)
"""
FIND = """
import sys, numpy, dfest_cli
w = numpy.random.default_rng(1).normal(size=int(sys.argv[1]))
dfest_cli.find_interactions(lambda x: x @ w > 1, 0 * w, scale=1, top_k=int(sys.argv[2]))
"""
WIDE = """
import sys, numpy, dfest_cli
rows = numpy.random.default_rng(1).normal(size=(300, int(sys.argv[1])))
dfest_cli.explain(lambda x: x @ rows[1] > 0, rows[0], data=rows)
"""
EXPLAIN = """
import sys, joblib, pandas, dfest_cli
table = pandas.read_csv("10000.csv")
dfest_cli.explain(joblib.load("model.joblib"), table[: int(sys.argv[1])], data=table, look_again=0)
"""


def tables() -> Iterator[Table]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        _write_analyst_files(folder)
        dfest("list")  # compiles the bytecode, outside any clock
        yield _start_up(folder)
        yield _growth(folder)
        overhead = _overhead(folder / "2000")
        yield Table("Harness overhead", ["ms a trial"], [[f"{overhead:.2f}"]], "With the report.")


def _start_up(folder: Path) -> Table:
    commands = [
        "--help",
        "init",
        "list",
        "check-explainer dfest",
        "sweep --dry-run",
        "run dfest.yaml",
    ]
    rows = [[f"dfest {each}", *_cells(dfest(*each.split(), folder=folder))] for each in commands]
    return Table("Small jobs", ["command", "seconds", "MB"], rows)


def _growth(folder: Path) -> Table:
    def sweep(n: int, *more: str) -> Cost:
        flags = ["--dims", 8, "--explainers", "dfest,random", "--seeds", n // 2, *more]
        return dfest("sweep", *flags, "--out", n, folder=folder)

    def search(*flags: object) -> Cost:
        flags = ("--explainers", "dfest", "--seeds", 1, "--out", "search", *flags)
        return dfest("sweep", *flags, folder=folder)

    def explain(table: int, rows: int, model: str = "model.joblib") -> Cost:
        flags = ["--model", model, "--data", f"{table}.csv", "--id-column", "id"]
        flags += ["--look-again", 0]
        flags += ["--rows", f"0-{rows - 1}", "--out", f"{model[0]}{table}-{rows}"]
        return dfest("explain", *flags, folder=folder)

    cases = {
        "sweep: trials": (200, sweep),
        "its resume": (200, sweep),
        "its report": (200, lambda n: dfest("report", n, folder=folder)),
        "its gate": (200, lambda n: dfest("check", n, "--baseline", n, folder=folder)),
        "sweep: features": (410, lambda n: search("--dims", n)),
        "sweep: top_k at d = 64": (50, lambda n: search("--dims", 64, "--top-k", n)),
        "find_interactions: features": (410, lambda n: python("-c", FIND, n, 8)),
        "find_interactions: top_k at d = 64": (50, lambda n: python("-c", FIND, 64, n)),
        "explain: rows in the table": (100_000, lambda n: explain(n, 1)),
        "explain: rows explained": (10, lambda n: explain(10_000, n)),
        "its resume ": (10, lambda n: explain(10_000, n)),
        "explain in Python: features": (41, lambda n: python("-c", WIDE, n)),
        "explain in Python: rows": (10, lambda n: python("-c", EXPLAIN, n, folder=folder)),
        "explain at 50 ms a call: rows": (10, lambda n: explain(10_000, n, "slow.py:predict")),
    }
    rows = []
    for name, (size, measure) in cases.items():
        small, large = measure(size), measure(10 * size)
        growth = [f"{b / a:.1f}" for a, b in zip(small, large, strict=True)]
        rows.append([name.strip(), f"{size:,}", *_cells(small), *_cells(large), *growth])
    header = [
        "case",
        "size",
        "seconds",
        "MB",
        "at 10x: seconds",
        "MB",
        "time grows",
        "memory grows",
    ]
    return Table("Ten times the size", header, rows, "Whole commands, start-up included.")


def _overhead(out: Path) -> float:
    """A rerun of the large sweep, less the time inside its explainers."""
    flags = ["--dims", 8, "--explainers", "dfest,random", "--seeds", 1000, "--fresh"]
    whole = dfest("sweep", *flags, "--out", out).seconds
    seconds = pd.read_csv(out / "trials.csv").seconds
    return 1000 * (whole - seconds.sum()) / len(seconds)


def _cells(cost: Cost) -> list[str]:
    return [f"{cost.seconds:.2f}", f"{cost.megabytes:.0f}"]


def _write_analyst_files(folder: Path) -> None:
    rng, n = np.random.default_rng(0), 1_000_000
    table = pd.DataFrame(rng.normal(size=(n, 8)).round(3), columns=list("abcdefgh"))
    table = table.assign(count=rng.poisson(3, n), region=rng.choice(["north", "south"], n))
    labels = table[list("abcdefgh")] @ rng.normal(size=8) + table["count"] > 3
    encoder = make_column_transformer((OneHotEncoder(), ["region"]), remainder=StandardScaler())
    model = make_pipeline(encoder, LogisticRegression()).fit(table[:5000], labels[:5000])
    joblib.dump(model, folder / "model.joblib")
    (folder / "slow.py").write_text(SLOW_MODEL)
    for rows in (10_000, 100_000, n):
        table.head(rows).to_csv(folder / f"{rows}.csv", index_label="id")
