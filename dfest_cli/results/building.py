"""Puts what the stages found for a row into the user's own units."""

from dataclasses import replace

import numpy as np

from dfest_cli.core.flips import FlipPool
from dfest_cli.features.schema import Schema
from dfest_cli.results.flip import Flip
from dfest_cli.results.row import RowResult
from dfest_cli.stages.case import Case
from dfest_cli.statuses import OK


def result_of(case: Case, blank: RowResult, schema: Schema, row: int) -> RowResult:
    """`blank` says which row this is, and `row` is its number in the schema."""
    result = replace(blank, held=schema.held(row), **case.facts.facts())
    if result.status != OK:
        return result

    def flips_of(pool: FlipPool) -> list[Flip]:
        flips = []
        for at, offset in enumerate(pool.offsets):
            largest_first = np.argsort(-np.abs(offset), kind="stable")[: case.space.changes(offset)]
            moved = case.space.free[largest_first].tolist()
            changes = [schema.change(row, each, float(pool.points[at, each])) for each in moved]
            label = pool.labels[at]
            synergy = float(pool.synergies[at])
            flip = Flip(
                tuple(changes),
                float(pool.distances[at]),
                label.item() if isinstance(label, np.generic) else label,
                None if np.isnan(synergy) else synergy,
                blank.origin,
            )
            flips.append(flip)
        return flips

    pool = case.explanation.pool
    (result.nearest,) = flips_of(pool.nearest())
    result.simplest = flips_of(pool.simplest(case.settings.max_changes))
    result.interactions = flips_of(pool.interactions())
    return result
