"""What every kind of feature can do. As it stands, this is one that never moves."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from dfest_cli.config.source import flat
from dfest_cli.core.arrays import Floats
from dfest_cli.core.moves import Axis, Swaps
from dfest_cli.errors import UserError
from dfest_cli.features.description import Description

Refuse = Callable[[str], UserError]  # makes the error for a feature's constraints
# These are some of the reasons for which a feature is held.
DROPPED = "dropped"
BY_CONSTRAINT = "by constraint"
DERIVED = "derived"


@dataclass(frozen=True)
class Feature:
    """One column of the model's, or a one-hot group of them. In a point it is one float."""

    name: Any
    columns: tuple[int, ...]
    kind: str
    held: str = ""  # why it never moves

    @property
    def is_dropped(self) -> bool:
        """If so the model is sent its cells, but they are no part of any result."""
        return self.held == DROPPED

    @property
    def n_coordinates(self) -> int:
        """The most that it has in an offset. One that is held counts as one, as its cell does."""
        return 1

    @property
    def n_values(self) -> int:
        """How many values it may take, if it counts as a category; else 0."""
        return 0

    def encode(self, table: pd.DataFrame) -> Floats:
        """Its value in each row; NaN for a gap."""
        return np.full(len(table), np.nan)

    def move(self, at: int, value: float) -> Axis | Swaps | str:
        """What a row with this value may do, or why it is held."""
        return self.held

    def cells(self, values: Floats, dtypes: list[Any]) -> list[Any]:
        """For each of its columns, the cells that stand for these values."""
        raise NotImplementedError

    def shown(self, value: float) -> Any:
        raise NotImplementedError

    def value_of(self, shown: Any) -> float:
        """The reverse of `shown`, also after a trip through JSON."""
        raise NotImplementedError

    def terms(self) -> dict[str, Any]:
        """What was taken from the data, as JSON. Two runs compare only if they agree on it."""
        return {}

    def on_terms(self, terms: dict[str, Any]) -> Self:
        return self

    def described(self) -> Description:
        return Description(name=flat(self.name), kind=self.kind, fixed=self.held)
