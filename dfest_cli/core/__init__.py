"""The whole plug-in interface: what an explainer receives and returns, and what a family builds."""

from dfest_cli.core.budget import BudgetExceeded, CannotRun
from dfest_cli.core.clusters import cluster_of, directions
from dfest_cli.core.cost import Cost
from dfest_cli.core.explanation import Explanation
from dfest_cli.core.goal import Goal
from dfest_cli.core.metric import Metric
from dfest_cli.core.oracle import Oracle
from dfest_cli.core.predictor import Predictor
from dfest_cli.core.problem import Problem
from dfest_cli.core.space import Space
from dfest_cli.core.truth import GroundTruth, Truth

__all__ = [
    "BudgetExceeded",
    "CannotRun",
    "Cost",
    "Explanation",
    "Goal",
    "GroundTruth",
    "Metric",
    "Oracle",
    "Predictor",
    "Problem",
    "Space",
    "Truth",
    "cluster_of",
    "directions",
]
