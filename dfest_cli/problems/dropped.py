"""The columns that a pipeline takes and then drops. They are no features, and are not stored."""

import io
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from dfest_cli.features.numbers import is_numeric
from dfest_cli.features.reading import Dropped
from dfest_cli.models.caller import Caller, Form
from dfest_cli.models.needed import Columns, needed_by, needed_of, runs_own_code
from dfest_cli.models.scikit_learn import steps_of

MOST_TRIED = 256  # Columns past these are taken for features without a trial.
# A column is tried on a few rows, and if it seems dropped, again on many.
FEW_ROWS = 50
MANY_ROWS = 50_000


def dropped_columns(caller: Caller, rows: pd.DataFrame, data: pd.DataFrame | None) -> Dropped:
    """Where there is any doubt, a column is not among them."""
    steps = steps_of(caller.model.load())
    n_own = 0
    while n_own < len(steps) - 1 and runs_own_code(steps[n_own]):
        n_own += 1
    try:
        # Some versions of scikit-learn warn whenever the remainder's columns are read.
        with warnings.catch_warnings(action="ignore"):
            if not n_own:
                return _as_the_parts_say(steps, caller.plain_form(rows[:1].copy()))
            # The explained rows alone are too few to show that a column is never used.
            if data is not None:
                return _by_trial(_OwnSteps(steps[:n_own], steps[n_own:], caller.plain_form), data)
    except (AttributeError, ValueError):
        pass  # A part is not fitted, which the model will say for each row.
    return Dropped()


def _as_the_parts_say(steps: Sequence[Any], sent: Any) -> Dropped:
    needed = needed_of(sent, steps)
    return Dropped() if needed is None else Dropped(set(range(sent.shape[1])) - needed)


def _by_trial(own_steps: "_OwnSteps", data: pd.DataFrame) -> Dropped:
    suspects = _suspects(data, own_steps.rest[0], needed_by(own_steps.rest))[:MOST_TRIED]
    suspects = own_steps.ignored(data[:FEW_ROWS], suspects)
    return Dropped(set(own_steps.ignored(data[:MANY_ROWS], suspects)), is_guess=True)


def _suspects(table: pd.DataFrame, next_step: Any, needed: Columns) -> list[int]:
    """The columns that do not plainly reach the step after the user's own, text first."""
    texts = [at for at in range(table.shape[1]) if not is_numeric(table.iloc[:, at])]
    in_order = list(dict.fromkeys([*texts, *range(table.shape[1])]))
    names = getattr(next_step, "feature_names_in_", None)
    if names is not None:
        reaching = set(names if needed is None else np.asarray(names)[sorted(needed)])
        return [at for at in in_order if table.columns[at] not in reaching]
    n_reaching = getattr(next_step, "n_features_in_", np.inf) if needed is None else len(needed)
    return in_order if n_reaching < table.shape[1] else texts


class _Unusable:
    """A cell that cannot be compared, counted, looked up or turned into text without an error."""

    def _refuse(self, *_: object) -> NoReturn:
        raise RuntimeError("the cell was used")

    __eq__ = __ne__ = __hash__ = __bool__ = __repr__ = __str__ = _refuse


@dataclass(frozen=True)
class _OwnSteps:
    """The user's own steps at the start of a pipeline, and the `rest`, which take their output."""

    steps: Sequence[Any]
    rest: Sequence[Any]
    form: Form
    _needed_by_layout: dict[Any, Columns] = field(default_factory=dict)

    def ignored(self, rows: pd.DataFrame, columns: list[int]) -> list[int]:
        """Those whose cells can all be unusable, or all be gaps, with no change in the output."""
        if not columns or (usual := self._output(rows)) is None:
            return []

        def ignores(at: int, filler: Any) -> bool:
            filled = rows.copy()
            filled.isetitem(at, np.full(len(rows), filler, dtype=object))
            output = self._output(filled)
            return output is not None and usual.equals(output)

        return [at for at in columns if ignores(at, _Unusable()) and ignores(at, None)]

    def _output(self, rows: pd.DataFrame) -> pd.DataFrame | None:
        """What the rest need of it. None if a step fails, as on using an unusable cell."""
        try:
            with redirect_stdout(io.StringIO()):
                made = self.form(rows.reset_index(drop=True))
                for step in self.steps:
                    made = step.transform(made)
                frame = pd.DataFrame(made)
                needed = self._needed(made if hasattr(made, "shape") else frame)
                if needed is not None:
                    frame = frame.iloc[:, sorted(needed)]
                has_unusable = any(isinstance(cell, _Unusable) for cell in frame.iloc[0])
                return None if has_unusable else frame
        except Exception:
            return None

    def _needed(self, output: Any) -> Columns:
        """Reading the rest costs more than a trial, and most trials give the same columns."""
        layout = tuple(output.columns) if hasattr(output, "columns") else output.shape[1:]
        if layout not in self._needed_by_layout:
            self._needed_by_layout[layout] = needed_of(output, self.rest)
        return self._needed_by_layout[layout]
