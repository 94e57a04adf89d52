"""The record of one explained row."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from pydantic import TypeAdapter

from dfest_cli.cells import plain
from dfest_cli.features.change import Change, Swap
from dfest_cli.results.flip import Flip
from dfest_cli.results.row import RowResult
from dfest_cli.stages.facts import Facts

TypedCells = Mapping[str, str | None]
_FACTS = TypeAdapter(Facts)


@dataclass(frozen=True, eq=False)
class RowRecord:
    """`typed` has the cells of a row that was given by hand, as they were typed."""

    key: str
    result: RowResult
    typed: TypedCells | None = None

    @classmethod
    def of(cls, key: str, result: RowResult, typed: TypedCells | None) -> Self:
        """With the result's values as they will be read back."""
        return cls.from_json(cls(key, result, typed).to_json())

    @property
    def status(self) -> str:
        return self.result.status

    def to_json(self) -> dict[str, Any]:
        result = self.result
        return {
            "key": self.key,
            "row": result.row,
            "id": plain(result.id),
            **_all_plain(result.facts()),
            "values": _all_plain(result.origin),
            "held": _all_plain(dict(result.held)),
            "nearest": _flip_to_json(result.nearest) if result.nearest else None,
            "simplest": [_flip_to_json(flip) for flip in result.simplest],
            "interactions": [_flip_to_json(flip) for flip in result.interactions],
            "options": [_flip_to_json(flip) for flip in result.options],
            "typed": self.typed,
        }

    @classmethod
    def from_json(cls, line: Mapping[str, Any]) -> Self:
        origin = line["values"]
        result = RowResult(
            **_FACTS.validate_python(line).facts(),
            row=line["row"],
            id=line["id"],
            origin=origin,
            held=line["held"],
            nearest=_flip_from_json(line["nearest"], origin) if line["nearest"] else None,
            simplest=[_flip_from_json(flip, origin) for flip in line["simplest"]],
            interactions=[_flip_from_json(flip, origin) for flip in line["interactions"]],
            options=[_flip_from_json(flip, origin) for flip in line.get("options", ())],
        )
        return cls(line["key"], result, line.get("typed"))


def _flip_to_json(flip: Flip) -> dict[str, Any]:
    stored = {
        "changes": list(map(_change_to_json, flip.changes)),
        "label": plain(flip.label),
        "distance": flip.distance,
        "synergy": flip.synergy,
        "unusual": flip.unusual,
    }
    if flip.following:
        stored["following"] = list(map(_change_to_json, flip.following))
    if flip.ranges:
        ranges = flip.ranges.items()
        stored["ranges"] = [[plain(name), *ends, name in flip.open_ended] for name, ends in ranges]
        stored["ranges_from"] = flip.ranges_from
    return stored


def _flip_from_json(stored: Mapping[str, Any], origin: Mapping[str, Any]) -> Flip:
    ranges = stored.get("ranges", ())
    return Flip(
        tuple(map(_change_from_json, stored["changes"])),
        stored["distance"],
        stored["label"],
        stored["synergy"],
        origin,
        following=tuple(map(_change_from_json, stored.get("following", ()))),
        unusual=stored.get("unusual"),
        ranges={name: (low, high) for name, low, high, _ in ranges},
        open_ended=tuple(name for name, *_, is_open in ranges if is_open),
        ranges_from=stored.get("ranges_from"),
    )


def _change_to_json(change: Change) -> list[Any]:
    """A list of its fields. That of a category ends with the cells that it sets."""
    stored = [plain(field) for field in change]
    if isinstance(change, Swap):
        stored.append([[column, plain(value)] for column, value in change.cells])
    return stored


def _change_from_json(stored: list[Any]) -> Change:
    feature, before, after, column, *cells = stored
    change = Change(feature, before, after, column)
    return Swap.of(change, cells[0]) if cells else change


def _all_plain(value: Any) -> Any:
    """Lists, named tuples and dicts keep their shape. A bare tuple is taken for a label."""
    if isinstance(value, dict):
        return {str(name): _all_plain(each) for name, each in value.items()}
    if isinstance(value, list) or hasattr(value, "_fields"):
        return [_all_plain(each) for each in value]
    return plain(value)
