"""Text, category and yes/no columns. In a point, each is the position of its value in `levels`."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pandas.api import types

from dfest_cli.cells import plain
from dfest_cli.config.constraints import OF_A_NUMBER, Constraint
from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.scales import scale_name
from dfest_cli.config.source import fold
from dfest_cli.config.values import looks_like_number, to_number
from dfest_cli.core.arrays import Floats
from dfest_cli.core.labels import named_among
from dfest_cli.core.moves import Axis, Swaps
from dfest_cli.errors import suggest
from dfest_cli.features.description import Description
from dfest_cli.features.feature import BY_CONSTRAINT, Feature, Refuse
from dfest_cli.features.numbers import numpy_dtype

COST = 1 / 3  # two standard deviations, which is how far a balanced yes/no column moves
TAG_DIGITS = 4
_HELD_BY_THE_DATA = ("constant", "missing")
_FREEING = {"direction", "values", "order", "cost"}


class Known(NamedTuple):
    """That the model takes a column as a category.

    Attributes:
        values: those that it has learnt.
        accepted: the only ones that it takes, if it refuses others.
        is_guess: whether the cells reach an encoder only through a step that may change them.
    """

    values: Sequence[Any] = ()
    accepted: Sequence[Any] | None = None
    is_guess: bool = False


@dataclass(frozen=True)
class Category(Feature):
    levels: tuple[Any, ...] = ()
    allowed: tuple[int, ...] = ()  # those that a row may change to
    known: tuple[int, ...] = ()  # those that it might, but for the user's constraints
    stuck: tuple[int, ...] = ()  # those that it may not leave
    ranked: int = 0  # how many of the levels, from the first, are in order
    cost: float = COST
    direction: str | None = None

    @property
    def n_coordinates(self) -> int:
        return 1 if self.held else max(1, len(self.allowed))

    @property
    def n_values(self) -> int:
        return 0 if self.held in _HELD_BY_THE_DATA else len(self.allowed)

    @cached_property
    def numbers(self) -> list[Any] | None:
        """Its levels as exact numbers, if they are numbers, or digits such as `007`."""
        if all(isinstance(level, int | float) for level in self.levels):
            return list(self.levels)
        if all(isinstance(level, str) and looks_like_number(level) for level in self.levels):
            return list(map(to_number, self.levels))
        return None

    def encode(self, table: pd.DataFrame) -> Floats:
        codes = _index(self.levels).get_indexer(_index(table.iloc[:, self.columns[0]]))
        return np.where(codes < 0, np.nan, codes)

    def move(self, at: int, value: float) -> Axis | Swaps | str:
        if self.held or np.isnan(value):
            return self.held or "missing"
        if value in self.stuck:
            return BY_CONSTRAINT
        if self.ranked and value >= self.ranked:
            return "not in its order"
        codes = np.array(self.allowed, dtype=float)
        way = {"up": codes > value, "down": codes < value, None: codes != value}[self.direction]
        if not len(codes := codes[way]):
            return "no room to move"
        if not self.ranked:
            return Swaps(at, codes, self.cost)
        scale = (self.ranked - 1) / self.cost
        return Axis(at, scale, codes.min(), codes.max(), levels=codes, is_number=False)

    def cells(self, values: Floats, dtypes: list[Any]) -> list[Any]:
        return [
            _index(self.levels).to_numpy()[values.astype(np.intp)].astype(numpy_dtype(dtypes[0]))
        ]

    def shown(self, value: float) -> Any:
        return self.levels[int(value)]

    def value_of(self, shown: Any) -> float:
        return list(map(plain, self.levels)).index(plain(shown))

    def code_of(self, name: Any, refuse: Refuse) -> int:
        """That of a value as the user typed it."""
        found = named_among(self.levels, name)
        if len(found) != 1:
            raise refuse(f"'{self.name}' has no value '{name}'. {suggest(name, self.levels)}")
        return self.levels.index(found[0])

    def terms(self) -> dict[str, Any]:
        # The settings hold such a column whatever its values, so nothing of those need be kept.
        if self.held and self.held not in _HELD_BY_THE_DATA:
            return {}
        return {"values": tags_of(self.levels[code] for code in self.allowed)}

    def on_terms(self, terms: dict[str, Any]) -> Self:
        if "values" not in terms:
            return self
        known = set(terms["values"])
        allowed = [code for code in self.allowed if _tag(self.levels[code]) in known]
        lost = set(self.allowed) - set(allowed)
        return replace(self, allowed=tuple(allowed), known=tuple(sorted(set(self.known) - lost)))

    def described(self) -> Description:
        notes = []
        if not self.held:
            span = " end to end" if self.ranked > 2 else ""
            notes.append(f"a change costs {self.cost:.3g}{span}")
            if self.direction:
                notes.append(f"only {self.direction}")
        count = "1 value" if len(self.allowed) == 1 else f"{len(self.allowed):,} values"
        return replace(super().described(), range=count, notes="; ".join(notes))


def tags_of(values: Iterable[Any]) -> list[str]:
    """Stands for a category's values in stored results, where other people's data may not be.

    A tag is enough to tell whether a later table has gained or lost a value. It is too short to
    say what the value was, as one in 65,536 of all texts has it.
    """
    return sorted({_tag(value) for value in values})


def _tag(value: Any) -> str:
    return hashlib.sha256(fold(value).encode(errors="replace")).hexdigest()[:TAG_DIGITS]


def distinct(column: "pd.Series[Any]") -> list[Any]:
    """As Python's own objects, in an order that does not depend on that of the rows."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return list(column.cat.remove_unused_categories().cat.categories.tolist())
    values = column.dropna().drop_duplicates().tolist()
    return sorted(values, key=lambda value: (isinstance(value, str), _sortable(value)))


