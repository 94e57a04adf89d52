"""Whatever offsets a search tries, the points that the model is sent obey every constraint."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.source import Source
from dfest_cli.core import Space
from dfest_cli.core.moves import Axis, Rule
from dfest_cli.models.model import Model
from dfest_cli.problems.subject import prepare
from dfest_cli.stages.rounding import rounded


def subject_of(table, **settings):
    return prepare(Model(len), table, table, ExplainSettings(**settings), Source())


@given(st.integers(0, 199), st.sampled_from([0.05, 0.4, 5]), st.booleans())
def test_projected_offsets_obey_every_constraint(applicants, row, spread, bounded):
    subject = subject_of(
        applicants.table, **applicants.settings, bounds="data" if bounded else None
    )
    space = subject.schema.space(row)
    wanted = np.random.default_rng(row).normal(scale=spread, size=(200, len(space.free)))
    offsets = space.project(wanted)
    # Only a number of the rule on amount and income may grow, to keep that rule.
    grows = (np.abs(offsets) > np.abs(wanted) * (1 + 1e-8)).any(axis=0)
    assert {subject.schema.features[at].name for at in space.free[grows]} <= {"amount", "income"}
    assert np.array_equal(space.project(offsets), offsets)
    assert space.encode(space.decode(offsets)) == pytest.approx(offsets)
    for points in (space.decode(offsets), rounded(space, offsets, np.full(200, 0.02))):
        distances = applicants.check(subject.schema.frame(points), [row] * 200)
        assert space.distance(space.encode(points)) == pytest.approx(distances)


def test_mending_one_rule_does_not_leave_another_broken():
    # Undoing the second rule's columns takes away the value that the first rule leans on.
    rules = [
        Rule([0, 1], lambda points: points[:, 0] <= points[:, 1]),
        Rule([1, 2], lambda points: points[:, 1] <= points[:, 2]),
    ]
    space = Space(np.zeros(3), [Axis(column, 1.0) for column in range(3)], rules)
    assert space.project(np.array([[1.0, 2, 0], [1, 2, 3]])).tolist() == [[0, 0, 0], [1, 2, 3]]
