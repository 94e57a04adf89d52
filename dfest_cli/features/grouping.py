"""Sorts the selected rows into segments, by any columns of the table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from dfest_cli.config.audit import Grouping
from dfest_cli.config.names import position_of
from dfest_cli.config.source import Source, flat
from dfest_cli.config.values import looks_like_number
from dfest_cli.features.bands import Banded, date_bands, number_bands
from dfest_cli.features.categories import Category
from dfest_cli.features.dates import times_of
from dfest_cli.features.feature import Feature, Refuse
from dfest_cli.features.kinds import kind_of
from dfest_cli.features.number_reading import special_codes
from dfest_cli.features.numbers import Number, floats, is_numeric
from dfest_cli.features.segmentation import Segmentation
from dfest_cli.features.view import MOST_UNBANDED, TableView, has_long_numbers
from dfest_cli.tables.columns import column_named

MOST_SEGMENTS = 1000
MISSING = "(missing)"
CROSSED = " & "


@dataclass(frozen=True, eq=False)
class Grouper:
    """
    Attributes:
        positions: those of the selected rows in the `table`.
        data: gives the bands, so that they are the same for any choice of rows.
        features: the model's, which say what is a code.
    """

    table: TableView
    positions: Sequence[int]
    data: TableView
    features: Sequence[Feature]
    source: Source

    def segmentations(self, grouping: Grouping) -> dict[Any, Segmentation]:
        """By the column's name, or for crossed ones by all their names."""
        cuts = {self._name(given, "bands"): each for given, each in grouping.bands.items()}
        crosses = [[self._name(given, "cross") for given in each] for each in grouping.cross]
        in_crosses = [name for names in crosses for name in names]
        alone = [self._name(given, "by") for given in grouping.by]
        alone += [name for name in cuts if name not in in_crosses]

        single = {}
        for name in dict.fromkeys([*alone, *in_crosses]):
            key = "bands" if name in cuts else "by" if name in alone else "cross"
            refuse = partial(self.source.error, (key,))
            single[name] = _coded(self._banded(name, cuts.get(name, ()), refuse), name, refuse)

        found = {name: single[name] for name in alone}
        for names in crosses:
            title = CROSSED.join(map(flat, names))
            banded = _crossed([single[name] for name in names])
            found[title] = _coded(banded, title, partial(self.source.error, ("cross",)))
        return found

    def _name(self, given: Any, key: str) -> Any:
        return column_named(self.table.frame, given, self.source, key)

    def _banded(self, name: Any, cuts: Sequence[Any], refuse: Refuse) -> Banded:
        whole = self.table.column(name)
        cells = whole.iloc[list(self.positions)]
        in_data = position_of(name, self.data.frame.columns)
        data = whole
        if self.data is not self.table and in_data is not None:
            data = self.data.column(self.data.frame.columns[in_data])
        if kind_of(whole) == "other":
            raise refuse(f"'{flat(name)}' holds lists or the like. Choose another column")

        if times := times_of(whole):
            of_data = times if data is whole else times_of(data) or times
            dates = times.clock.iloc[list(self.positions)]
            return date_bands(dates, of_data.clock, cuts, refuse)

        feature = self._feature(name)
        is_code = isinstance(feature, Category) or (feature is not None and feature.kind == "ID")
        is_measure = is_numeric(whole) and is_numeric(data) and not has_long_numbers(data)
        if is_measure and not is_code and (cuts or data.nunique() > MOST_UNBANDED):
            usual = floats(data)
            special = special_codes(usual[np.isfinite(usual)])
            if isinstance(feature, Number):
                special = feature.special
            return number_bands(floats(cells), usual, special, cuts, refuse)
        if cuts:
            raise refuse(f"'{flat(name)}' holds codes or text, which have no ranges. Use `by`")
        return _by_value(cells)

    def _feature(self, name: Any) -> Feature | None:
        at = position_of(name, [feature.name for feature in self.features])
        return None if at is None else self.features[at]


def _by_value(cells: "pd.Series[Any]") -> Banded:
    def text(cell: Any) -> str | None:
        if pd.isna(cell):
            return None
        # Gaps turn a column of whole numbers into floats.
        return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)

    values = cells.dropna().drop_duplicates()
    if types.infer_dtype(values) == "string" and values.map(looks_like_number).all():
        values = values.sort_values(key=lambda codes: codes.astype(float))
    else:
        try:
            values = values.sort_values()
        except TypeError:  # The column mixes text and numbers.
            values = values.sort_values(key=lambda column: column.astype(str))
    return Banded(list(map(text, cells.tolist())), list(filter(None, map(text, values.tolist()))))


def _crossed(parts: Sequence[Segmentation]) -> Banded:
    codes = list(zip(*(part.codes for part in parts), strict=True))
    names = {
        each: CROSSED.join(part.names[code] for part, code in zip(parts, each, strict=True))
        for each in sorted(set(codes))
    }
    return Banded([names[each] for each in codes], list(names.values()))


def _coded(banded: Banded, column: Any, refuse: Refuse) -> Segmentation:
    labels = [label or MISSING for label in banded.labels]
    present = set(labels)
    if len(present) > MOST_SEGMENTS:
        raise refuse(f"'{flat(column)}' has over {MOST_SEGMENTS:,} values. Choose a coarser one")
    names = [name for name in dict.fromkeys([*banded.order, MISSING]) if name in present]
    places = {name: code for code, name in enumerate(names)}
    return Segmentation(names, [places[label] for label in labels])
