"""Rules between columns. They are parsed and worked out here, so that none can run code."""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from dfest_cli.config.names import position_of
from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.errors import UserError, suggest
from dfest_cli.features.arithmetic import calculated, exactly
from dfest_cli.features.categories import Category
from dfest_cli.features.dates import Dates
from dfest_cli.features.feature import Feature, Refuse
from dfest_cli.features.numbers import Number

MOST_CHARACTERS = 2_000
MOST_NESTING = 50
_ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_COMPARISONS = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_QUOTED = re.compile(r"""("[^"]*"|'[^']*')|`([^`]+)`""")
_GRAMMAR = (
    "A rule has only column names (in `backticks` if they have spaces), numbers, 'text', "
    "arithmetic, comparisons, in, and, or and not"
)
Formula = Callable[[Floats], Any]  # from points to a number, or a truth, for each


@dataclass(frozen=True)
class _Coded:
    feature: Category
    at: int


class Condition:
    """A comparison with a gap is false."""

    def __init__(self, text: str, features: Sequence[Feature], refuse: Refuse) -> None:
        self.columns: list[int] = []
        self._features, self._backticked = features, list[str]()
        self._as_numbers: dict[int, Formula] = {}
        self._refuse: Refuse = lambda message: refuse(f"in `{text[:80]}`, {message}")
        try:
            if len(text) > MOST_CHARACTERS:
                raise self._refuse(f"there are over {MOST_CHARACTERS:,} characters. Split it")
            tree = ast.parse(_QUOTED.sub(self._placeholder, text).strip(), mode="eval")
            if _nesting(tree) > MOST_NESTING:
                raise self._refuse(f"it is nested over {MOST_NESTING} deep. Simplify it")
            self._formula = self._truth(tree.body)
        except UserError:
            raise
        except (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError):
            raise self._refuse(f"something is amiss. {_GRAMMAR}; equality is ==") from None
        if not self.columns:
            raise self._refuse("no column is named. Add one")

    def holds(self, points: Floats) -> Mask:
        with np.errstate(all="ignore"):
            return np.broadcast_to(self._formula(points), len(points))

    def _placeholder(self, match: re.Match[str]) -> str:
        self._backticked.append(match[2])
        return match[1] or f" _column_{len(self._backticked) - 1} "

    def _truth(self, node: ast.expr) -> Formula:
        if isinstance(node, ast.BoolOp):
            join = np.logical_and if isinstance(node.op, ast.And) else np.logical_or
            return _joined(join, [self._truth(each) for each in node.values])
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            inner = self._truth(node.operand)
            return lambda points: np.logical_not(inner(points))
        if isinstance(node, ast.Compare):
            pairs = zip([node.left, *node.comparators], node.ops, node.comparators, strict=False)
            return _joined(np.logical_and, [self._comparison(*each) for each in pairs])
        term = self._term(node)
        if isinstance(term, _Coded) and term.feature.kind == "yes/no":
            return lambda points: points[:, term.at] == 1
        if isinstance(node, ast.Name) and _member(self._features, self._name(node)):
            return self._compared(term, operator.eq, 1.0)
        raise self._refuse(f"'{ast.unparse(node)}' is neither true nor false. Compare it")

    def _comparison(self, left: ast.expr, how: ast.cmpop, right: ast.expr) -> Formula:
        if isinstance(how, ast.In | ast.NotIn):
            if not isinstance(right, ast.List | ast.Tuple | ast.Set) or not right.elts:
                raise self._refuse("`in` takes a list, as in ['a', 'b']")
            is_in = isinstance(how, ast.In)
            each = [
                self._comparison(left, ast.Eq() if is_in else ast.NotEq(), e) for e in right.elts
            ]
            return _joined(np.logical_or if is_in else np.logical_and, each)
        if type(how) not in _COMPARISONS:
            raise self._refuse(f"`is` is not allowed. {_GRAMMAR}")
        return self._compared(self._term(left), _COMPARISONS[type(how)], self._term(right))

    def _compared(self, left: Any, compare: Callable[[Any, Any], Any], right: Any) -> Formula:
        if isinstance(right, _Coded) and not isinstance(left, _Coded):
            return self._compared(right, lambda a, b: compare(b, a), left)
        is_equality = compare(0, 1) == compare(1, 0)
        if isinstance(left, _Coded) and not callable(right):
            if isinstance(left.feature, Dates):
                left, right = self._as_times(left, left.feature, right, is_equality)
            elif not _goes_by_number(left, right):
                left, right = self._as_ranks(left, right, is_equality)
        first, second = self._number(left), self._number(right)

        def formula(points: Floats) -> Any:
            a, b = first(points), second(points)
            return compare(a, b) & (a == a) & (b == b)

        return formula

    def _as_times(
        self, left: _Coded, dates: Dates, right: Any, is_equality: bool
    ) -> tuple[Formula, Any]:
        if not isinstance(right, _Coded):
            own, typed = dates.against(right, is_equality, self._refuse)
            return _lookup(left, own.tolist(), np.nan), typed[0]
        if not isinstance(right.feature, Dates):
            raise self._refuse(f"'{dates.name}' holds dates, and '{right.feature.name}' does not")
        own, theirs = dates.against(right.feature, is_equality, self._refuse)
        return _lookup(left, own.tolist(), np.nan), _lookup(right, theirs.tolist(), np.nan)

    def _as_ranks(self, left: _Coded, right: Any, is_equality: bool) -> tuple[Formula, Any]:
        feature = left.feature
        if not is_equality and not feature.ranked:
            raise self._refuse(f"'{feature.name}' has no order. Give it one, or use == or in")
        usable = len(feature.levels) if is_equality else feature.ranked
        ranks = [code if code < usable else np.nan for code in range(len(feature.levels))]
        own = _lookup(left, ranks, np.nan)
        if not isinstance(right, _Coded):
            return own, feature.code_of(_as_typed(right, feature), self._refuse)
        places = {level: code for code, level in enumerate(feature.levels)}
        unknown = -1 if is_equality else np.nan
        codes = [places.get(level, unknown) for level in right.feature.levels]
        return own, _lookup(right, codes, np.nan)

    def _term(self, node: ast.expr) -> Any:
        """A literal, a category, or a formula for a number."""
        if isinstance(node, ast.Constant) and isinstance(node.value, str | int | float):
            return node.value
        if isinstance(node, ast.Name):
            return self._column(self._name(node))
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.UAdd):
            sign = -1 if isinstance(node.op, ast.USub) else 1
            inner = self._number(self._term(node.operand))
            return lambda points: sign * inner(points)
        if _is_arithmetic(node):
            return self._calculation(node)
        raise self._refuse(f"'{ast.unparse(node)}' is not allowed. {_GRAMMAR}")

    def _calculation(self, node: Any) -> Formula:
        """A long sum is worked out in a loop, since recursion would not reach its end."""
        steps = []
        while _is_arithmetic(node):
            steps.append((_ARITHMETIC[type(node.op)], self._number(self._term(node.right))))
            node = node.left
        first = self._number(self._term(node))

        def formula(points: Floats) -> Any:
            value = first(points)
            for operation, operand in reversed(steps):
                value = calculated(operation, value, operand(points))
            return value

        return formula

    def _number(self, term: Any) -> Formula:
        if isinstance(term, _Coded) and term.feature.numbers is not None:
            # A list after `in` names its column for each entry, and that may have a million IDs.
            if term.at not in self._as_numbers:
                self._as_numbers[term.at] = _lookup(term, term.feature.numbers, np.nan)
            return self._as_numbers[term.at]
        if isinstance(term, _Coded | str):
            name = term if isinstance(term, str) else term.feature.name
            raise self._refuse(f"'{name}' is text, where a number is needed")
        if callable(term):
            return term  # type: ignore[no-any-return]
        value = exactly([term])
        return lambda points: value

    def _name(self, node: ast.Name) -> str:
        place = re.fullmatch(r"_column_(\d+)", node.id)
        known = place and int(place[1]) < len(self._backticked)
        return self._backticked[int(place[1])] if place and known else node.id

    def _column(self, name: str) -> Any:
        names = [feature.name for feature in self._features]
        at = position_of(name, names)
        if at is None and (member := _member(self._features, name)):
            at, code = member
            self.columns.append(at)
            return lambda points: np.where(np.isnan(points[:, at]), np.nan, points[:, at] == code)
        if at is None:
            if name.casefold() in ("true", "false"):
                return name.casefold() == "true"
            remedy = suggest(name, names)
            raise self._refuse(f"'{name}' is no feature. {remedy} Text goes in quotes")
        feature = self._features[at]
        self.columns.append(at)
        if isinstance(feature, Category):
            return _Coded(feature, at)
        if not isinstance(feature, Number):
            raise self._refuse(f"'{name}' is a {feature.kind} column, which no rule can read")
        return lambda points: points[:, at] + float(feature.base)


