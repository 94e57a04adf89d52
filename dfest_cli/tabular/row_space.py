"""One row's free features: offsets for the search, and values for the model and the user."""

from collections.abc import Sequence

import numpy as np

from dfest_cli.core.arrays import Floats
from dfest_cli.findings import Change
from dfest_cli.search.box import Box
from dfest_cli.tabular.features import Feature


class RowSpace:
    def __init__(self, features: Sequence[Feature], values: Floats) -> None:
        reasons = [each.why_held(value) for each, value in zip(features, values, strict=True)]
        self.held = {each.name: why for each, why in zip(features, reasons, strict=True) if why}
        self.free = np.flatnonzero([not why for why in reasons])
        self.features = [features[position] for position in self.free.tolist()]
        self.origin: Floats = values[self.free]
        self.scale = np.array([each.scale for each in self.features])
        limits = [
            each.limits(value) for each, value in zip(self.features, self.origin, strict=True)
        ]
        self.lowest, self.highest = np.reshape(limits, (-1, 2)).astype(float).T
        self._whole = np.flatnonzero([each.whole for each in self.features])
        narrow = [each.narrow for each in self.features]
        self._narrow = {
            kind: np.flatnonzero([each is kind for each in narrow]) for kind in narrow if kind
        }
        self.box = Box(
            self.offsets(self.lowest),
            self.offsets(self.highest),
            self._whole,
            1 / self.scale[self._whole],
            self.origin[self._whole] % 1,
        )

    def offsets(self, values: Floats) -> Floats:
        offsets: Floats = (values - self.origin) / self.scale
        return offsets

    def values(self, offsets: Floats) -> Floats:
        """For offsets inside the box, exactly the values that the model is sent."""
        return self._allowed(self.origin + offsets * self.scale, offsets)

    def rounded(self, offsets: Floats, precision: Floats) -> Floats:
        """Values with few digits, rounded away from the row by about `precision`, in offsets."""
        values = self.values(offsets)
        way = np.sign(offsets)
        decimals = np.clip(-np.floor(np.log10(precision[:, None] * self.scale + 1e-300)), -22, 22)
        decimals[:, self._whole] = np.minimum(decimals[:, self._whole], 0)
        # Powers of ten up to 22 are exact, so one operation gives the nearest float to the decimal.
        up, down = 10.0 ** np.maximum(decimals, 0), 10.0 ** np.maximum(-decimals, 0)
        rounded = way * np.ceil(way * values * up / down) * down / up + 0.0
        return self._allowed(np.where(offsets == 0, values, rounded), offsets)

    def change(self, at: int, value: float) -> Change:
        feature, ends = self.features[at], (float(self.origin[at]), float(value))
        before, after = (int(end) if feature.whole and end.is_integer() else end for end in ends)
        return Change(feature.name, before, after, int(self.free[at]))

    def _allowed(self, values: Floats, offsets: Floats) -> Floats:
        """Undo what floating point does to the constraints."""
        if len(self._whole):
            whole = values[:, self._whole]
            values[:, self._whole] = np.where(offsets[:, self._whole] == 0, whole, np.rint(whole))
        for kind, columns in self._narrow.items():
            values[:, columns] = values[:, columns].astype(kind)
        np.minimum(np.maximum(values, self.lowest, out=values), self.highest, out=values)
        return values
