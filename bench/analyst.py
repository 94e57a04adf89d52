"""Seconds a row: beside the peers on real tables, and one row against a batch."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import joblib
import numpy as np
import pandas as pd
from scipy.stats import gmean

from bench.cases import forest
from bench.measure import dfest, trials
from dfest_cli import explain
from dfest_cli.reporting.table import Table

DATA = ["german_credit", "breast_cancer"]
KINDS = ["logistic", "mlp", "forest", "boosting"]
PEERS = ["hill-climb", "gradient", "lime", "shap", "cgba", "hopskipjump", "growing-spheres"]
PEERS += ["nice", "dice"]
SEEDS = "100..103:1"
BUDGET = 2500
AS_NEAR = 1.01  # a peer within this multiple of dfest's distance counts as equally near
SINGLES = 5
BATCH = 200


def tables() -> Iterator[Table]:
    yield from _beside_peers()
    yield _one_and_many()


def _beside_peers() -> Iterator[Table]:
    # Distances are compared with dfest's, so the exact solver need not finish.
    models = [{"table": {"data": name, "kind": KINDS, "exact_seconds": 0.01}} for name in DATA]
    frame, _ = trials(model=models, seeds=SEEDS, max_queries=BUDGET, explainers=["dfest", *PEERS])
    frame = frame[frame.status == "ok"]
    times, contests = {}, []
    for model, lines in frame.groupby("model", sort=False):
        seconds = times[model] = lines.groupby("explainer").seconds.median()
        distances = lines.pivot(index="seed", columns="explainer", values="distance").fillna(np.inf)
        over_ours = distances.div(distances.dfest, axis=0).apply(gmean).drop("dfest")
        as_near = over_ours.index[over_ours <= AS_NEAR]
        peer = seconds[as_near].idxmin() if len(as_near) else over_ours.idxmin()
        verdict = ["yes" if len(as_near) else "no", f"{over_ours[peer]:.3f}"]
        costs = [f"{seconds[name]:.3f}" for name in ("dfest", peer)]
        contests.append([model, peer, *verdict, *costs, f"{seconds.dfest / seconds[peer]:.2f}"])

    names = ["dfest", *PEERS]
    rows = [
        [model, *(f"{each[name]:.3f}" if name in each else "" for name in names)]
        for model, each in times.items()
    ]
    note = f"Medians, with scores and at most {BUDGET:,} queries."
    yield Table("Seconds a row", ["model", *names], rows, note)
    header = ["model", "peer", "as near", "its distance", "dfest: seconds", "peer", "time ratio"]
    note = "Or the nearest peer, if none comes as near. Its distance is a multiple of dfest's."
    yield Table("The fastest peer that comes as near", header, contests, note)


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
