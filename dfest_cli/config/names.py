"""Finds the columns that users name, whatever letter case and spacing they type."""

from collections.abc import Iterable
from typing import Any

from dfest_cli.config.source import fold


def positions_of(names: Iterable[Any], columns: Iterable[Any]) -> list[int | None]:
    """Where each name is, if just once: as it is spelt, or else whatever the case and spacing."""
    exact: dict[Any, int | None] = {}
    loose: dict[Any, int | None] = {}
    for position, column in enumerate(columns):
        for index, key in ((exact, column), (loose, fold(column))):
            index[key] = None if key in index else position
    return [exact[name] if name in exact else loose.get(fold(name)) for name in names]


def position_of(name: Any, columns: Iterable[Any]) -> int | None:
    return None if name is None else positions_of([name], columns)[0]
