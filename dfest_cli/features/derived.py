"""Columns that follow others by a formula. No search moves one, and following costs nothing."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from dfest_cli.cells import number
from dfest_cli.config.constraints import Constraint, MaxChange
from dfest_cli.config.names import position_of
from dfest_cli.config.source import Source, flat
from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.core.moves import differing_cells
from dfest_cli.errors import suggest
from dfest_cli.features.categories import Category
from dfest_cli.features.feature import DERIVED, Feature, Refuse
from dfest_cli.features.formulas import Formula, Terms, Text
from dfest_cli.features.numbers import Number
from dfest_cli.features.rules import Condition, worked_out

NOISE = 1e-6  # Many tables have been through float32, which loses this share of a value.
_OF_A_DERIVED_NUMBER = {"fixed", "min", "max", "direction", "max_change", "whole", "scale"}


@dataclass(frozen=True, eq=False)
class Derivation:
    """
    Attributes:
        at: the place in a point of the column that follows.
        inputs, old_inputs: the places that its formula reads, as `Terms` has them.
    """

    at: int
    feature: Number | Category
    formula: Formula
    inputs: list[int]
    old_inputs: list[int]
    text: str

    @property
    def reads(self) -> list[int]:
        return [*self.inputs, *self.old_inputs]

    def is_due(self, old: Floats, points: Floats) -> Mask:
        """Whether an input has changed. A gap or a special code stays as it is all the same."""
        has_changed = differing_cells(old[:, self.inputs], points[:, self.inputs]).any(axis=1)
        return np.asarray(has_changed & _is_known(self.feature, old[:, self.at]))

    def values(self, old: Floats, points: Floats) -> Floats:
        """As its column would hold them."""
        values: Floats = worked_out(self.formula, old, points).astype(float)
        feature = self.feature
        if not isinstance(feature, Number):
            return values
        values = values - feature.base
        if feature.whole or feature.places is not None:
            values = np.round(values, feature.places or 0) + 0.0  # Adding 0 turns -0 into 0.
        with np.errstate(over="ignore"):
            return values.astype(feature.narrow or float).astype(float)


def is_allowed(each: Derivation, features: Sequence[Feature], row: Floats, points: Floats) -> Mask:
    """Whether it can follow to a value that its constraints allow, in points where it has."""
    derived, own, values = features[each.at], row[each.at], points[:, each.at]
    if not _is_known(derived, row[[each.at]])[0]:
        return np.ones(len(points), dtype=bool)
    if not _are_known(features, each.reads, row[None])[0]:
        return np.zeros(len(points), dtype=bool)
    is_admitted = _is_known(derived, values)
    if isinstance(derived, Number):
        is_admitted[is_admitted] = derived.admits(own, values[is_admitted])
    return np.asarray(is_admitted | (values == own))


def followed(derivations: Sequence[Derivation], rows: Floats, points: Floats) -> Floats:
    """The points with every derived column worked out. Each names its row in its last place."""
    old = rows[points[:, -1].astype(np.intp)]
    points = points.copy()
    for each in derivations:
        values = each.values(old, points)
        points[:, each.at] = np.where(each.is_due(old, points), values, old[:, each.at])
    return points


def as_derived(feature: Feature, rules: Constraint, refuse: Refuse) -> Feature:
    """It is held, and its constraints bound what its inputs may do. The data's range does not."""
    if isinstance(feature, Number):
        if odd := sorted(rules.given - _OF_A_DERIVED_NUMBER - {"special"}):
            raise refuse(f"it is derived, so it has no {odd[0]}. Write a rule under `require`")
        limit = MaxChange(0) if rules.fixed else feature.max_change
        return replace(feature, held=DERIVED, levels=None, seen=feature.capacity, max_change=limit)
    if rules.given:
        raise refuse("it is derived, and so only follows. Write a rule under `require`")
    return replace(feature, held=DERIVED)


