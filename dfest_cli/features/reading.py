"""Reads each column as the kind of feature that is safe for it, under the user's constraints."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from dfest_cli.config.constraints import OF_A_NUMBER, Constraint, constraints_of
from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.names import position_of, positions_of
from dfest_cli.config.scales import scale_name
from dfest_cli.config.source import Source, flat
from dfest_cli.errors import suggest
from dfest_cli.features.categories import Known, constrained, distinct, read_category, usual_cost
from dfest_cli.features.derived import as_derived
from dfest_cli.features.feature import DROPPED, Feature, Refuse
from dfest_cli.features.formulas import Text
from dfest_cli.features.kinds import NEARLY_ALL, kind_of
from dfest_cli.features.number_reading import read_number
from dfest_cli.features.numbers import FEW_VALUES, Number, floats, is_numeric
from dfest_cli.features.one_hot import OF_A_MEMBER, find_groups, read_group


class Dropped(NamedTuple):
    """The positions of the columns that a model ignores. A constraint can override a guess."""

    columns: Set[int] = frozenset()
    is_guess: bool = False


def read_features(
    rows: pd.DataFrame,
    data: pd.DataFrame | None,
    known: Mapping[int, Known],
    settings: ExplainSettings,
    source: Source,
    ignored: Dropped,
    codes_among: Callable[[Sequence[Number]], Set[int]] | None = None,
) -> list[Feature]:
    """In the order of the columns.

    `known` has those that the model is known to take as categories. `codes_among` asks it about
    others, and gives their positions.
    """
    if data is None and scale_name(settings.scale):
        remedy = "Give `data`, or a scale for each column"
        raise source.error(("scale",), f"{settings.scale} is measured on a table. {remedy}")
    names, table = list(rows.columns), rows if data is None else data
    groups = _groups(names, data, settings, source)
    rules = constraints_of(settings, names, groups, source)
    dropped = {at for at in ignored.columns if not (ignored.is_guess and rules[at].asks_to_move)}
    derived = set(positions_of(settings.derived or (), names))
    calculated = set(positions_of(_names_in_calculations(settings, source), names))
    # The model may see a column only through one that follows it.
    dropped -= derived | set(positions_of(_names_in_derived(settings, source), names))
    free = settings.categories == "free"
    features: list[Feature] = []
    for (name, members), own in zip(groups.items(), rules[len(names) :], strict=True):
        refuse, its = _refuser(name, source), [rules[at] for at in members]
        if any(each.whole is False for each in its):  # the user says that they are shares
            continue
        freed = any(each.fixed is False or each.direction for each in its)
        own = own.model_copy(update={"fixed": True}) if all(e.fixed for e in its) else own
        group = read_group(name, members, table, its, refuse)
        features.append(constrained(group, own, free or freed, usual_cost(settings), refuse))
    grouped = {at for feature in features for at in feature.columns}
    id_at = position_of(settings.id_column, names)
    for at, name in enumerate(names):
        if at == id_at:
            features.append(Feature(name, (at,), "ID", "ID"))
        elif at not in grouped:
            columns = rows.iloc[:, at], None if data is None else data.iloc[:, at]
            # A dropped column is still read, since a rule may name it. It needs no scale.
            own = Constraint(fixed=True) if at in dropped else rules[at]
            if at in derived:
                features.append(_derived(at, *columns, own, settings, source))
            else:
                features.append(_feature(at, *columns, known.get(at), own, settings, source))
    if data is not None and codes_among:
        undecided = [each for each in features if _is_free_number(each, rules[each.columns[0]])]
        undecided = [each for each in undecided if each.columns[0] not in calculated]
        codes = codes_among(undecided)  # type: ignore[arg-type]
        for place, feature in enumerate(features):
            if (at := feature.columns[0]) in codes:
                features[place] = _as_code(feature, rows, data, rules[at], settings, source)
    features.sort(key=lambda feature: min(feature.columns))
    return [
        replace(feature, held=DROPPED) if set(feature.columns) <= dropped else feature
        for feature in features
    ]


def _names_in_derived(settings: ExplainSettings, source: Source) -> set[str]:
    names: set[str] = set()
    for name, text in (settings.derived or {}).items():
        names |= Text(text, partial(source.error, ("derived", flat(name)))).names()
    return names


def _names_in_calculations(settings: ExplainSettings, source: Source) -> set[str]:
    """Those columns are numbers on the user's word, and a trial for codes would break the sums."""
    names = _names_in_derived(settings, source)
    for text in settings.require or ():
        names |= Text(text, partial(source.error, ("require",))).names(of_calculations=True)
    return names


def _derived(
    at: int,
    rows: "pd.Series[Any]",
    data: "pd.Series[Any] | None",
    rules: Constraint,
    settings: ExplainSettings,
    source: Source,
) -> Feature:
    """It is read as a fixed column is, since it needs no scale."""
    as_fixed = rules.model_copy(update={"fixed": True})
    feature = _feature(at, rows, data, None, as_fixed, settings, source)
    return as_derived(feature, rules, _refuser(rows.name, source))


def _refuser(name: Any, source: Source) -> Refuse:
    return partial(source.error, ("constraints", flat(name)))


