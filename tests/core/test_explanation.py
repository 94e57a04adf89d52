"""An explanation, and the selections from its pool of flips."""

from dfest_cli.core import Explanation


def test_flips_keep_the_nearest_of_each_cluster():
    explanation = Explanation.from_flips([[3, 0.1], [0, -2], [1, 0]])
    assert explanation.clusters.tolist() == [[1, 0], [0, -1]]
    assert explanation.distances.tolist() == [1, 2]
