"""How fragile a model's decisions are, for all rows and by segment."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.results.outcome import Outcome
from dfest_cli.statuses import ALREADY_TARGET, FAULTS

ALL = "(all)", "all rows"
_Z = 1.959963984540054  # for 95%
Segmentations = Mapping[Any, Sequence[Any]]  # by column: the segments' names, and each row's code


def groups(n_rows: int, by: Segmentations) -> Iterator[tuple[Any, str, list[int]]]:
    yield *ALL, list(range(n_rows))
    for column, (names, codes) in by.items():
        members: list[list[int]] = [[] for _ in names]
        for row, code in enumerate(codes):
            members[code].append(row)
        yield from ((column, name, rows) for name, rows in zip(names, members, strict=True))


def segments_frame(outcomes: Sequence[Outcome], by: Segmentations, within: float) -> pd.DataFrame:
    lines = [
        {"by": column, "segment": name, **_measures([outcomes[row] for row in rows], within)}
        for column, name, rows in groups(len(outcomes), by)
    ]
    return pd.DataFrame(lines)


def combinations(outcomes: Sequence[Outcome], within: float) -> list[list[str]]:
    """Of the fragile rows; where there are none, of all that flip."""
    fragile = [each for each in outcomes if each.is_fragile(within)]
    return [each.ways(within) for each in fragile or outcomes if each.routes]


def distances(outcomes: Sequence[Outcome]) -> Any:
    """Of the rows that count. One with no flip is infinitely far."""
    return np.array([np.inf if o.distance is None else o.distance for o in outcomes if o.counts])


def _measures(outcomes: Sequence[Outcome], within: float) -> dict[str, Any]:
    far = distances(outcomes)
    n, fragile = len(far), int((far <= within).sum())
    commonest = Counter(", ".join(ways) for ways in combinations(outcomes, within)).most_common(1)
    low, high = wilson(fragile, n)
    return {
        "rows": n,
        "fragile_share": fragile / n if n else np.nan,
        "fragile_low": low,
        "fragile_high": high,
        "no_flip_share": np.isinf(far).mean() if n else np.nan,
        "median_distance": np.median(far) if n else np.nan,
        "commonest_combination": commonest[0][0] if commonest else "",
        "one_category_share": sum(bool(o.lone_categories) for o in outcomes) / n if n else np.nan,
        "already_target": sum(each.status == ALREADY_TARGET for each in outcomes),
        "failed": sum(each.status in FAULTS for each in outcomes),
    }


def wilson(count: int, n: int) -> tuple[float, float]:
    """A 95% interval for a share, which stays sound at 0 and at 1."""
    if not n:
        return np.nan, np.nan
    centre = (count + _Z**2 / 2) / (n + _Z**2)
    reach = _Z * (count * (n - count) / n + _Z**2 / 4) ** 0.5 / (n + _Z**2)
    return (centre - reach if count else 0.0), (centre + reach if count < n else 1.0)
