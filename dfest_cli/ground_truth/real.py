"""One row under a real model. Its nearest flip is proved where the solver can read the model."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dfest_cli.config.explain import ExplainSettings
from dfest_cli.core import Explanation, Goal, GroundTruth, Oracle, Predictor, Problem, Space
from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.core.inside import Inside, Unreadable
from dfest_cli.core.oracle import Track
from dfest_cli.errors import UserError
from dfest_cli.stages.case import Case
from dfest_cli.stages.pipeline import run_stages
from dfest_cli.stages.prove import prove
from dfest_cli.stages.search import search


class Real(GroundTruth):
    """`rows` are (n, d) typical rows, and `settings` are those that its trials run under."""

    def __init__(
        self,
        predictor: Predictor,
        space: Space,
        goal: Goal,
        max_radius: float,
        rows: Floats,
        read_inside: Callable[[], Inside],
        settings: ExplainSettings,
    ) -> None:
        super().__init__(len(space.free), max_radius)
        self.space = space
        self.settings = settings
        self._predictor = predictor
        self._goal = goal
        self._rows = rows
        self.read_inside = read_inside

    def oracle(self, track: Track = True, max_queries: int | None = None) -> Oracle:
        return Oracle(self._predictor, self.space, self._goal, max_queries, track)

    def flips(self, offsets: Floats) -> Mask:
        return self.oracle().flips(offsets)

    def background(self, rng: np.random.Generator) -> Floats:
        return self._rows

    def nearest(self) -> Explanation | None:
        problem = Problem(self.oracle(), 0, self.max_radius, self._rows, task="nearest")
        try:
            inside = self.read_inside()
            case = Case(
                problem,
                self.settings.model_copy(update={"exact": True}),
                read_inside=lambda: inside,
            )
            run_stages([case], (search, prove))
        except Unreadable:
            return None
        if not case.is_open:
            raise UserError(case.facts.reason)

        flip = case.explanation.pool.nearest().offsets
        lower_bound = case.explanation.lower_bound
        if self.settings.max_radius and not problem.is_within_radius(flip).all():
            flip = flip[:0]
            if case.facts.proved:
                lower_bound = np.inf
        nearest = Explanation.from_flips(flip, self.space.cost)
        return replace(
            nearest, lower_bound=lower_bound, stopped="done" if case.facts.proved else "time"
        )
