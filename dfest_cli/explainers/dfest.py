"""The default search."""

from typing import Annotated

import numpy as np
from pydantic import Field

from dfest_cli.config.values import AstarBudget, Precursors
from dfest_cli.core import Explanation, Problem
from dfest_cli.search.clusters.run import find_clusters
from dfest_cli.search.clusters.search import ClusterSearch
from dfest_cli.search.clusters.tuning import PRECURSORS
from dfest_cli.stages.teams import Seeker, seek_alone


def explain(
    problem: Problem,
    rng: np.random.Generator,
    *,
    precursors: Annotated[Precursors, Field(description="random rays to start from")] = PRECURSORS,
    astar_budget: Annotated[
        AstarBudget | None, Field(description="most clusters whose neighbours are listed")
    ] = None,
) -> Explanation:
    """This project's search. It uses scores where there are any, and labels where not."""
    if problem.task == "nearest":
        return seek_alone(Seeker(problem), rng)
    search = ClusterSearch(
        problem.n_features,
        problem.top_k,
        problem.max_radius,
        rng,
        precursors,
        astar_budget,
        problem.oracle.enter_phase,
    )
    return find_clusters(problem, search)
