"""Formulas over a table's columns. They are parsed and worked out here, so none can run code."""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from dfest_cli.config.names import position_of
from dfest_cli.core.arrays import Floats
from dfest_cli.errors import UserError, suggest
from dfest_cli.features.arithmetic import calculated, exactly
from dfest_cli.features.categories import Category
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
_OF_ONE = {"abs": np.abs, "log": np.log, "sqrt": np.sqrt}
_OF_SEVERAL = {"min": np.minimum, "max": np.maximum}
MOST_ROUNDED_PLACES = 15
_QUOTED = re.compile(r"""("[^"]*"|'[^']*')|`([^`]+)`""")
GRAMMAR = (
    "A formula has only column names (in `backticks` if they have spaces), numbers, 'text', "
    "arithmetic, comparisons, in, and, or, not, and old, abs, log, sqrt, min, max and round"
)


class Cells(NamedTuple):
    """(n, columns) points, and the rows that they were made from: one for all, or one each."""

    now: Floats
    old: Floats


Formula = Callable[[Cells], Any]  # It gives a number, or a truth, for each point.


@dataclass(frozen=True)
class Coded:
    """A category, which a formula cannot take as a number until it knows what it is beside."""

    feature: Category
    at: int
    is_old: bool = False

    def codes(self, cells: Cells) -> Floats:
        return (cells.old if self.is_old else cells.now)[:, self.at]

    def looked_up(self, by_code: Sequence[Any]) -> Formula:
        """A gap gives NaN."""
        table = exactly([*by_code, np.nan])
        return lambda cells: table[np.nan_to_num(self.codes(cells), nan=-1).astype(np.intp)]


class Text:
    """What a user wrote, as a tree of Python's syntax."""

    def __init__(self, text: str, refuse: Refuse) -> None:
        self.refuse: Refuse = lambda message: refuse(f"in `{text[:80]}`, {message}")
        self._backticked: list[str] = []
        if len(text) > MOST_CHARACTERS:
            raise self.refuse(f"there are over {MOST_CHARACTERS:,} characters. Split it")
        with self.refusing_what_is_amiss():
            self.tree = ast.parse(_QUOTED.sub(self._placeholder, text).strip(), mode="eval").body
        if _nesting(self.tree) >= MOST_NESTING:
            raise self.refuse(f"it is nested over {MOST_NESTING} deep. Simplify it")

    @contextmanager
    def refusing_what_is_amiss(self) -> Iterator[None]:
        try:
            yield
        except UserError:
            raise
        except (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError):
            raise self.refuse(f"something is amiss. {GRAMMAR}; equality is ==") from None

    def name(self, node: ast.Name) -> str:
        place = re.fullmatch(r"_column_(\d+)", node.id)
        known = place and int(place[1]) < len(self._backticked)
        return self._backticked[int(place[1])] if place and known else node.id

    def names(self, of_calculations: bool = False) -> set[str]:
        """Those of columns, as they are written; or only those in a comparison with arithmetic."""
        parts: list[ast.AST] = [self.tree]
        if of_calculations:
            parts = [node for node in ast.walk(self.tree) if isinstance(node, ast.Compare)]
            parts = [part for part in parts if any(map(_is_arithmetic, ast.walk(part)))]
        nodes = [node for part in parts for node in ast.walk(part)]
        functions = {node.func for node in nodes if isinstance(node, ast.Call)}
        names = [node for node in nodes if isinstance(node, ast.Name) and node not in functions]
        return set(map(self.name, names))

    def _placeholder(self, match: re.Match[str]) -> str:
        self._backticked.append(match[2])
        return match[1] or f" _column_{len(self._backticked) - 1} "


