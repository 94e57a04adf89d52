"""Text cannot say whether ` a`, `007`, `NA` or `?` is meant as written. The model decides.

The reference is what `pandas.read_csv` gives. A cell changes only to a spelling that the model is
known to have learnt, or where the model takes no other reading.
"""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from dfest_cli.config.layout import Layout
from dfest_cli.config.names import position_of
from dfest_cli.core.arrays import Output
from dfest_cli.core.calls import ModelFailed
from dfest_cli.errors import UserError
from dfest_cli.problems.learnt import LearntCategories
from dfest_cli.tables.reading import Reading

Column = pd.Series  # of cells
MOST_ROWS = 2000  # scored both ways
_MARKS_OF_GAPS = ["?"]  # besides pandas' own


def settled(
    reading: Reading,
    features: pd.DataFrame,
    by_column: Mapping[int, LearntCategories],
    layout: Layout,
    answers: Callable[[pd.DataFrame], Output],
) -> pd.DataFrame:
    """The features, each column in the reading that the model takes."""
    table, doubts = features.copy(), dict[Any, dict[str, Any]]()
    for at, name in enumerate(features.columns):
        literal = reading.literal.get(name)
        if literal is None:
            if at in by_column and types.infer_dtype(table[name]) == "string":
                table[name] = _as_learnt(table[name], table[name], by_column[at].direct)
            continue
        table[name], others = _readings(features[name], literal, by_column.get(at), layout)
        others = {
            option: each for option, each in others.items() if _differ(each, table[name]).any()
        }
        if others:
            doubts[name] = others
    return _asked(table, doubts, answers) if doubts else table


def _readings(
    tidy: "Column[Any]", literal: "Column[Any]", learnt: LearntCategories | None, layout: Layout
) -> tuple["Column[Any]", dict[str, "Column[Any]"]]:
    """The likeliest reading, and the others by the option that chooses each."""
    name = tidy.name
    as_written, as_tidy = f"--text-columns '{name}'", f"--tidy-columns '{name}'"
    is_text = position_of(name, layout.text_columns) is not None
    is_tidy = position_of(name, layout.tidy_columns) is not None
    is_padded = not literal.str.strip().equals(literal)
    kind = types.infer_dtype(tidy)
    stays_text = kind == "string" or (kind == "boolean" and is_padded)
    usual = literal.where(tidy.notna() | (literal.str.strip() != literal)) if stays_text else tidy
    others = {as_written: literal, as_tidy: tidy}
    if not stays_text and not (kind != "empty" and literal.str.match(r"\s*0\d").any()):
        others = {} if tidy.count() else others  # then it is plainly numbers
    if learnt and learnt.is_text and not stays_text:
        usual, others = literal.where(tidy.notna()), {}
    if is_text or is_tidy:
        usual, others = literal if is_text else tidy, {}

    marked = literal.str.strip().isin(_MARKS_OF_GAPS) & (not is_text)
    if learnt and learnt.direct:
        usual, others = _as_learnt(usual, literal, learnt.direct), {}
    elif learnt and learnt.values and others:
        # Behind the user's own step, the one reading that it learnt most of.
        options = [usual, literal, tidy]
        usual, others = max(options, key=lambda each: each.isin(learnt.values).sum()), {}
    if marked.any() and not (learnt and usual[marked].isin(learnt.values).all()):
        others[f"--missing '{_MARKS_OF_GAPS[0]}'"] = usual.mask(marked)
    return usual, others


def _as_learnt(
    usual: "Column[Any]", literal: "Column[Any]", learnt: Sequence[Any]
) -> "Column[Any]":
    """An encoder takes ` North` and `north` for two regions, and may ignore one in silence."""
    spellings: dict[str, list[Any]] = {}
    for value in learnt:
        spellings.setdefault(_plain(str(value)), []).append(value)
    known, has_text = set(learnt), any(isinstance(value, str) for value in learnt)
    mended = {}
    pairs = pd.DataFrame({"literal": literal, "usual": usual}).dropna(subset="literal")
    for written, value in pairs.drop_duplicates("literal").itertuples(index=False):
        alike = spellings.get(_plain(written), [])
        if written in known:
            mended[written] = written
        elif value not in known and len(alike) == 1:
            mended[written] = alike[0]
        elif _plain(written) in ("", "na", "n/a", "nan", "null") and not alike:
            mended[written] = np.nan
        else:
            mended[written] = written if has_text and not pd.isna(value) else value
    return literal.astype(object).map(mended).infer_objects() if mended else usual


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _differ(one: "Column[Any]", other: "Column[Any]") -> "Column[bool]":
    both = one.notna() & other.notna()
    unequal = one.astype(object).where(both, 0) != other.astype(object).where(both, 0)
    return unequal | (one.isna() != other.isna())


def _asked(
    table: pd.DataFrame,
    doubts: Mapping[Any, Mapping[str, "Column[Any]"]],
    answers: Callable[[pd.DataFrame], Output],
) -> pd.DataFrame:
    """Scores some rows both ways."""
    lines: Any = pd.Index([], dtype=table.index.dtype)
    for name, others in doubts.items():
        for other in others.values():
            differing = other[_differ(other, table[name])].astype(str)
            share = max(1, MOST_ROWS // len(doubts))
            each_value = differing.drop_duplicates().index[:share]
            lines = lines.union(each_value).union(differing.index[:share])

    def tried(changes: Mapping[Any, "Column[Any]"]) -> Output | None:
        rows = table.loc[lines].copy()
        for name, column in changes.items():
            rows[name] = column.loc[lines]
        try:
            return answers(rows)
        except ModelFailed:
            return None

    flags = dict.fromkeys(option.split()[0] for others in doubts.values() for option in others)
    singly = [{name: each} for name, others in doubts.items() for each in others.values()]
    at_once = [
        {name: each for name in doubts for option, each in doubts[name].items() if flag in option}
        for flag in flags
    ]
    for changes in [{}, *singly, *at_once]:
        if (usual := tried(changes)) is not None:
            break
    else:
        return table  # the rows will say how the model fails
    for name, others in doubts.items():
        for option, other in others.items():
            answer = tried({**changes, name: other})
            if answer is not None and not _same(answer, usual):
                raise UserError(_two_readings(name, option, changes.get(name, table[name]), other))
    for name, column in changes.items():
        table[name] = column
    return table


def _same(one: Output, other: Output) -> bool:
    if one.dtype.kind == "f":
        return bool(np.allclose(one, other, rtol=1e-6, atol=1e-9))
    return np.array_equal(one, other)


def _two_readings(name: Any, option: str, usual: "Column[Any]", other: "Column[Any]") -> str:
    def shown(cell: Any) -> str:
        return "a gap" if pd.isna(cell) else f"'{cell}'" if isinstance(cell, str) else str(cell)

    line: Any = _differ(usual, other).idxmax()
    opposite = f"--{'tidy' if option.startswith('--text') else 'text'}-columns '{name}'"
    return (
        f"the column '{name}' has two readings, and the model's answers differ between them. Say "
        f"which it was fitted on: {opposite} reads line {line} as {shown(usual[line])}, and "
        f"{option} as {shown(other[line])}."
    )
