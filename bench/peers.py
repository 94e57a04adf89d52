"""dfest beside its best peers, one row at a time, on tables that it was not tuned on."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from bench.measure import trials
from bench.unseen import TREES, labelled_tables
from dfest_cli.reporting.table import Table

KINDS = ["forest", "boosting", "deep"]
PEERS = ["surrogate", "bayes-plane", "deepfool", "hill-climb", "gradient", "cgba"]
BUDGETS = [150, 500, 2000]
TRACKS = {"true": "scores", "rounded": "rounded", "false": "labels"}
SEEDS = 3
AS_NEAR = 0.01  # A peer whose mean nearness is no more than this below dfest's counts as as near.


def tables() -> Iterator[Table]:
    frame = _trials()
    yield _contests(frame[frame.explainer.isin(["dfest", *PEERS])])
    yield _times(frame[frame.track == "scores"])


def _trials() -> pd.DataFrame:
    with TemporaryDirectory() as folder:
        models = []
        for name, table in labelled_tables().items():
            table.to_csv(path := Path(folder, f"{name}.csv"), index=False)
            for kind in KINDS:
                options = {"data": str(path), "target_column": "label", "kind": kind}
                options["explain"] = {"places": "none"}  # Several peers need slopes.
                options |= {"trees": TREES, "exact_seconds": 1} if kind != "deep" else {}
                models.append({"table": {"name": f"{name}, {kind}", **options}})
        explainers = {name: {} for name in ["dfest", *PEERS]}
        explainers |= {"dfest-inside": {"max_queries": 150}, "treecf": {"max_queries": 1}}
        frame, _ = trials(
            jobs=2,
            model=models,
            seeds=SEEDS,
            scores=[True, "rounded", False],
            max_queries=BUDGETS,
            explainers=explainers,
        )
    frame = frame[frame.status != "skipped"]
    return frame.assign(track=frame.scores.astype(str).str.lower().map(TRACKS))


def _contests(frame: pd.DataFrame) -> Table:
    rows = []
    for (track, budget), own in frame.groupby(["track", "max_queries"], sort=False):
        by_model = own.pivot_table(index="model", columns="explainer", values="nearness")
        means, seconds = by_model.mean(), own.groupby("explainer").seconds.median()
        peer = means.drop("dfest").idxmax()
        behind = by_model.drop(columns="dfest").max(axis=1) - by_model.dfest > AS_NEAR
        cells = [f"{means.dfest:.3f}", f"{means[peer]:.3f} {peer}", "; ".join(behind.index[behind])]
        rows.append([track, f"{budget:,}", *cells, f"{seconds.dfest / seconds[peer]:.2f}"])
    header = ["track", "queries", "dfest", "best peer", "a peer leads on", "time over the peer's"]
    return Table("Mean nearness", header, rows)


def _times(frame: pd.DataFrame) -> Table:
    rows = []
    for model, own in frame.groupby("model", sort=False):
        entries = own.groupby(["explainer", "max_queries"]).agg(
            {"nearness": "mean", "seconds": "median"}
        )

        def cell(entry: tuple[str, int], entries: pd.DataFrame = entries) -> str:
            if entry not in entries.index:
                return ""
            return f"{entries.nearness[entry]:.2f} in {1000 * entries.seconds[entry]:.0f}"

        ours = ("dfest", BUDGETS[1])
        peers = entries.loc[entries.index.get_level_values(0).isin(PEERS)]
        as_near = peers[peers.nearness >= entries.nearness[ours] - AS_NEAR]
        peer = as_near.seconds.idxmin() if len(as_near) else peers.nearness.idxmax()
        inside = cell(("dfest-inside", BUDGETS[0])), cell(("treecf", 1))
        rows.append([model, cell(ours), f"{peer[0]}, {peer[1]:,}", cell(peer), *inside])
    header = ["model", "dfest, 500", "peer", "the peer", "dfest-inside, 150", "treecf"]
    note = "Nearness, in milliseconds. The peer is the fastest that comes as near, or the nearest."
    return Table("Time beside the peers", header, rows, note)
