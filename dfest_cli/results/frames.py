"""Results as data frames: rows.csv and points.csv. Cells stay Python objects, and so exact."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from dfest_cli.results.flip import Flip
from dfest_cli.results.row import RowResult

_ABOUT_A_FLIP = ["row", "id", "kind", "rank", "distance", "changes", "synergy", "from", "to"]
_ADVICE = ["unusual", "ranges", "ranges_from"]


def rows_frame(results: Sequence[RowResult]) -> pd.DataFrame:
    """A line a row."""
    frame = pd.DataFrame([_row_line(result) for result in results], dtype=object)
    return _without_empty_ids(frame, results)


def points_frame(results: Sequence[RowResult]) -> pd.DataFrame:
    """A line a flip, for results whose cells are a dict."""
    lines = []
    for result in results:
        for kind, rank, flip in _ranked_flips(result):
            cells = dict(enumerate(result.origin.values())) | flip.cells
            identity = [result.row, result.id, kind, rank]
            measures = [flip.distance, len(flip.changes), flip.synergy, result.label, flip.label]
            advice = [flip.unusual, flip.ranges_in_words, flip.ranges_from]
            lines.append([*identity, *measures, *advice, *cells.values()])
    columns = [*(f"dfest_{name}" for name in (*_ABOUT_A_FLIP, *_ADVICE)), *results[0].origin]
    frame = pd.DataFrame(lines, columns=columns, dtype=object)
    if not any(result.options for result in results):
        frame = frame.drop(columns=["dfest_ranges", "dfest_ranges_from"])
    return _without_empty_ids(frame, results)


def _row_line(result: RowResult) -> dict[str, Any]:
    """The facts that are not placed here follow in their own order."""
    leading = {
        "dfest_row": result.row,
        "dfest_id": result.id,
        "status": result.status,
        "label": result.label,
        "nearest_distance": result.nearest.distance if result.nearest else None,
        "fewest_changes": len(result.simplest[0].changes) if result.simplest else None,
        "simplest": replace(result, class_names={}).headline if result.simplest else None,
        "queries": result.queries,
        "held_fixed": "; ".join(f"{name} ({why})" for name, why in result.held.items()),
    }
    simplest_distance = result.simplest[0].distance if result.simplest else None
    trailing = {
        "simplest_distance": simplest_distance,
        "unusual": result.simplest[0].unusual if result.simplest else None,
        "best_score": result.best_score,
    }
    return leading | result.columns() | trailing


def _ranked_flips(result: RowResult) -> Iterator[tuple[str, int, Flip]]:
    by_kind = {
        "simplest": result.simplest,
        "nearest": [result.nearest] if result.nearest else [],
        "interaction": result.interactions,
        "option": result.options,
    }
    for kind, flips in by_kind.items():
        for rank, flip in enumerate(flips, start=1):
            yield kind, rank, flip


def _without_empty_ids(frame: pd.DataFrame, results: Sequence[RowResult]) -> pd.DataFrame:
    has_ids = any(result.id is not None for result in results)
    return frame if has_ids else frame.drop(columns="dfest_id", errors="ignore")
