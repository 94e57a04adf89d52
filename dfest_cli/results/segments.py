"""How fragile a model's decisions are, for all rows and by segment."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from dfest_cli.config.source import flat
from dfest_cli.features.segmentation import Segmentation
from dfest_cli.results.findings import Findings, Tried
from dfest_cli.results.outcome import Outcome
from dfest_cli.results.shares import Misses, fragile_interval

ALL = "(all)", "all rows"
Segmentations = Mapping[Any, Segmentation]  # They go by column.


def groups(n_rows: int, by: Segmentations) -> Iterator[tuple[Any, str, list[int]]]:
    yield *ALL, list(range(n_rows))
    for column, (names, codes) in by.items():
        members: list[list[int]] = [[] for _ in names]
        for row, code in enumerate(codes):
            members[code].append(row)
        yield from ((column, name, rows) for name, rows in zip(names, members, strict=True))


def segments_frame(findings: Findings) -> pd.DataFrame:
    lines = []
    for column, name, rows in groups(len(findings.outcomes), findings.scope.by):
        members = [findings.outcomes[row] for row in rows]
        lines.append({"by": column, "segment": name, **_measures(members, findings)})
    return pd.DataFrame(lines)


def combinations(outcomes: Sequence[Outcome], within: float) -> list[list[str]]:
    """Of the fragile rows; where there are none, of all that flip."""
    fragile = [each for each in outcomes if each.is_fragile(within)]
    return [each.ways(within) for each in fragile or outcomes if each.routes]


def commonest_combinations(outcomes: Sequence[Outcome], within: float) -> list[str]:
    """There are several where they tie."""
    counts = Counter(", ".join(ways) for ways in combinations(outcomes, within))
    most = max(counts.values(), default=0)
    return [name for name, count in counts.items() if count == most]


def distances(outcomes: Sequence[Outcome]) -> Any:
    """Of the rows that count. One with no flip is infinitely far."""
    return np.array([np.inf if o.distance is None else o.distance for o in outcomes if o.counts])


def _measures(outcomes: Sequence[Outcome], whole: Findings) -> dict[str, Any]:
    within = whole.scope.within
    far = distances(outcomes)
    n = len(far)
    commonest = commonest_combinations(outcomes, within)
    low, high = fragile_interval(outcomes, within, whole.misses)
    misses = Misses.among(outcomes, within)
    on_one_category = sum(bool(each.lone_categories) for each in outcomes if each.counts)
    judged = [each.is_unusual for each in outcomes if each.is_unusual is not None]
    has_tried_categories = whole.values_tried is not Tried.NONE
    return {
        "rows": n,
        "fragile_share": (far <= within).mean() if n else np.nan,
        "fragile_low": low,
        "fragile_high": high,
        "no_flip_share": np.isinf(far).mean() if n else np.nan,
        "median_distance": np.median(far) if n else np.nan,
        "commonest_combination": commonest[0] if commonest else "",
        "one_category_share": on_one_category / n if n and has_tried_categories else np.nan,
        "already_target": sum(each.has_target for each in outcomes),
        "failed": sum(each.has_failed for each in outcomes),
        "tied_combinations": "; ".join(commonest) if len(commonest) > 1 else np.nan,
        "values_tried": whole.values_tried.value,
        "looked_again": misses.n_looked_at,
        "fragile_after_all": misses.n_fragile if misses.n_looked_at else np.nan,
        "unusual_share": np.mean(judged) if judged else np.nan,
    }


def flips_by_category(outcomes: Sequence[Outcome]) -> Counter[str]:
    """For each category, the rows that a change of it alone flips."""
    return Counter(flat(name) for each in outcomes if each.counts for name in each.lone_categories)


def categories_frame(findings: Findings) -> pd.DataFrame:
    """A line a category, the most telling first. One that was not tried has no figures."""
    counts = flips_by_category(findings.outcomes)
    categories = findings.scope.categories
    if categories is None:
        categories = dict.fromkeys(counts, Tried.BY_CHANCE)
    n = findings.n_counted
    lines = []
    for name in sorted(categories, key=lambda name: -counts[name]):
        is_measured = n > 0 and categories[name] is not Tried.NONE
        flipped, share = (counts[name], counts[name] / n) if is_measured else (None, np.nan)
        lines.append((name, n, flipped, share, categories[name].value))
    columns = ["feature", "rows", "flipped", "one_category_share", "values_tried"]
    return pd.DataFrame(lines, columns=columns).astype({"flipped": "Int64"})
