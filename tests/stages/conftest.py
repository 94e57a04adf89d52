import numpy as np
import pytest

from dfest_cli.config.explain import ExplainSettings
from dfest_cli.core import Explanation, Goal, Oracle, Predictor, Problem, Space
from dfest_cli.stages.case import Case
from dfest_cli.stages.label import label


@pytest.fixture
def case_of():
    """A labelled case at the origin of three numbers, with the given flips as if just found."""

    def make(decide, flips=(), *, score=None, follows=True, goal=None, space=None, **settings):
        settings = ExplainSettings(**{"max_queries": 2000} | settings)
        space = space or Space.around(np.zeros(3), 1.0)
        model = Predictor(decide, score, follows)
        oracle = Oracle(model, space, goal or Goal(), settings.max_queries)
        background = np.random.default_rng(0).normal(size=(50, len(space.free)))
        case = Case(Problem(oracle, settings.top_k, 10, background, "nearest"), settings)
        label([case])
        found = np.reshape(flips, (len(flips), len(space.free))).astype(float)
        case.explanation = Explanation.from_search(found[:0], found, space.cost)
        return case

    return make
