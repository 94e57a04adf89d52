"""What counts as a flip, and as the same answer."""

import numpy as np
import pytest

from dfest_cli.core.goal import Goal, RangeGoal


def test_a_probability_at_the_threshold_is_in_the_positive_class():
    goal = Goal(own=np.array([0]), threshold=0.25)
    probabilities = np.array([[0.75, 0.25], [0.76, 0.24]])
    assert goal.labels(probabilities).tolist() == [1, 0]
    assert goal.score(probabilities)[0] == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("lowest", "value", "other", "is_same"),
    [
        (1, 0.0, 1e-7, True),
        (1, 0.0, 1e-5, False),
        (3e5, 2e5, 2e5 + 1, True),
        (3e-9, 1e-9, 2e-9, False),
    ],
)
def test_a_regressors_values_are_the_same_within_noise(lowest, value, other, is_same):
    goal = RangeGoal(lowest=lowest)
    assert goal.same(np.array([value]), np.array([other])).tolist() == [is_same]
