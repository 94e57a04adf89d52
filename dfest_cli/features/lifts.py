"""The constraints that a user has set, each as the schema that there would be without it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from dfest_cli.cells import display_name, number
from dfest_cli.core import Space
from dfest_cli.core.arrays import Floats
from dfest_cli.features.categories import Category
from dfest_cli.features.feature import BY_CONSTRAINT, DERIVED, Feature
from dfest_cli.features.numbers import Number
from dfest_cli.features.schema import Schema

MOST_VALUES = 200  # A fixed category may have any number, and only so many could be tried.
# These are the reasons that `categories: fixed` gives.
_HELD_AS_CATEGORIES = ("text", "category", "yes/no")


class Lift(NamedTuple):
    """
    Attributes:
        name: the constraint, in words.
        columns: the places in a point that it holds back.
        space: makes the row's space without it.
        real_rows: points of the data.
    """

    name: str
    columns: list[int]
    space: Callable[[], Space]
    real_rows: Floats


class Lifter(NamedTuple):
    """As a `Lift`, for any row."""

    name: str
    columns: list[int]
    schema: Callable[[], Schema]


def lifters_of(schema: Schema) -> Iterator[Lifter]:
    """The rules come first, as there may be too many fixed features to try them all."""
    for condition in schema.conditions:
        others = [each for each in schema.conditions if each is not condition]
        without = partial(schema.varied, conditions=others)
        yield Lifter(f"the rule `{condition.text}`", schema.with_inputs(condition.columns), without)
    by_feature = sorted(enumerate(schema.features), key=lambda each: bool(each[1].held))
    for at, feature in by_feature:
        for words, freer in _freer(feature):
            name = f"{display_name(feature.name)} {words}"
            yield Lifter(name, schema.with_inputs([at]), partial(schema.with_feature, at, freer))


def data_ends_of(schema: Schema) -> dict[tuple[int, float], str]:
    """By a number's place and a value at which only the data bounds it, that bound in words."""
    ends = {}
    for at, feature in enumerate(schema.features):
        if isinstance(feature, Number) and not feature.held and not feature.has_other_values:
            name = f"{display_name(feature.name)} stays in the data's range"
            for end, given in zip(feature.seen, (feature.lowest, feature.highest), strict=True):
                if np.isinf(given):
                    ends[at, end] = name
    return ends


def _freer(feature: Feature) -> Iterator[tuple[str, Feature]]:
    if isinstance(feature, Number):
        yield from _freer_numbers(feature)
    elif isinstance(feature, Category) and feature.held in (BY_CONSTRAINT, *_HELD_AS_CATEGORIES):
        yield "is fixed", replace(feature, held="", allowed=feature.known[:MOST_VALUES], stuck=())
    elif isinstance(feature, Category) and not feature.held:
        if feature.direction:
            yield f"may only go {feature.direction}", replace(feature, direction=None)
        if others := sorted(set(feature.known) - set(feature.allowed)):
            freed = tuple(sorted([*feature.allowed, *others[:MOST_VALUES]]))
            yield "may take only some values", replace(feature, allowed=freed)


def _freer_numbers(feature: Number) -> Iterator[tuple[str, Feature]]:
    if feature.held == BY_CONSTRAINT and feature.has_scale:
        yield "is fixed", replace(feature, held="")
    if feature.held not in ("", DERIVED):
        return
    if feature.direction:
        yield f"may only go {feature.direction}", replace(feature, direction=None)
    if feature.max_change:
        yield f"may change by at most {feature.max_change}", replace(feature, max_change=None)
    if feature.lowest > -np.inf:
        words = f"has a min of {number(feature.base + feature.lowest)}"
        yield words, replace(feature, lowest=-np.inf)
    if feature.highest < np.inf:
        words = f"has a max of {number(feature.base + feature.highest)}"
        yield words, replace(feature, highest=np.inf)
    if feature.step:
        yield f"moves in steps of {number(feature.step)}", replace(feature, step=0.0)
    if feature.has_other_values:
        yield "may take only some values", replace(feature, levels=None, seen=feature.extent)
