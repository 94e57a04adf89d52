"""Under `durable`, replaces each row's flips by ones that survive nudges."""

from collections.abc import Sequence

import numpy as np

from dfest_cli.core import Explanation
from dfest_cli.core.arrays import Floats
from dfest_cli.core.budget import Budget
from dfest_cli.core.calls import Dialogue
from dfest_cli.core.steps import relay
from dfest_cli.search.asking import by_labels, limited
from dfest_cli.search.durable import lasting
from dfest_cli.stages.case import Case, side_by_side

# Hardening leaves this share of the queries, and a few more, for the checks.
CHECKS_SHARE = 0.03
CHECKS_AT_LEAST = 16


def harden(cases: Sequence[Case]) -> None:
    side_by_side(_harden, [case for case in cases if case.is_open])


def _harden(case: Case) -> Dialogue[None]:
    settings, pool = case.settings, case.explanation.pool
    if not settings.durable:
        return
    best = np.concatenate([pool.nearest().offsets, pool.simplest(settings.max_changes).offsets])
    queries = (1 - CHECKS_SHARE) * case.oracle.budget.left - CHECKS_AT_LEAST
    oracle = case.oracle.lend("harden", labels_only=True)

    hardened: list[Floats] = []
    rng = np.random.default_rng(settings.seed)
    steps = by_labels(lasting(case.problem, best, settings.durable, rng, hardened))
    yield from relay(limited(steps, Budget(queries)), oracle.ask_margins)

    d = case.problem.n_features
    case.explanation = Explanation.empty(d).joined_by(
        np.reshape(hardened, (-1, d)), case.space.cost
    )