def read_category(blank: Feature, seen: list[Any], own: list[Any], known: Known) -> Category:
    """From the values `seen` in the data, the rows' `own`, and those that the model knows."""
    usual = list(dict.fromkeys([*seen, *known.values]))
    kinds = {types.is_bool(value) for value in (*usual, *own)}
    usual = [False, True] if kinds == {True} else usual
    words = [str(value).strip().casefold().removesuffix(".0") for value in usual]
    is_yes_no = sorted(words) in (["false", "true"], ["no", "yes"], ["0", "1"], ["n", "y"])
    if is_yes_no and words[0] > words[1]:
        usual.reverse()
    accepted = set(usual if known.accepted is None else known.accepted)
    return Category(
        blank.name,
        blank.columns,
        "yes/no" if is_yes_no else blank.kind,
        levels=tuple(dict.fromkeys([*usual, *own])),
        allowed=tuple(code for code, value in enumerate(usual) if value in accepted),
        ranked=2 * is_yes_no,
    )


def usual_cost(settings: ExplainSettings) -> float:
    """Under a named scale a change of category costs 1, as it does in the field's papers."""
    return 1.0 if scale_name(settings.scale) else COST


def constrained(
    feature: Category, rules: Constraint, free: bool, cost: float, refuse: Refuse
) -> Category:
    """`free` says whether categories move by default, and `cost` what that usually costs."""
    if odd := sorted(rules.given & OF_A_NUMBER):
        raise refuse(f"it is a {feature.kind} column, so it has no {odd[0]}. Use values or order")
    if rules.order is not None:
        feature = _in_order(
            feature, [feature.code_of(name, refuse) for name in rules.order], refuse
        )
    if rules.direction and not feature.ranked:
        raise refuse(f"it is a {feature.kind} column. Give it an order, for direction to follow")
    allowed = feature.allowed
    if rules.values is not None:
        allowed = tuple(sorted({feature.code_of(name, refuse) for name in rules.values}))
    special = [feature.code_of(name, refuse) for name in rules.special or ()]
    freed = rules.fixed is False or bool(rules.given & _FREEING)
    held = "" if free or freed else feature.kind.replace("one-hot", "yes/no")
    if not held and len(feature.levels) < 2:
        held = "constant" if feature.levels else "missing"
    by_scale = 1 / rules.scale if rules.scale and freed and feature.kind == "yes/no" else None
    return replace(
        feature,
        held=BY_CONSTRAINT if rules.fixed else held,
        allowed=tuple(code for code in allowed if code not in special),
        known=tuple(sorted({*feature.allowed, *allowed} - set(special))),
        stuck=(*feature.stuck, *special),
        cost=rules.cost or by_scale or cost,
        direction=rules.direction,
    )


def _in_order(feature: Category, codes: list[int], refuse: Refuse) -> Category:
    if len(set(codes)) < max(2, len(codes)):
        raise refuse("an order lists two or more values, each once")
    order = [*codes, *(code for code in range(len(feature.levels)) if code not in codes)]
    return replace(
        feature,
        levels=tuple(feature.levels[code] for code in order),
        allowed=tuple(place for place, code in enumerate(codes) if code in feature.allowed),
        stuck=tuple(map(order.index, feature.stuck)),
        ranked=len(codes),
    )


def _index(values: Any) -> "pd.Index[Any]":
    return pd.Index(values, dtype=object, tupleize_cols=False)


def _sortable(value: Any) -> tuple[float, str]:
    return (value, "") if isinstance(value, int | float) else (0, str(value))
