"""Problems that show more than the oracle does. The tables mark the explainers that get them."""

from collections.abc import Callable
from dataclasses import dataclass

from dfest_cli.core import Explanation, Problem, Truth
from dfest_cli.core.inside import Inside
from dfest_cli.search.guides.chart import Chart


@dataclass(frozen=True, kw_only=True)
class InsideProblem(Problem):
    """`read_inside` gives the model's trees or weights, or raises `Unreadable`."""

    read_inside: Callable[[], Inside]


@dataclass(frozen=True, kw_only=True)
class OpenProblem(Problem):
    """Only `exact` is given this."""

    truth: Truth
    nearest: Explanation | None


@dataclass(frozen=True, kw_only=True)
class SharedProblem(Problem):
    """`chart` is what a survey of the model found, which a batch of rows pays for together."""

    chart: Chart
