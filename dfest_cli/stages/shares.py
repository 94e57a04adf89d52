"""What a row's search must leave of its budget for the stages after it."""

from dfest_cli.config.explain import ExplainSettings
from dfest_cli.stages.case import Case

# Options get so many queries on top of the usual budget, and at most this share of a given one.
FOR_OPTIONS, FOR_EACH_OPTION, FOR_EACH_FEATURE = 2000, 1000, 100
OPTIONS_SHARE = 0.6
RANGES_SHARE = 0.35  # This is of the options' queries.
FOR_THE_OBSTACLE, OBSTACLE_SHARE = 400, 0.05


def usual_queries_for_options(settings: ExplainSettings, n_features: int) -> int:
    if not settings.options:
        return 0
    return FOR_OPTIONS + FOR_EACH_OPTION * settings.options + FOR_EACH_FEATURE * n_features


def queries_for_options(case: Case) -> float:
    usual = usual_queries_for_options(case.settings, case.space.n_moving)
    if case.settings.max_queries is None:
        return usual
    return min(usual, OPTIONS_SHARE * case.oracle.budget.limit)


def queries_after_advice(case: Case) -> float:
    """For the options' checks and their ranges."""
    return RANGES_SHARE * queries_for_options(case)


def queries_for_the_obstacle(case: Case) -> float:
    """Nobody knows yet if it will have a flip. If not, it also has what its checks would take."""
    return min(FOR_THE_OBSTACLE, OBSTACLE_SHARE * case.oracle.budget.limit) if case.lifts else 0
