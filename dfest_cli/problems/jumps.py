"""Has a pipeline's steps surveyed over all the values that a table's rows may take."""

from dataclasses import replace

import numpy as np

from dfest_cli.core.arrays import Floats
from dfest_cli.core.calls import ModelFailed
from dfest_cli.core.inside import Inside, Unreadable
from dfest_cli.features.categories import Category
from dfest_cli.features.numbers import Number
from dfest_cli.features.schema import Schema
from dfest_cli.search.exact.survey import Surveyed, jumps_of

ROWS_TRIED_ALONE = 4


def with_jumps(inside: Inside, schema: Schema, background: Floats) -> Inside:
    if inside.doubt is None:
        return inside
    points = np.vstack([schema.points, background])
    features = []
    for at, feature in enumerate(schema.features):
        if isinstance(feature, Category) and not feature.held and feature.allowed:
            features.append(Surveyed(at, np.array(feature.allowed, dtype=float)))
        elif isinstance(feature, Number) and not feature.held:
            features += _of_number(feature, at, points[:, at])

    # The last column names the row that gives the held cells. The steps may fail on some rows.
    width = len(schema.features) + 1
    rows = np.arange(len(schema.rows), dtype=float)
    for chosen in (rows, *rows[:ROWS_TRIED_ALONE, None]):
        surveyed = [*features, Surveyed(width - 1, chosen)]
        try:
            jumps = jumps_of(inside.matrix, width, surveyed, inside.doubt)
        except ModelFailed as failure:
            cause = str(failure)
        else:
            return replace(inside, jumps=jumps, doubt=None)
    raise Unreadable(f"{inside.doubt.name}, as the steps fail on a value in range ({cause})")


def _of_number(number: Number, at: int, values: Floats) -> list[Surveyed]:
    if number.levels:
        return [Surveyed(at, np.array(number.levels), is_number=True)]
    known = np.unique(values[np.isfinite(values) & ~np.isin(values, number.special)])
    if not len(known):
        return []
    axis = number.widest_axis(at, known[0], known[-1])
    return [Surveyed(at, np.unique(known.clip(axis.lowest, axis.highest)), True, axis)]
