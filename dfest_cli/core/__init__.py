"""The whole plug-in interface: what an explainer receives and returns, and what a family builds."""

from dfest_cli.core.clusters import cluster_of, directions
from dfest_cli.core.explanation import Explanation
from dfest_cli.core.ground_truth import GroundTruth
from dfest_cli.core.oracle import BudgetExceeded, CannotRun, Oracle
from dfest_cli.core.problem import Problem

__all__ = [
    "BudgetExceeded",
    "CannotRun",
    "Explanation",
    "GroundTruth",
    "Oracle",
    "Problem",
    "cluster_of",
    "directions",
]