class Terms:
    """Turns the parts of one text that are no comparisons into formulas.

    Attributes:
        columns: the features whose new values they read, by their places in a point.
        old_columns: those that they read within `old`.
    """

    def __init__(self, text: Text, features: Sequence[Feature]) -> None:
        self.columns: list[int] = []
        self.old_columns: list[int] = []
        self._text = text
        self._refuse = text.refuse
        self._features = features
        self._as_numbers: dict[tuple[int, bool], Formula] = {}

    def term(self, node: ast.expr) -> Any:
        """A literal, a category, or a formula for a number."""
        if isinstance(node, ast.Constant) and isinstance(node.value, str | int | float):
            return node.value
        if isinstance(node, ast.Name):
            return self._column(self._text.name(node))
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.UAdd):
            sign = -1 if isinstance(node.op, ast.USub) else 1
            inner = self.number(self.term(node.operand))
            return lambda cells: sign * inner(cells)
        if _is_arithmetic(node):
            return self._calculation(node)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and not node.keywords:
            return self._call(node.func.id.casefold(), node)
        raise self._not_allowed(node)

    def number(self, term: Any) -> Formula:
        if isinstance(term, Coded) and term.feature.numbers is not None:
            # A list after `in` names its column for each entry, and that may have a million IDs.
            key = term.at, term.is_old
            if key not in self._as_numbers:
                self._as_numbers[key] = term.looked_up(term.feature.numbers)
            return self._as_numbers[key]
        if isinstance(term, Coded | str):
            name = term if isinstance(term, str) else term.feature.name
            raise self._refuse(f"'{name}' is text, where a number is needed")
        if callable(term):
            return term  # type: ignore[no-any-return]
        value = exactly([term])
        return lambda cells: value

    def _calculation(self, node: Any) -> Formula:
        """A long sum is worked out in a loop, since recursion would not reach its end."""
        steps = []
        while _is_arithmetic(node):
            steps.append((_ARITHMETIC[type(node.op)], self.number(self.term(node.right))))
            node = node.left
        first = self.number(self.term(node))

        def formula(cells: Cells) -> Any:
            value = first(cells)
            for operation, operand in reversed(steps):
                value = calculated(operation, value, operand(cells))
            return value

        return formula

    def _call(self, name: str, node: ast.Call) -> Any:
        arguments = node.args
        if name == "round":
            return self._rounded(arguments)
        if name in _OF_SEVERAL:
            if len(arguments) < 2:
                raise self._refuse(f"{name} takes two values or more, as in {name}(a, 0)")
            parts = [self._floats(each) for each in arguments]
            return lambda cells: reduce(_OF_SEVERAL[name], (part(cells) for part in parts))
        if name != "old" and name not in _OF_ONE:
            raise self._not_allowed(node)
        if len(arguments) != 1:
            raise self._refuse(f"{name} takes one value, as in {name}(a)")
        if name == "old":
            return self._old(arguments[0])
        inner = self._floats(arguments[0])
        return lambda cells: _OF_ONE[name](inner(cells))

    def _rounded(self, arguments: list[ast.expr]) -> Formula:
        allowed = range(-MOST_ROUNDED_PLACES, MOST_ROUNDED_PLACES + 1)
        by_text = {str(places): places for places in allowed}
        places = by_text.get(", ".join(map(ast.unparse, arguments[1:])) or "0")
        if not arguments or places is None:
            raise self._refuse("round takes a value and its decimal places, as in round(a, 2)")
        inner = self._floats(arguments[0])
        return lambda cells: np.round(inner(cells), places)

    def _old(self, node: ast.expr) -> Any:
        n_before = len(self.columns)
        term = self.term(node)
        self.old_columns += self.columns[n_before:]
        del self.columns[n_before:]
        if isinstance(term, Coded):
            return replace(term, is_old=True)
        inner = self.number(term)
        return lambda cells: inner(Cells(cells.old, cells.old))

    def _floats(self, node: ast.expr) -> Formula:
        inner = self.number(self.term(node))
        return lambda cells: inner(cells).astype(float, copy=False)

    def _not_allowed(self, node: ast.expr) -> UserError:
        return self._refuse(f"'{ast.unparse(node)}' is not allowed. {GRAMMAR}")

    def _column(self, name: str) -> Any:
        names = [feature.name for feature in self._features]
        at = position_of(name, names)
        if at is None and (member := member_named(self._features, name)):
            group, code = member
            self.columns.append(group)
            return lambda cells: _is_code(cells.now[:, group], code)
        if at is None:
            if name.casefold() in ("true", "false"):
                return name.casefold() == "true"
            remedy = suggest(name, names)
            raise self._refuse(f"'{name}' is no feature. {remedy} Text goes in quotes")
        feature = self._features[at]
        self.columns.append(at)
        if isinstance(feature, Category):
            return Coded(feature, at)
        if not isinstance(feature, Number):
            raise self._refuse(f"'{name}' is a {feature.kind} column, which no rule can read")
        return lambda cells: cells.now[:, at] + float(feature.base)


def member_named(features: Sequence[Feature], name: str) -> tuple[int, int] | None:
    """The group that has this column, and the code that sets it."""
    for at, feature in enumerate(features):
        members = getattr(feature, "members", ())
        place = position_of(name, [column for column, _ in members])
        if place is not None and isinstance(feature, Category):
            return at, feature.levels.index(members[place][1])
    return None


def _is_code(codes: Floats, code: int) -> Floats:
    return np.where(np.isnan(codes), np.nan, codes == code)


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
