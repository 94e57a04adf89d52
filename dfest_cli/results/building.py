"""Puts what the stages found for a row into the user's own units."""

from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from dfest_cli.core.flips import FlipPool
from dfest_cli.features.feature import Feature
from dfest_cli.features.schema import Schema
from dfest_cli.results.flip import Flip
from dfest_cli.results.row import RowResult
from dfest_cli.search.advice.ranges import Range
from dfest_cli.stages.case import Case
from dfest_cli.statuses import OK


def result_of(case: Case, blank: RowResult, schema: Schema, row: int) -> RowResult:
    """`blank` says which row this is, and `row` is its number in the schema."""
    result = replace(blank, held=schema.held(row), **case.facts.facts())
    if result.status != OK:
        return result

    def flips_of(pool: FlipPool) -> list[Flip]:
        return _flips(case, pool, schema, row, blank.origin)

    pool = case.explanation.pool
    lists = [pool.nearest(), pool.simplest(case.settings.max_changes), pool.interactions()]
    (result.nearest,), result.simplest, result.interactions = map(flips_of, lists)
    if case.options:
        pairs = zip(flips_of(case.options), case.ranges, strict=True)
        result.options = [_with_ranges(flip, ranges, schema) for flip, ranges in pairs]
    return result


def _flips(case: Case, pool: FlipPool, schema: Schema, row: int, origin: Any) -> list[Flip]:
    space = case.space
    points = space.completed(pool.points)
    causes = case.judge.causes(points) if case.judge else [None] * len(pool)
    flips = []
    for at, (offset, point) in enumerate(zip(pool.offsets, points, strict=True)):
        largest_first = np.argsort(-np.abs(offset), kind="stable")[: space.changes(offset)]
        moved = space.free[largest_first].tolist()
        differs = space.moved(point)
        following = [each.at for each in schema.derivations if differs[each.at]]
        label = pool.labels[at]
        synergy = float(pool.synergies[at])
        flip = Flip(
            tuple(schema.change(row, each, float(point[each])) for each in moved),
            float(pool.distances[at]),
            label.item() if isinstance(label, np.generic) else label,
            None if np.isnan(synergy) else synergy,
            origin,
            following=tuple(schema.change(row, each, float(point[each])) for each in following),
            unusual=causes[at],
        )
        flips.append(flip)
    return flips


def _with_ranges(option: Flip, by_place: Mapping[int, Range], schema: Schema) -> Flip:
    if not by_place:
        return option
    signs = {change.feature: change.sign for change in option.changes}
    ranges, open_ended = {}, []
    for at, (low, high, _) in by_place.items():
        feature = schema.features[at]
        ranges[feature.name] = _shown(feature, low), _shown(feature, high)
        least, most = getattr(feature, "extent", (-np.inf, np.inf))
        rises = signs[feature.name] > 0
        if (rises and high >= most) or (not rises and low <= least):
            open_ended.append(feature.name)
    source = "trees" if all(each.is_read for each in by_place.values()) else "sampled"
    return replace(option, ranges=ranges, open_ended=tuple(open_ended), ranges_from=source)


def _shown(feature: Feature, value: float) -> Any:
    shown = feature.shown(float(value))
    return float(shown) if isinstance(shown, Decimal) else shown
