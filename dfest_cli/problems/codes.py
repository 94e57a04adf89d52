"""Asks the model which columns of numbers it takes as codes. No list of encoders is complete.

A column is a code if the values between those seen raise an error, or get one and the same answer
while the seen ones get others. A model of a quantity answers a value much as it does the next.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from dfest_cli.config.explain import ExplainSettings
from dfest_cli.core.arrays import Floats, Mask, Output
from dfest_cli.core.calls import ModelFailed
from dfest_cli.features.numbers import FEW_VALUES, Number
from dfest_cli.models.caller import Caller

MOST_COLUMNS = 256
# A label changes only near the boundary, so labels need more rows than scores do.
ROWS_FOR_SCORES = 16
ROWS_FOR_LABELS = 256
MOST_BASE_ROWS = 4
MOST_PAIRS = 32
FEWEST_CODES = 3  # So many must show it, as one or two may lie at a threshold by chance.
SMALL_STEP = 1 / 16  # A fraction moves by this share of the way to the next one.
# Answers are alike within the first share of their size, and differ from the second on.
ALIKE = 1e-6
UNLIKE = 1e-4


class _Pairs(NamedTuple):
    """Values that the data has, each with one just beside it that the data lacks."""

    seen: Floats
    unseen: Floats


def codes_among(
    caller: Caller, data: pd.DataFrame, settings: ExplainSettings, numbers: Sequence[Number]
) -> set[int]:
    """The positions of those columns that the model takes as codes."""
    if caller.model.lists_its_categories:
        return set()
    suspects = []
    for number in numbers:
        pairs = _pairs_to_try(number, data, caller.model.has_foreign_steps)
        if pairs is not None:
            suspects.append((number, pairs))
    if not suspects or (trial := _first_that_answers(caller, data, settings)) is None:
        return set()
    suspects.sort(key=lambda suspect: len(suspect[1].seen))
    return {
        each.columns[0] for each, pairs in suspects[:MOST_COLUMNS] if trial.is_code(each, pairs)
    }


def _pairs_to_try(number: Number, data: pd.DataFrame, is_likely: bool) -> _Pairs | None:
    """Queries may be dear, so a column that looks like a measurement is tried only `is_likely`."""
    values = number.encode(data)
    values = values[np.isfinite(values)]
    seen = np.unique(values)
    repeats = 2 * len(seen) <= len(values)
    if len(seen) < 2:
        return None
    if not number.whole:
        if not repeats or not (is_likely or len(seen) <= FEW_VALUES):
            return None
        return _Pairs(seen[:-1], seen[:-1] + SMALL_STEP * np.diff(seen))
    if not (repeats or is_likely):
        return None
    lowest, highest = number.seen
    beside = np.concatenate([seen + 1, seen[:1] - 1])
    is_new = ~np.isin(beside, seen) & (beside > lowest) & (beside < highest)
    return _Pairs(np.append(seen, seen[0])[is_new], beside[is_new]) if is_new.any() else None


def _first_that_answers(
    caller: Caller, data: pd.DataFrame, settings: ExplainSettings
) -> "_Trial | None":
    """The scores may fail where the labels do not, and some rows where others do not."""
    ways = [(caller.output, ROWS_FOR_LABELS), (caller.output, ROWS_FOR_SCORES), (caller.output, 1)]
    if caller.has_scores and not settings.labels_only:
        ways.insert(0, (caller.scores, ROWS_FOR_SCORES))
    shuffled = np.random.default_rng(settings.seed).permutation(len(data))
    for ask, count in ways:
        rows = data.iloc[shuffled[:count]]
        try:
            return _Trial(ask, rows, ask(rows.copy()))
        except ModelFailed:
            continue
    return None


@dataclass(frozen=True)
class _Trial:
    """Some `rows` of the data, and the model's `usual` answers to them."""

    ask: Callable[[pd.DataFrame], Output]
    rows: pd.DataFrame
    usual: Output

    def is_code(self, number: Number, pairs: _Pairs) -> bool:
        own = number.encode(self.rows)
        nearest = np.abs(pairs.seen - np.nan_to_num(own)[:, None]).argmin(axis=1)
        spread = np.unique(np.linspace(0, len(pairs.seen) - 1, MOST_PAIRS).astype(int))
        try:
            with_unseen = self._with(number, np.arange(len(own)), pairs.unseen[nearest])
            # Only a row whose answer hangs on this column can show more.
            bases = np.flatnonzero(_unlike(with_unseen, self.usual, UNLIKE))[:MOST_BASE_ROWS]
            codes: set[float] = set()
            for base in bases.tolist():
                chosen = np.union1d(spread, nearest[base])
                codes |= self._codes_at(base, number, _Pairs(*(each[chosen] for each in pairs)))
        except ModelFailed:
            return self._refuses_unseen(number, pairs)
        return len(codes) >= min(FEWEST_CODES, max(2, len(pairs.seen)))

    def _codes_at(self, base: int, number: Number, pairs: _Pairs) -> set[float]:
        """The seen values that act as codes in one row."""
        n_pairs = len(pairs.seen)
        answers = self._with(number, np.full(2 * n_pairs, base), np.concatenate(pairs))
        of_seen, of_unseen = answers[:n_pairs], answers[n_pairs:]
        # A value that the data lacks may still be a code that the model knows, so most must agree.
        agreeing = [~_unlike(of_unseen, of_unseen[[at]], ALIKE) for at in range(n_pairs)]
        commonest = int(np.argmax(np.sum(agreeing, axis=1)))
        is_unknown = agreeing[commonest]
        stands_out = _unlike(of_seen, of_unseen[[commonest]], UNLIKE)
        is_code = stands_out & is_unknown
        if 2 * is_unknown.sum() <= n_pairs or 2 * is_code.sum() <= stands_out.sum():
            return set()
        return set(pairs.seen[is_code].tolist())

    def _refuses_unseen(self, number: Number, pairs: _Pairs) -> bool:
        """Whether it is those values that the model fails on, and not just any by now."""

        def fails(value: Any) -> bool:
            try:
                self._with(number, np.zeros(1, dtype=int), np.array([value]))
            except ModelFailed:
                return True
            return False

        chosen = np.unique(np.linspace(0, len(pairs.seen) - 1, FEWEST_CODES).astype(int))
        failures = [fails(pairs.unseen[at]) and not fails(pairs.seen[at]) for at in chosen]
        return 2 * sum(failures) > len(failures)

    def _with(self, number: Number, lines: Any, values: Floats) -> Output:
        """The answers to these of the rows, with those values in the column."""
        rows = self.rows.iloc[lines].copy()
        at = number.columns[0]
        dtype = rows.dtypes.iloc[at]
        rows.isetitem(at, pd.array(number.cells(values, [dtype])[0], dtype))
        return self.ask(rows)


def _unlike(answers: Output, others: Output, share: float) -> Mask:
    """For each of n labels, values or lines of scores. `others` has n, or one for all."""
    if answers.dtype.kind != "f":
        return np.asarray(answers != others, dtype=bool)
    is_apart = ~np.isclose(answers, others, rtol=share, atol=0)
    return np.asarray(is_apart.reshape(len(answers), -1).any(axis=1))
