"""Under `durable`, replaces each row's flips by ones that survive nudges."""

from collections.abc import Sequence

import numpy as np

from dfest_cli.core import Explanation
from dfest_cli.core.arrays import Floats
from dfest_cli.core.calls import Dialogue
from dfest_cli.core.nudges import Nudger
from dfest_cli.search.durable import lasting, lengthened
from dfest_cli.stages.case import Case, side_by_side
from dfest_cli.stages.shares import queries_after_advice

# Hardening leaves this share of the queries, and a few more, for the checks.
CHECKS_SHARE = 0.03
CHECKS_AT_LEAST = 16


def harden(cases: Sequence[Case]) -> None:
    side_by_side(_harden, [case for case in cases if case.is_open])


def _harden(case: Case) -> Dialogue[None]:
    settings, pool = case.settings, case.explanation.pool
    if not settings.durable:
        return
    left = case.oracle.budget.left - queries_after_advice(case)
    queries = max(0, (1 - CHECKS_SHARE) * left - CHECKS_AT_LEAST)
    oracle = case.oracle.lend("harden", queries, labels_only=True)
    rng = np.random.default_rng(settings.seed)

    options: list[Floats] = []
    for_options = oracle.lend("options", queries / 2)
    for option in case.routes:
        steps = lengthened(Nudger(case.usual_space, settings.durable, rng), option)
        options.extend((yield from for_options.ask_in_turn(steps)))

    best = np.concatenate([pool.nearest().offsets, pool.simplest(settings.max_changes).offsets])
    hardened: list[Floats] = []
    nudger = Nudger(case.space, settings.durable, rng)
    yield from oracle.ask_in_turn(lasting(case.problem, best, nudger, hardened))
    d = case.problem.n_features
    flips = np.reshape([*hardened, *options], (-1, d))
    if settings.options:
        case.routes = flips
    case.explanation = Explanation.empty(d).joined_by(flips, case.space.cost)
