"""Spells a table's categories as the model learnt them."""

import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
from pandas.api import types


def as_fitted(table: pd.DataFrame, features: Iterable[Any], model: Any) -> pd.DataFrame:
    """An encoder takes ` North` and `north` for two regions, and may ignore one in silence.

    A cell that the model does not know gives way to the one known category that differs from it
    only in spaces, letter case or the form of its accents.
    """
    known = {value for value in _categories(model, set()) if isinstance(value, str)}
    spellings: dict[str, list[str]] = {}
    for value in known:
        spellings.setdefault(_plain(value), []).append(value)
    table = table.copy(deep=False)
    for name in features if known else ():
        if types.infer_dtype(column := table[name]) == "string":
            unknown = set(column.dropna().unique()) - known
            options = {cell: spellings.get(_plain(cell), []) for cell in unknown}
            if mended := {cell: each[0] for cell, each in options.items() if len(each) == 1}:
                table[name] = column.replace(mended)
    return table


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _categories(part: Any, seen: set[int]) -> Iterator[Any]:
    """Those of scikit-learn's encoders and of LightGBM, however deep in a pipeline."""
    if id(part) in seen:
        return
    seen.add(id(part))
    if isinstance(part, list | tuple):
        for each in part:
            yield from _categories(each, seen)
    elif hasattr(part, "get_params") and hasattr(part, "__dict__"):
        booster = vars(part).get("_Booster")
        learnt = vars(part).get("categories_") or getattr(booster, "pandas_categorical", None)
        for column in learnt or ():
            yield from column
        for each in vars(part).values():
            yield from _categories(each, seen)
