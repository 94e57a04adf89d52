"""How often the default search is exact, on seeds that no setting was chosen on."""

from collections.abc import Iterator

from bench.measure import trials
from dfest_cli.reporting.table import Table

FIRST_SEED = 1000
SEEDS = 10
VARIANTS = [
    {"basins": {"real_weights": True, "steepness": 0.2}},
    {"basins": {"real_weights": True, "steepness": 0.5}},
    {"rules": {"min_size": 4, "max_size": 7}},
]


def tables() -> Iterator[Table]:
    seeds = f"{FIRST_SEED}..{FIRST_SEED + SEEDS - 1}:1"
    rows = []
    for models, per_feature in (
        (["linear", "sphere"], [150]),
        (["basins", "rules", *VARIANTS], [300, 600]),
    ):
        for d in (32, 128):
            explainers = {f"{n}d": {"use": "dfest", "max_queries": n * d} for n in per_feature}
            explainers["none"] = {"use": "dfest"}
            frame, _ = trials(model=models, dims=d, seeds=seeds, explainers=explainers)
            for model, lines in frame.groupby("model", sort=False):
                exact = (lines.ranking_loss == 0).groupby(lines.explainer).mean()
                spent = lines.query("explainer == 'none'").queries / d
                shares = [
                    f"{exact[n]:.0%}" if n in exact else ""
                    for n in ("150d", "300d", "600d", "none")
                ]
                rows.append(
                    [model, str(d), *shares, f"{spent.median():.0f}", f"{spent.quantile(0.95):.0f}"]
                )
    header = ["model", "d", "150d", "300d", "600d", "default", "median", "95th percentile"]
    note = f"Share of {SEEDS} seeds with the exact top 8, by budget; then default queries over d."
    yield Table("Exact answers", header, rows, note)

    kinds = {"trained": {"kind": ["logistic", "mlp", "forest", "boosting"]}}
    frame, _ = trials(model=kinds, dims=9, seeds=seeds, explainers="dfest")
    rows = [
        [
            model,
            f"{(lines.instability_ratio == 1).mean():.0%}",
            f"{lines.precision_at_k.mean():.3f}",
            f"{(lines.ranking_loss == 0).mean():.0%}",
            f"{lines.queries.median():,.0f}",
        ]
        for model, lines in frame.query("status == 'ok'").groupby("model", sort=False)
    ]
    header = ["model", "best cluster", "precision@k", "whole top 8", "median queries"]
    yield Table("Trained models, 9 features", header, rows, f"{SEEDS} seeds each.")
