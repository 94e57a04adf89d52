"""An answer as a record keeps it, and back. Metrics see only what was kept."""

import numpy as np

from dfest_cli.cells import plain
from dfest_cli.config.source import flat
from dfest_cli.core import Explanation, Truth
from dfest_cli.core.arrays import Floats
from dfest_cli.core.clusters import from_text, to_text
from dfest_cli.core.flips import FlipPool
from dfest_cli.ground_truth.table import TableRow
from dfest_cli.metrics.ranking_loss import deciding_part
from dfest_cli.records.trial import Measurement, StoredAnswer, StoredFlip, StoredRow, StoredTruth
from dfest_cli.runs.benchmark.instance import Built


def stored_answer(answer: Explanation, built: Built) -> StoredAnswer:
    pool = answer.pool
    flips = zip(pool.ranks.tolist(), pool.distances.tolist(), pool.points, strict=True)
    has_weights = answer.weights is not None
    return StoredAnswer(
        clusters=to_text(answer.clusters),
        distances=None if has_weights else answer.distances.tolist(),
        weights=None if answer.weights is None else answer.weights.tolist(),
        flips=[_stored_flip(*each, built) for each in flips],
    )


def restored_answer(measurement: Measurement, stored: StoredAnswer, built: Built) -> Explanation:
    space = built.oracle.space
    points = np.tile(space.row, (len(stored.flips), 1))
    for point, flip in zip(points, stored.flips, strict=True):
        point[list(flip.values)] = list(flip.values.values())
    ranks = np.array([flip.rank for flip in stored.flips], dtype=np.intp)
    return Explanation(
        from_text(stored.clusters, len(space.free)),
        FlipPool.of(space.encode(points), space.cost, ranks=ranks, points=points),
        weights=None if stored.weights is None else np.array(stored.weights),
        settings=dict(measurement.chosen),
    )


def stored_truth(answer: Explanation, truth: Truth) -> StoredTruth:
    deciding = deciding_part(answer.clusters, truth)
    clusters = to_text(deciding.clusters)
    return StoredTruth(k=truth.k, clusters=clusters, distances=deciding.distances.tolist())


def stored_row(built: Built) -> StoredRow | None:
    """Without the columns that the model drops."""
    if not isinstance(model := built.model, TableRow):
        return None
    schema = model.study.subject.schema
    cells = schema.cells(model.number)
    return StoredRow(
        position=plain(schema.rows.index[model.number]),
        cells={flat(name): plain(cells[at]) for at, name in schema.kept_names.items()},
    )


def _stored_flip(rank: int, distance: float, point: Floats, built: Built) -> StoredFlip:
    moved = np.flatnonzero(built.oracle.space.moved(point))
    values = dict(zip(moved.tolist(), point[moved].tolist(), strict=True))
    cells = {}
    if isinstance(model := built.model, TableRow):
        schema = model.study.subject.schema
        for at, value in values.items():
            for column, cell in schema.change(model.number, at, value).cells:
                cells[flat(schema.kept_names[column])] = plain(cell)
    return StoredFlip(rank=rank, distance=distance, values=values, cells=cells)