def _groups(
    names: list[Any], data: pd.DataFrame | None, settings: ExplainSettings, source: Source
) -> dict[Any, list[int]]:
    """Those given, and those guessed among the columns whose constraints allow it."""
    given = _given_groups(settings.one_hot or {}, names, source)
    if data is None:
        return given
    grouped = {at for members in given.values() for at in members}
    apart = grouped | set(positions_of(settings.derived or (), names))
    others = [at for at in range(len(names)) if at not in apart]
    guessed = find_groups(data, others)
    if not guessed:
        return given
    rules = constraints_of(settings, names, given | guessed, source)
    if any(_stands_alone(rules[at]) for members in guessed.values() for at in members):
        guessed = find_groups(data, [at for at in others if not _stands_alone(rules[at])])
    return given | guessed


def _stands_alone(rules: Constraint) -> bool:
    """Whether no dummy column could have these constraints."""
    bounds = [bound for bound in (rules.min, rules.max) if bound is not None]
    return bool(rules.given - OF_A_MEMBER) or any(not 0 <= bound <= 1 for bound in bounds)


def _is_free_number(feature: Feature, rules: Constraint) -> bool:
    """Whether it may move to values that neither the data nor the user has named."""
    is_moving = isinstance(feature, Number) and not feature.held and feature.levels is None
    return is_moving and not rules.given & OF_A_NUMBER


def _as_code(
    number: Feature,
    rows: pd.DataFrame,
    data: pd.DataFrame,
    rules: Constraint,
    settings: ExplainSettings,
    source: Source,
) -> Feature:
    """A category. Given a scale or a direction, it stays a number, among the values seen."""
    at = number.columns[0]
    columns = rows.iloc[:, at], data.iloc[:, at]
    if rules.scale is None and rules.direction is None:
        return _feature(at, *columns, Known(), rules, settings, source)
    among_seen = rules.model_copy(update={"values": distinct(columns[1])})
    return _feature(at, *columns, None, among_seen, settings, source)


def _given_groups(
    given: Mapping[Any, list[Any]], names: list[Any], source: Source
) -> dict[Any, list[int]]:
    groups: dict[Any, list[int]] = {}
    taken: set[int] = set()
    for name, members in given.items():
        refuse = partial(source.error, ("one_hot", flat(name)))
        if position_of(name, names) is not None:
            raise refuse("a column has this name. Give the group another")
        if len(members) < 2:
            raise refuse("a group has two or more columns")
        for member, at in zip(members, positions_of(members, names), strict=True):
            if at is None:
                raise refuse(f"'{member}' is no feature. {suggest(member, names)}")
            if at in taken:
                raise refuse(f"'{member}' is listed twice. Keep one")
            taken.add(at)
            groups.setdefault(name, []).append(at)
    return groups


def _feature(
    at: int,
    rows: "pd.Series[Any]",
    data: "pd.Series[Any] | None",
    known: Known | None,
    rules: Constraint,
    settings: ExplainSettings,
    source: Source,
) -> Feature:
    column, refuse = rows if data is None else data, _refuser(rows.name, source)
    numeric = is_numeric(column)
    if numeric and not is_numeric(rows) and rows.notna().any():
        raise source.error(("rows",), f"'{rows.name}' holds text here, but numbers in the data")
    kind = "category" if numeric else kind_of(column)
    blank = Feature(rows.name, (at,), kind)
    if numeric and known and known.is_guess and rules.given & {*OF_A_NUMBER, "direction"}:
        known = None
    if numeric and known is None and not _is_coded(column, data is not None, rules, refuse):
        refuse = refuse if data is not None else partial(source.error, ("scale",))
        return read_number(blank, column, data is not None, rules, settings, refuse)

    asked = rules.asks_to_move
    if kind in ("date", "other", "missing") and not (asked and types.is_string_dtype(column)):
        if asked:
            raise refuse(f"it is a {kind} column, so it stays fixed. Remove this")
        return replace(blank, held=kind)
    seen = [] if data is None else distinct(data)
    if kind == "text" and not asked and len(seen) > max(FEW_VALUES, NEARLY_ALL * column.count()):
        return replace(blank, kind="ID", held="nearly every cell differs")
    if data is None:  # then only the constraints can say which values there are
        listed = [*(rules.order or ()), *(rules.values or ())]
        seen = pd.to_numeric(pd.Series(listed)).tolist() if numeric else listed
    feature = read_category(blank, seen, distinct(rows), known or Known())
    if feature.kind == "yes/no" and (rules.min, rules.max) in ((0, 1), (0, None), (None, 1)):
        rules = rules.model_copy(update={"min": None, "max": None, "whole": None})
    return constrained(feature, rules, settings.categories == "free", usual_cost(settings), refuse)


def _is_coded(column: "pd.Series[Any]", is_data: bool, rules: Constraint, refuse: Refuse) -> bool:
    """Whether its numbers only name things, as 0 and 1 do in a yes/no column."""
    values = floats(column)
    values = values[~np.isnan(values)]
    if rules.cost and not rules.order and (values % 1).any():
        raise refuse("cost is for categories. To make a number dearer to move, lower its scale")
    if rules.cost or rules.order:
        return True
    is_yes_no = is_data and len(values) and np.isin(values, (0, 1)).all() and np.ptp(values)
    as_number = rules.whole is not None or rules.step or rules.min or rules.max not in (None, 1)
    return bool(is_yes_no and not as_number)
