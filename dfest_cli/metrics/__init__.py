"""The built-in metrics. Each file here lists its own as `METRICS`, and needs no other edit.

All are tie-aware; docs/method.md defines them.
"""

from importlib import import_module
from pkgutil import iter_modules

from dfest_cli.core import Metric

_LEADING = [
    "ranking_loss",
    "precision",
    "instability",
    "agreement",
    "nearness",
    "plausibility",
    "durability",
]
_FILES = dict.fromkeys([*_LEADING, *(module.name for module in iter_modules(__path__))])
METRICS: list[Metric] = [
    metric for file in _FILES for metric in import_module(f"{__name__}.{file}").METRICS
]
# Columns of trials.csv, which no option or further metric may replace.
TAKEN_NAMES = {metric.name for metric in METRICS} | {
    *("model", "dims", "seed", "explainer", "status", "reason", "saw", "scores", "task", "variant"),
    *("queries", "calls", "seconds", "distance", "reference", "trials", "failed", "skipped"),
    *("overran", "scored"),
}
