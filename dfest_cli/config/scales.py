"""The named scales. Under each, a distance of 1 is another measure of a column's spread."""

from typing import Any

MAD = "mad"
RANGE = "range"
# Six standard deviations of a normal column, in each of them. A default length is a share of this.
_SIX_DEVIATIONS = {MAD: 9.0, RANGE: 1.0}
SMALL_SHARE = 0.05  # That is 0.3 standard deviations.


def scale_name(scale: Any) -> str | None:
    """The name that a `scale` setting gives; None if it gives numbers, or nothing."""
    return scale if isinstance(scale, str) and scale in _SIX_DEVIATIONS else None


def small_change(scale: Any) -> float:
    """The usual `within`, and the length of the nudges that measure durability."""
    return round(SMALL_SHARE * _SIX_DEVIATIONS.get(scale_name(scale) or "", 1.0), 9)
