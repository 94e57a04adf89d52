"""Dummy columns, which move as one category."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from os.path import commonprefix
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from dfest_cli.config.constraints import Constraint
from dfest_cli.config.source import flat, fold
from dfest_cli.core.arrays import Floats
from dfest_cli.core.moves import Axis, Swaps
from dfest_cli.features.categories import Category
from dfest_cli.features.feature import Refuse
from dfest_cli.features.numbers import floats, is_numeric, numpy_dtype

NONE_SET = "(other)"
OF_A_MEMBER = {"fixed", "direction", "scale", "min", "max", "whole"}  # Its column may have these.
_SEPARATOR = re.compile(r"[_=:.\- ]+")
MOST_TRIES = 200_000  # of a column against a part of a group, in the search for exact covers


@dataclass(frozen=True)
class Group(Category):
    members: tuple[tuple[str, Any], ...] = ()  # each column's name, and the level that sets it

    def encode(self, table: pd.DataFrame) -> Floats:
        cells = np.column_stack([floats(table.iloc[:, at]) for at in self.columns])
        codes = np.array([self.levels.index(level) for _, level in self.members], dtype=float)
        counts = np.where(np.isin(cells, (0, 1)), cells, np.nan).sum(axis=1)
        none = self.levels.index(NONE_SET) if NONE_SET in self.levels else np.nan
        return np.select([counts == 1, counts == 0], [cells @ codes, none], np.nan)

    def move(self, at: int, value: float) -> Axis | Swaps | str:
        return "not one-hot" if np.isnan(value) and not self.held else super().move(at, value)

    def cells(self, values: Floats, dtypes: list[Any]) -> list[Any]:
        return [
            (values == self.levels.index(level)).astype(numpy_dtype(dtype))
            for (_, level), dtype in zip(self.members, dtypes, strict=True)
        ]

    def code_of(self, name: Any, refuse: Refuse) -> int:
        by_column = {fold(column): level for column, level in self.members}
        return super().code_of(by_column.get(fold(name), name), refuse)


def read_group(
    name: Any, columns: list[int], table: pd.DataFrame, rules: Sequence[Constraint], refuse: Refuse
) -> Group:
    """`rules` are those of its columns, which say whether each may be set and cleared."""
    names = [flat(table.columns[at]) for at in columns]
    for at in columns:
        if _bits(table.iloc[:, at].dropna()) is None:
            raise refuse(f"'{table.columns[at]}' has values other than 0 and 1")
    levels = [each[len(_prefix(names)) :] for each in names]
    group = Group(
        name,
        tuple(columns),
        "one-hot",
        levels=(*levels, NONE_SET),
        members=tuple(zip(names, levels, strict=True)),
    )
    for column, own in zip(names, rules, strict=True):
        if wrong := sorted(own.given - OF_A_MEMBER):
            raise refuse(f"'{column}' is part of the group '{name}'. Give its {wrong[0]} to that")
    allowed = [not (own.fixed or own.direction == "down" or own.max == 0) for own in rules]
    stuck = [bool(own.fixed or own.direction == "up" or own.min == 1) for own in rules]
    allowed.append(bool((group.encode(table) == len(levels)).any()))
    return replace(
        group,
        allowed=tuple(np.flatnonzero(allowed).tolist()),
        stuck=tuple(np.flatnonzero(stuck).tolist()),
    )


def find_groups(data: pd.DataFrame, candidates: Sequence[int]) -> dict[str, list[int]]:
    """Columns with exactly one set in every row, or at most one where they share a prefix."""
    bits = {at: each for at in candidates if (each := _bits(data.iloc[:, at])) is not None}
    names = {at: flat(data.columns[at]) for at in bits}
    everywhere = int.from_bytes(np.packbits(np.ones(len(data), dtype=bool)).tobytes())
    groups: dict[str, list[int]] = {}

    def take(members: list[int]) -> None:
        listed = [names[at] for at in members]
        name = _prefix(listed).rstrip("_=:.- ")
        taken = {*map(fold, data.columns), *map(fold, groups), ""}
        groups["/".join(listed) if fold(name) in taken else name] = members
        for at in members:
            del bits[at]

    for members in _by_prefix(bits, names):
        if reduce(or_, (bits[at] for at in members)) == everywhere:
            take(members)
    while members := _exact_cover(bits, everywhere):
        take(members)
    for members in _by_prefix(bits, names):
        take(members)
    return groups


def _by_prefix(bits: Mapping[int, int], names: Mapping[int, str]) -> Iterator[list[int]]:
    """The widest sets with one prefix of which no two are ever set together."""
    sharing: dict[str, list[int]] = {}
    for at in bits:
        for separator in _SEPARATOR.finditer(names[at], 1):
            sharing.setdefault(names[at][: separator.end()], []).append(at)
    used: set[int] = set()
    for prefix in sorted(sharing, key=len):
        members = sharing[prefix]
        if len(members) > 1 and used.isdisjoint(members):
            sets = [bits[at] for at in members]
            if 0 < reduce(or_, sets).bit_count() == sum(each.bit_count() for each in sets):
                used.update(members)
                yield members


def _exact_cover(bits: Mapping[int, int], everywhere: int) -> list[int]:
    stack: list[tuple[list[int], int, list[int]]] = [([], everywhere, list(bits))]
    tries = 0
    while stack and tries < MOST_TRIES:
        chosen, uncovered, options = stack.pop()
        if not uncovered and len(chosen) > 1:
            return sorted(chosen)
        tries += len(options)
        options = [at for at in options if bits[at] & uncovered == bits[at]]
        if uncovered and reduce(or_, (bits[at] for at in options), 0) == uncovered:
            row = uncovered & -uncovered
            covering = (at for at in reversed(options) if bits[at] & row)
            stack += [([*chosen, at], uncovered ^ bits[at], options) for at in covering]
    return []


def _bits(column: "pd.Series[Any]") -> int | None:
    """A bit a row, if it holds only 0 and 1."""
    if not (is_numeric(column) or types.infer_dtype(column) in ("boolean", "empty")):
        return None
    values = floats(column)
    ones = values == 1
    return int.from_bytes(np.packbits(ones).tobytes()) if (ones | (values == 0)).all() else None


def _prefix(names: list[str]) -> str:
    shared = commonprefix([name[:-1] for name in names])  # noqa: RUF071
    return shared[: max((each.end() for each in _SEPARATOR.finditer(shared)), default=0)]
