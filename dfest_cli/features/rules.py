"""Conditions on a table's columns: the rules of `require`, and the choice of rows."""

import ast
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from dfest_cli.config.names import position_of
from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.features.arithmetic import calculated
from dfest_cli.features.categories import Category
from dfest_cli.features.dates import Dates
from dfest_cli.features.feature import Feature, Refuse
from dfest_cli.features.formulas import GRAMMAR, Cells, Coded, Formula, Terms, Text, member_named
from dfest_cli.features.numbers import Number

_COMPARISONS = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_BANDS = {
    ast.Eq: (0.0, 0.0),
    ast.Lt: (-np.inf, 0.0),
    ast.LtE: (-np.inf, 0.0),
    ast.Gt: (0.0, np.inf),
    ast.GtE: (0.0, np.inf),
}
NOISE = 1e-13  # Two calculations of one number may differ by this share of the numbers in them.


class Balance(NamedTuple):
    """A comparison of two numbers that a condition needs, whatever its other parts say."""

    columns: list[int]
    truth: Formula
    gap: Formula  # The left side less the right.
    band: tuple[float, float]


class Condition:
    """A comparison with a gap is false.

    Attributes:
        columns, old_columns: as in `Terms`.
    """

    def __init__(self, text: str, features: Sequence[Feature], refuse: Refuse) -> None:
        self.text = text
        self.balances: list[Balance] = []
        self._text = Text(text, refuse)
        self._refuse = self._text.refuse
        self._features = features
        self._terms = Terms(self._text, features)
        self.columns = self._terms.columns
        self.old_columns = self._terms.old_columns
        with self._text.refusing_what_is_amiss():
            self.truth = self._truth(self._text.tree, is_needed=True)
        if not self.columns:
            where = " outside old" if self.old_columns else ""
            raise self._refuse(f"no column is named{where}. Add one")

    @property
    def is_one_comparison(self) -> bool:
        tree = self._text.tree
        return isinstance(tree, ast.Compare) and len(tree.ops) == 1

    def holds(self, points: Floats) -> Mask:
        """For rows as they are, in which nothing has changed."""
        return np.asarray(worked_out(self.truth, points, points))

    def _truth(self, node: ast.expr, is_needed: bool = False) -> Formula:
        if isinstance(node, ast.BoolOp):
            is_and = isinstance(node.op, ast.And)
            parts = [self._truth(each, is_needed and is_and) for each in node.values]
            return _joined(np.logical_and if is_and else np.logical_or, parts)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            inner = self._truth(node.operand)
            return lambda cells: np.logical_not(inner(cells))
        if isinstance(node, ast.Compare):
            pairs = zip([node.left, *node.comparators], node.ops, node.comparators, strict=False)
            return _joined(np.logical_and, [self._comparison(*each, is_needed) for each in pairs])
        term = self._terms.term(node)
        if isinstance(term, Coded) and term.feature.kind == "yes/no":
            return lambda cells: term.codes(cells) == 1
        if isinstance(node, ast.Name) and member_named(self._features, self._text.name(node)):
            return self._compared(term, operator.eq, 1.0)
        raise self._refuse(f"'{ast.unparse(node)}' is neither true nor false. Compare it")

    def _comparison(
        self, left: ast.expr, how: ast.cmpop, right: ast.expr, is_needed: bool = False
    ) -> Formula:
        if isinstance(how, ast.In | ast.NotIn):
            if not isinstance(right, ast.List | ast.Tuple | ast.Set) or not right.elts:
                raise self._refuse("`in` takes a list, as in ['a', 'b']")
            is_in = isinstance(how, ast.In)
            each = [
                self._comparison(left, ast.Eq() if is_in else ast.NotEq(), e) for e in right.elts
            ]
            return _joined(np.logical_or if is_in else np.logical_and, each)
        if type(how) not in _COMPARISONS:
            raise self._refuse(f"`is` is not allowed. {GRAMMAR}")

        n_before = len(self.columns)
        first, second = self._terms.term(left), self._terms.term(right)
        columns = self.columns[n_before:]
        truth = self._compared(first, _COMPARISONS[type(how)], second)
        if not (callable(first) or callable(second)):
            return truth

        sides = self._terms.number(first), self._terms.number(second)
        n_calculated = sum(not isinstance(side, ast.Name | ast.Constant) for side in (left, right))
        if isinstance(how, ast.Eq) and (n_calculated or len(columns) > 1):
            # A column equals a calculation if it does to its last digit, as 0.333 does a third.
            alone = self._number_named(left) or self._number_named(right)
            rounding = alone.rounding if alone and n_calculated else 0.0
            truth = _joined(np.logical_or, [truth, self._nearly_equal(*sides, columns, rounding)])
        if is_needed and type(how) in _BANDS:
            self.balances.append(Balance(columns, truth, _difference(*sides), _BANDS[type(how)]))
        return truth

    def _nearly_equal(
        self, left: Formula, right: Formula, columns: list[int], rounding: float
    ) -> Formula:
        numbers = [at for at in columns if isinstance(self._features[at], Number)]
        narrow = [getattr(self._features[at], "narrow", None) for at in numbers]
        digits = max([NOISE, *(float(np.finfo(each).eps) for each in narrow if each)])

        def formula(cells: Cells) -> Any:
            first, second = left(cells).astype(float), right(cells).astype(float)
            sizes = np.abs(cells.now[:, numbers]) + np.abs(cells.old[:, numbers])
            noise = digits * np.abs(first) + NOISE * sizes.sum(axis=1)
            gaps = np.abs(first - second)
            # Whole numbers that differ are not equal, however long they are.
            return (gaps <= rounding + noise) & (gaps % 1 != 0)

        return formula

    def _number_named(self, node: ast.expr) -> Number | None:
        name = self._text.name(node) if isinstance(node, ast.Name) else None
        at = position_of(name, [feature.name for feature in self._features])
        feature = None if at is None else self._features[at]
        return feature if isinstance(feature, Number) else None

    def _compared(self, left: Any, compare: Callable[[Any, Any], Any], right: Any) -> Formula:
        if isinstance(right, Coded) and not isinstance(left, Coded):
            return self._compared(right, lambda a, b: compare(b, a), left)
        is_equality = compare(0, 1) == compare(1, 0)
        if isinstance(left, Coded) and not callable(right):
            if isinstance(left.feature, Dates):
                left, right = self._as_times(left, left.feature, right, is_equality)
            elif not _goes_by_number(left, right):
                left, right = self._as_ranks(left, right, is_equality)
        first, second = self._terms.number(left), self._terms.number(right)

        def formula(cells: Cells) -> Any:
            a, b = first(cells), second(cells)
            return compare(a, b) & (a == a) & (b == b)

        return formula

    def _as_times(
        self, left: Coded, dates: Dates, right: Any, is_equality: bool
    ) -> tuple[Formula, Any]:
        if not isinstance(right, Coded):
            own, typed = dates.against(right, is_equality, self._refuse)
            return left.looked_up(own.tolist()), typed[0]
        if not isinstance(right.feature, Dates):
            raise self._refuse(f"'{dates.name}' holds dates, and '{right.feature.name}' does not")
        own, theirs = dates.against(right.feature, is_equality, self._refuse)
        return left.looked_up(own.tolist()), right.looked_up(theirs.tolist())

    def _as_ranks(self, left: Coded, right: Any, is_equality: bool) -> tuple[Formula, Any]:
        feature = left.feature
        if not is_equality and not feature.ranked:
            raise self._refuse(f"'{feature.name}' has no order. Give it one, or use == or in")
        usable = len(feature.levels) if is_equality else feature.ranked
        ranks = [code if code < usable else np.nan for code in range(len(feature.levels))]
        own = left.looked_up(ranks)
        if not isinstance(right, Coded):
            return own, feature.code_of(_as_typed(right, feature), self._refuse)
        places = {level: code for code, level in enumerate(feature.levels)}
        unknown = -1 if is_equality else np.nan
        codes = [places.get(level, unknown) for level in right.feature.levels]
        return own, right.looked_up(codes)


def worked_out(formula: Formula, old: Floats, points: Floats) -> Any:
    """Its value for each of the points, which were made from the `old` rows."""
    with np.errstate(all="ignore"):
        return np.broadcast_to(formula(Cells(points, old)), len(points))


def _as_typed(literal: Any, feature: Category) -> Any:
    return (
        feature.levels[int(literal)] if literal in (0, 1) and feature.kind == "yes/no" else literal
    )


def _goes_by_number(left: Coded, right: Any) -> bool:
    """Codes in digits compare as text with text, and as numbers with a number."""
    feature = left.feature
    if feature.numbers is None or isinstance(right, str):
        return False
    if isinstance(right, Coded) and right.feature.numbers is None:
        return False
    is_ordered_text = feature.ranked and isinstance(feature.levels[0], str)
    return not is_ordered_text


def _difference(left: Formula, right: Formula) -> Formula:
    return lambda cells: calculated(operator.sub, left(cells), right(cells)).astype(float)


def _joined(join: Callable[[Any, Any], Any], parts: list[Formula]) -> Formula:
    return lambda cells: reduce(join, (part(cells) for part in parts))
