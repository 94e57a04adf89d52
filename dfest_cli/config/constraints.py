"""What users say that each feature may do."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from math import inf
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from dfest_cli.cells import number
from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.names import positions_of
from dfest_cli.config.scales import scale_name
from dfest_cli.config.source import Key, Source
from dfest_cli.config.validation import Settings, validate
from dfest_cli.config.values import Positive, Real, as_list, looks_like_number, usual_word
from dfest_cli.errors import suggest

Values = Annotated[list[Any] | None, BeforeValidator(as_list)]
OF_A_NUMBER = {"min", "max", "whole", "step", "max_change"}  # A category has none of these.
_SHORT_FORMS: dict[str, dict[str, Any]] = {
    "fixed": {"fixed": True},
    "whole": {"whole": True},
    "up": {"direction": "up"},
    "down": {"direction": "down"},
}


@dataclass(frozen=True)
class MaxChange:
    """How far a number may move: by an amount, or by a percentage of the row's own value."""

    size: float
    is_percentage: bool = False

    def of(self, own: Decimal) -> Decimal:
        size = Decimal(repr(self.size))
        return abs(own) * size / 100 if self.is_percentage else size

    def __str__(self) -> str:
        return number(self.size) + ("%" if self.is_percentage else "")


def _max_change(value: Any) -> MaxChange | None:
    if value is None:
        return None
    text = str(value).strip()
    size = text.removesuffix("%")
    if not looks_like_number(size) or not 0 < float(size) < inf:
        raise ValueError(f"it must be above 0, and written as in 5000 or 20%; found '{value}'")
    return MaxChange(float(size), is_percentage=size != text)


class Constraint(Settings):
    """Those of one feature. What is left unset is taken from the data."""

    fixed: bool | None = None
    min: Real | None = None
    max: Real | None = None
    direction: Annotated[Literal["up", "down"] | None, BeforeValidator(usual_word)] = None
    max_change: Annotated[MaxChange | None, BeforeValidator(_max_change)] = None
    whole: bool | None = None
    scale: Positive | None = None
    step: Positive | None = None
    cost: Positive | None = None
    values: Values = None
    order: Values = None
    special: Values = None

    @property
    def given(self) -> set[str]:
        return {name for name, value in self if value is not None}

    @property
    def asks_to_move(self) -> bool:
        return self.fixed is False or bool(self.given - {"fixed", "scale"})

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min ({self.min:g}) is above max ({self.max:g}). Swap them")
        return self


def constraints_of(
    settings: ExplainSettings,
    columns: Sequence[Any],
    groups: Mapping[Any, Sequence[int]],
    source: Source,
) -> list[Constraint]:
    """One for each column and then each one-hot group, with `scale`, `fixed` and `vary` merged in.

    `groups` has the positions of each group's columns.
    """
    features = [*columns, *groups]
    given: list[dict[str, Any]] = [{} for _ in features]
    keys: list[Key] = [("scale", str(feature)) for feature in features]

    scales = _scales_by_name(settings.scale, columns, source)
    for position, _, scale in _by_feature(scales, features, source, "scale"):
        given[position]["scale"] = scale

    for position, name, rules in _by_feature(settings.constraints, features, source, "constraints"):
        keys[position] = ("constraints", str(name))
        given[position] |= written_out(rules, source, keys[position])

    for position, _, _ in _by_feature(dict.fromkeys(settings.fixed), features, source, "fixed"):
        given[position]["fixed"] = True

    if settings.vary is not None:
        for position in _left_out_of_vary(settings, features, groups, source):
            given[position]["fixed"] = True

    return [validate(Constraint, own, source, key) for own, key in zip(given, keys, strict=True)]


def _left_out_of_vary(
    settings: ExplainSettings,
    features: Sequence[Any],
    groups: Mapping[Any, Sequence[int]],
    source: Source,
) -> set[int]:
    """The positions of those columns. A group's name stands for all of its columns."""
    n_columns = len(features) - len(groups)
    members = list(groups.values())
    left_out = set(range(n_columns))
    for position, _, _ in _by_feature(dict.fromkeys(settings.vary or ()), features, source, "vary"):
        left_out -= {position} if position < n_columns else set(members[position - n_columns])
    return left_out - set(positions_of(settings.derived or (), features))


def written_out(rules: Any, source: Source, key: Key) -> dict[str, Any]:
    """One feature's constraints as a mapping, also where they were given as one word."""
    if isinstance(rules, str):
        rules = _SHORT_FORMS.get(usual_word(rules), rules)
    if not isinstance(rules, Mapping):
        remedy = "Write `fixed`, `up`, `down`, `whole`, or settings such as {min: 0}"
        raise source.error(key, f"'{rules}' is no constraint. {remedy}")
    return {usual_word(rule): value for rule, value in rules.items()}


def _scales_by_name(scale: Any, columns: Sequence[Any], source: Source) -> Any:
    """From one scale for all, a list in the order of the columns, or a mapping."""
    if scale_name(scale):
        return None
    if scale is None or hasattr(scale, "items"):
        return scale
    if isinstance(scale, str) or not hasattr(scale, "__len__"):
        return dict.fromkeys(columns, scale)
    if len(scale) != len(columns):
        message = f"it has {len(scale)} values for {len(columns)} features"
        raise source.error(("scale",), f"{message}. Give one each, or give them by name")
    return dict(zip(columns, scale, strict=True))


def _by_feature(
    given: Any, features: Sequence[Any], source: Source, key: str
) -> Iterator[tuple[int, Any, Any]]:
    """(position, name as given, value) for each entry of a mapping by feature."""
    if given is None:
        return
    if not hasattr(given, "items"):
        raise source.error((key,), "expected `feature: setting` pairs")
    positions = positions_of(given.keys(), features)
    for position, (name, value) in zip(positions, given.items(), strict=True):
        if position is None:
            remedy = suggest(name, features)
            raise source.error((key, str(name)), f"'{name}' is no feature. {remedy}")
        yield position, name, value
