"""The keys of a benchmark's config, as they are written."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from dfest_cli import limits
from dfest_cli.config.source import Key, Source, fold
from dfest_cli.config.validation import Settings
from dfest_cli.config.values import Queries, Real, Seed, TopK, Whole, expand
from dfest_cli.core.oracle import Track

_TRACK_BY_WORD: dict[str, Track] = {
    **dict.fromkeys(("true", "yes", "on", "1", "y", "t"), True),
    **dict.fromkeys(("false", "no", "off", "0", "n", "f"), False),
    "rounded": "rounded",
}
_DIRECTION_BY_WORD = {
    **dict.fromkeys(("max", "maximize", "up"), "higher"),
    **dict.fromkeys(("min", "minimize", "down"), "lower"),
}


def _seeds(value: Any) -> list[Any]:
    """A lone number is a count. A list or a range names the seeds themselves."""
    numbers = expand(value)
    if isinstance(value, list) or len(numbers) > 1 or ".." in str(value):
        return numbers
    (count,) = numbers
    if not isinstance(count, int) or not 1 <= count <= limits.TRIALS:
        raise ValueError(f"it must be a whole number from 1 to {limits.TRIALS:,}; found '{value}'")
    return list(range(count))


def _tracks(value: Any) -> list[Track]:
    words = [fold(each) for each in (value if isinstance(value, list) else str(value).split(","))]
    if not words or not set(words) <= _TRACK_BY_WORD.keys():
        raise ValueError(f"it must be true, false or rounded, or a list of those; found '{value}'")
    return list(dict.fromkeys(_TRACK_BY_WORD[word] for word in words))


def _direction(value: Any) -> str:
    return _DIRECTION_BY_WORD.get(fold(value), fold(value))


Dims = Annotated[list[Annotated[Whole, Field(ge=1, le=limits.FEATURES)]], BeforeValidator(expand)]


class Sizes(Settings):
    """A family may have these of its own."""

    dims: Dims | None = None


class BenchmarkSettings(Sizes):
    model: Any = "paper"
    seeds: Annotated[list[Seed], BeforeValidator(_seeds)] = list(range(10))
    top_k: TopK = 8
    scores: Annotated[list[Track], BeforeValidator(_tracks)] = [True]
    task: Annotated[Literal["clusters", "nearest"], BeforeValidator(fold)] | None = None
    metrics: dict[str, Any] = {}
    max_queries: Annotated[list[Queries], BeforeValidator(expand)] | None = None
    explainers: Any = None


class MetricSettings(Settings):
    use: str
    direction: Annotated[Literal["higher", "lower"], BeforeValidator(_direction)] | None = None
    tolerance: Annotated[Real, Field(ge=0)] | None = None


class Entry(NamedTuple):
    """A family or an explainer as the config lists it, and the place where it does."""

    name: str
    options: Any
    key: Key


def entries(value: Any, source: Source, key: Key) -> Iterator[Entry]:
    """From a name, names with commas, a mapping, or a list of any of those."""
    if isinstance(value, list) and value:
        for position, item in enumerate(value):
            yield from entries(item, source, (*key, position))
    elif isinstance(value, str) and value.strip(", "):
        names = [name.strip() for name in value.split(",")]
        yield from (Entry(name, {}, key) for name in names if name)
    elif isinstance(value, dict) and value:
        yield from _entries_of_mapping(value, key)
    else:
        raise source.error(key, "it names nothing. Give a name; `dfest list` shows them")


def _entries_of_mapping(mapping: dict[str, Any], key: Key) -> Iterator[Entry]:
    """It is one entry if it has a `name` or a `use`, and else a mapping from names to options."""
    texts = {fold(field): field for field, value in mapping.items() if isinstance(value, str)}
    if naming := texts.get("name") or texts.get("use"):
        options = {field: value for field, value in mapping.items() if field != naming}
        yield Entry(mapping[naming], options, key)
        return
    for name, own in mapping.items():
        yield Entry(name, own or {}, (*key, name))
