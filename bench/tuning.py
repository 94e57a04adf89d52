"""The peers under other settings than their defaults, on seeds that no leaderboard uses."""

from collections.abc import Iterator

import pandas as pd

from bench.measure import trials
from dfest_cli.reporting.table import Table

SEEDS = "50..57:1"
SCALES = {
    "gradient": {"step": [1e-6, 0.01, 0.05, 0.15, 0.3, 1.0]},
    "lime": {"scale": [1e-4, 0.01, 0.1, 0.3, -0.25, -0.5, -1.0, -2.0]},
    "shap": {"scale": [1e-4, 0.01, 0.1, 0.4, -1.0, -1.5]},
}

# Each of these is changed alone, with the peer's other options at their defaults.
SETTINGS = {
    "deepfool": {"step": [None, 1e-4, 0.01, 0.15, 0.3, 0.6, 1]},
    "bayes-plane": {"noise": [0.01, 0.03, 0.1], "drift": [0.005, 0.06], "rounds": [60, 1000]},
    "surrogate": {
        "data_share": [0.1, 0.3, 0.5],
        "rounds": [60],
        "memory": [150, 500],
        "generations": [1, 3],
        "optimism": [0.45, 2],
    },
    "treecf": {"backend": ["genetic"], "nodes": [20_000, 200_000]},
}
MANHATTAN = {"distance": "manhattan", "scale": "mad"}
MODELS = [
    ("german_credit", "deep", {}),
    ("adult", "logistic", {}),
    ("bike_sharing", "deep", MANHATTAN),
    ("breast_cancer", "deep", {}),
    ("california_housing", "boosting", {}),
    ("adult", "boosting", MANHATTAN),
    ("breast_cancer", "boosting", MANHATTAN),
]


def tables() -> Iterator[Table]:
    yield from scales()
    yield settings()


def settings() -> Table:
    explainers = {
        f"{peer} {option}={value}": {"use": peer, option: value}
        for peer, options in SETTINGS.items()
        for option, values in options.items()
        for value in values
    }
    trees = {"trees": 300, "exact_seconds": 3}
    models = [
        {"table": {"data": data, "kind": kind, **trees, "explain": {**costs, "places": "none"}}}
        for data, kind, costs in MODELS
    ]
    frame, _ = trials(2, model=models, seeds=SEEDS, max_queries=[150, 1000], explainers=explainers)
    frame["kind"] = frame.model.str.contains("boosting").map({True: "trees", False: "smooth"})
    means = frame.pivot_table("nearness", "explainer", ["kind", "max_queries"], sort=False)
    header = ["setting", *(f"{kind}, {queries}" for kind, queries in means.columns), "ms"]
    times = 1000 * frame.groupby("explainer").seconds.mean()
    rows = [
        [name, *(f"{value:.3f}".replace("nan", "") for value in line), f"{times[name]:.0f}"]
        for name, line in means.iterrows()
    ]
    return Table("Mean nearness, by kind of model and budget", header, rows)


def scales() -> Iterator[Table]:
    kinds = ["logistic", "mlp", "forest", "boosting"]
    models = [
        {"table": {"data": name, "kind": kinds, "trees": 20}} for name in ("german_credit", "adult")
    ]
    models += ["linear", "sphere", "rules", {"trained": {"kind": kinds, "dims": 6}}]
    tracks = [True, "rounded", False]
    frame, _ = trials(
        2, model=models, dims=24, seeds=SEEDS, max_queries=1500, scores=tracks, explainers=SCALES
    )
    frame = frame[frame.status == "ok"]
    is_smooth = ~frame.model.str.contains("forest|boosting")
    signal = pd.Series("steps", frame.index).mask(is_smooth, "smooth")
    signal = signal.mask(is_smooth & frame.model.str.startswith("table"), "mixed")
    signal = signal.mask(frame.scores == "rounded", "steps").mask(frame.scores == "false", "labels")
    quality = frame[["precision_at_k", "nearness"]].mean(axis=1)
    for name, options in SCALES.items():
        own = frame.explainer == name
        means = quality[own].groupby([signal, frame[next(iter(options))]]).mean().unstack()
        rows = [[kind, *(f"{value:.3f}" for value in line)] for kind, line in means.iterrows()]
        note = "The mean of precision and nearness. A negative scale is a multiple of the usual."
        yield Table(name, ["signal", *(f"{scale:g}" for scale in means.columns)], rows, note)
