"""Time, queries and peak memory by d, on the paper's model."""

from collections.abc import Iterator

from bench.measure import trials
from dfest_cli.reporting.table import Table

RIVALS = ["lime", "lime-paper", "dfest-paper"]


def tables() -> Iterator[Table]:
    rows = []
    for d in (8, 32, 64, 128, 1024, 4096):
        ours = None
        for explainer in ["dfest", *(RIVALS if d <= 128 else [])]:
            frame, cost = trials(dims=d, seeds=10 if d <= 128 else 3, explainers=explainer)
            seconds, queries, calls = frame[["seconds", "queries", "calls"]].median()
            ours = ours or seconds
            exact = f"{(frame.ranking_loss == 0).mean():.0%}"
            costs = [f"{queries:,.0f}", f"{calls:,.0f}", f"{seconds:.4f}", f"{seconds / ours:.1f}"]
            rows.append([str(d), explainer, exact, *costs, f"{cost.megabytes:.0f}"])
    header = ["d", "explainer", "exact", "queries", "calls", "seconds", "over dfest", "peak MB"]
    yield Table("The paper's model", header, rows, "Medians. Memory is the whole command's.")