def _member(features: Sequence[Feature], name: str) -> tuple[int, int] | None:
    """The group that has this column, and the code that sets it."""
    for at, feature in enumerate(features):
        members = getattr(feature, "members", ())
        place = position_of(name, [column for column, _ in members])
        if place is not None and isinstance(feature, Category):
            return at, feature.levels.index(members[place][1])
    return None


def _as_typed(literal: Any, feature: Category) -> Any:
    return (
        feature.levels[int(literal)] if literal in (0, 1) and feature.kind == "yes/no" else literal
    )


def _goes_by_number(left: _Coded, right: Any) -> bool:
    """Codes in digits compare as text with text, and as numbers with a number."""
    feature = left.feature
    if feature.numbers is None or isinstance(right, str):
        return False
    if isinstance(right, _Coded) and right.feature.numbers is None:
        return False
    is_ordered_text = feature.ranked and isinstance(feature.levels[0], str)
    return not is_ordered_text


def _is_arithmetic(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp) and type(node.op) in _ARITHMETIC


def _nesting(tree: ast.AST) -> int:
    """The terms of one sum or product are all on one level."""
    deepest = 0
    waiting = [(tree, 0)]
    while waiting:
        node, depth = waiting.pop()
        deepest = max(deepest, depth)
        for child in ast.iter_child_nodes(node):
            is_same_level = isinstance(node, ast.BinOp) and child is node.left
            waiting.append((child, depth if is_same_level else depth + 1))
    return deepest


def _lookup(term: _Coded, by_code: list[Any], for_gaps: Any) -> Formula:
    table = exactly([*by_code, for_gaps])
    return lambda points: table[np.nan_to_num(points[:, term.at], nan=-1).astype(np.intp)]


def _joined(join: Callable[[Any, Any], Any], parts: list[Formula]) -> Formula:
    return lambda points: reduce(join, (part(points) for part in parts))
