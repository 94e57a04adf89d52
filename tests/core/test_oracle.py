"""The oracle counts every row that it sends, and keeps the budget."""

import numpy as np
import pytest

from dfest_cli.core import BudgetExceeded, Oracle, Predictor
from dfest_cli.core.goal import StatedGoal
from dfest_cli.core.space import offsets_only


def test_the_oracle_counts_chunks_and_keeps_the_budget():
    sizes = []
    model = Predictor(lambda z: sizes.append(len(z)) or z[:, 0] > 0)
    oracle = Oracle(model, offsets_only(1024), StatedGoal(), max_queries=3000)
    oracle.enter_phase("first")
    assert oracle.flips(np.ones((2500, 1024))).all()
    with pytest.raises(BudgetExceeded):
        oracle.flips(np.ones((501, 1024)))
    assert (oracle.queries, oracle.calls, oracle.phases["first"].queries) == (2500, 3, 2500)
    assert sizes == [1024, 1024, 452]