def derivations_of(
    formulas: Mapping[Any, str], features: Sequence[Feature], source: Source
) -> list[Derivation]:
    """Each comes after those that it reads."""
    by_place: dict[int, Derivation] = {}
    for name, text in formulas.items():
        refuse = partial(source.error, ("derived", flat(name)))
        derivation = _derivation(name, text, features, refuse)
        if by_place.setdefault(derivation.at, derivation) is not derivation:
            raise refuse("this column has two formulas. Keep one")
    try:
        order = list(TopologicalSorter({at: d.inputs for at, d in by_place.items()}).static_order())
    except CycleError as cycle:
        names = [flat(features[at].name) for at in reversed(cycle.args[1])]
        message = f"it follows itself: {' needs '.join(names)}. Write old(...) for one of those"
        raise source.error(("derived", names[0]), message) from None
    return [by_place[at] for at in order if at in by_place]


def _derivation(name: Any, text: str, features: Sequence[Feature], refuse: Refuse) -> Derivation:
    names = [feature.name for feature in features]
    at = position_of(name, names)
    if at is None:
        raise refuse(f"'{name}' is no feature. {suggest(name, names)}")
    feature, parsed = features[at], Text(text, refuse)
    is_yes_no = isinstance(feature, Category) and feature.kind == "yes/no"
    if not isinstance(feature, Number | Category) or not (is_yes_no or isinstance(feature, Number)):
        raise refuse(f"it is a {feature.kind} column. Only a number or a yes/no column can follow")

    reader: Condition | Terms
    if is_yes_no or isinstance(parsed.tree, ast.Compare | ast.BoolOp):
        reader = Condition(text, features, refuse)
        formula = reader.truth
    else:
        reader = Terms(parsed, features)
        with parsed.refusing_what_is_amiss():
            formula = reader.number(reader.term(parsed.tree))
    if not reader.columns:
        raise parsed.refuse("no column is named outside old. Add the one that it follows")
    return Derivation(at, feature, formula, sorted(set(reader.columns)), reader.old_columns, text)


def refuse_disagreement(
    derivation: Derivation, features: Sequence[Feature], rows: Floats, table: str, source: Source
) -> None:
    """`rows` are points of the `table`. One with a gap or a special code proves nothing."""
    feature, own = derivation.feature, rows[:, derivation.at]
    is_known = _are_known(features, [derivation.at, *derivation.reads], rows)

    def worked(points: Floats) -> Floats:
        values = worked_out(derivation.formula, points, points).astype(float)
        return np.asarray(values - getattr(feature, "base", 0))

    expected = worked(rows)
    with np.errstate(invalid="ignore"):
        allowed = NOISE * np.abs(own)
        if isinstance(feature, Number):
            allowed += 0.5 if feature.whole else feature.rounding
            # It may have been worked out before its inputs were rounded.
            for at in derivation.inputs:
                shifted = rows.copy()
                shifted[:, at] += getattr(features[at], "rounding", 0) + NOISE * np.abs(rows[:, at])
                allowed += np.nan_to_num(np.abs(worked(shifted) - expected), posinf=0)
        is_off = np.isfinite(expected) & (np.abs(expected - own) > allowed)
    wrong = np.flatnonzero(is_known & is_off)
    if len(wrong):
        first, name = wrong[0], flat(feature.name)
        given, found = (number(float(f"{each[first]:.8g}")) for each in (expected, own))
        raise source.error(
            ("derived", name),
            f"`{derivation.text}` gives {given} for row {first} of {table}, which has {found}. "
            f"They disagree in {len(wrong):,} of {is_known.sum():,} rows. Mend the formula, or "
            f"start from the row's own value, as in old({name}) + x - old(x)",
        )


def _are_known(features: Sequence[Feature], columns: list[int], rows: Floats) -> Mask:
    return np.asarray(np.all([_is_known(features[at], rows[:, at]) for at in columns], axis=0))


def _is_known(feature: Feature, values: Floats) -> Mask:
    return np.asarray(np.isfinite(values) & ~np.isin(values, getattr(feature, "special", ())))
