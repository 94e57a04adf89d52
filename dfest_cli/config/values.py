"""Typed values. YAML scalars arrive as text, and the field's type decides what they mean."""

import math
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from dfest_cli import limits
from dfest_cli.config.source import fold

_OTHER_WORDS = {
    "increase": "up",
    "decrease": "down",
    "minimum": "min",
    "maximum": "max",
    "integer": "whole",
}
_NUMBER = re.compile(r"[+-]?(\d+(_\d+)*(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?")
# In a list, `100,000` would be read as 100 and 0.
SPLIT_NUMBER = re.compile(r"(?<![\d.,])\d{1,3}(,\d{3})*,0\d\d(,\d{3})*(?![\d.,])")


def looks_like_number(text: str) -> bool:
    return _NUMBER.fullmatch(text.strip()) is not None


def to_number(value: Any) -> Any:
    """`1e5`, `100_000` and `008` as people mean them. Other types are left to the field."""
    if isinstance(value, bool) or (isinstance(value, str) and not looks_like_number(value)):
        remedy = "with a point for decimals and no commas" if "," in str(value) else "in digits"
        if re.fullmatch(r"\d+ ?- ?\d+", str(value)):
            raise ValueError(f"'{value}' is not a number. A range is a..b (doubling) or a..b:step")
        raise ValueError(f"'{value}' is not a number. Write it {remedy}, as in 100000 or 0.5")
    if not isinstance(value, str):
        return value
    number = Decimal(value.strip())
    return int(number) if number == number.to_integral_value() else float(number)


def ambiguous(number: str) -> str:
    return (
        f"'{number}' is ambiguous. Write {number.replace(',', '')} for one number, "
        f"or '{number.replace(',', ', ')}' for a list"
    )


def expand(value: Any) -> list[Any]:
    """The distinct numbers of a value, a list, `a..b` (doubling) or `a..b:step`, in order."""
    if isinstance(value, str) and (grouped := SPLIT_NUMBER.search(value)):
        raise ValueError(ambiguous(grouped[0]))
    parts = value.split(",") if isinstance(value, str) else value
    numbers: dict[Any, None] = {}
    for part in parts if isinstance(parts, list) else [parts]:
        if isinstance(part, dict | list) or part is None:
            raise ValueError("expected a number, a list of numbers, a..b or a..b:step")
        is_range = isinstance(part, str) and ".." in part
        numbers.update(dict.fromkeys(_range(part) if is_range else [to_number(part)]))
        if len(numbers) > limits.TRIALS:
            raise ValueError(f"it has over {limits.TRIALS:,} values. Split the run")
    if not numbers:
        raise ValueError("the list is empty. Give at least one number")
    return list(numbers)


def _range(text: str) -> list[Any]:
    ends, _, step_text = text.partition(":")
    start, stop = (Decimal(str(to_number(end))) for end in ends.split("..", 1))
    if start > stop:
        raise ValueError(f"'{text}' runs backwards. Put the smaller number first")
    if step_text:
        step = Decimal(str(to_number(step_text)))
        if step <= 0:
            raise ValueError(f"the step of '{text}' must be above 0")
        count = int(min((stop - start) / step, Decimal(limits.TRIALS))) + 1
        return [to_number(str(start + step * i)) for i in range(count)]
    if start <= 0:
        raise ValueError(f"'{text}' doubles, so it cannot start at {start}. Write {text}:1")
    doublings = math.floor((stop / start).ln() / Decimal(2).ln() + Decimal("1e-20"))
    return [to_number(str(start * 2**i)) for i in range(doublings + 1)]


def split_names(value: Any) -> Any:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


def usual_word(value: Any) -> Any:
    """A word as the settings spell it, so that `Increase` is `up`."""
    if not isinstance(value, str):
        return value
    return _OTHER_WORDS.get(fold(value), fold(value))


def as_list(value: Any) -> Any:
    """One value as a list of one. None and mappings are left for the field to judge."""
    if value is None or isinstance(value, Mapping):
        return value
    is_several = isinstance(value, Iterable) and not isinstance(value, str)
    return list(value) if is_several else [value]


Names = Annotated[list[str], BeforeValidator(split_names)]
Whole = Annotated[int, BeforeValidator(to_number)]
Real = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(to_number)]
Positive = Annotated[Real, Field(gt=0)]
Seed = Annotated[Whole, Field(ge=0, lt=2**63)]
TopK = Annotated[Whole, Field(ge=1, le=limits.TOP_K)]
Queries = Annotated[Whole, Field(ge=1, le=limits.QUERIES)]
Precursors = Annotated[Whole, Field(ge=1, le=limits.PRECURSORS)]
AstarBudget = Annotated[Whole, Field(ge=1, le=limits.ASTAR_BUDGET)]
Seconds = Annotated[Positive, Field(le=limits.TIMEOUT)]
