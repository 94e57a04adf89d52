"""LIME's view of a row, for the comparison in the paper's Figure 8."""

import numpy as np
import pandas as pd

from dfest_cli.core import Oracle, Problem
from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.explainers import lime
from dfest_cli.tabular.batch import Batch


def lime_weights(batch: Batch, row: int) -> list[float]:
    """A weight for each feature, positive where a rise leads toward a flip.

    LIME's samples keep the row's constraints, as all queries do.
    """
    task, classifier = batch.task(row), batch.classifier
    space, d = task.space, len(task.space.free)

    def table(offsets: Floats) -> pd.DataFrame:
        return batch.frame({row: (space.free, space.values(space.box.project(offsets)))})

    def flips(offsets: Floats) -> Mask:
        return task.flips(classifier.labels(table(offsets)))

    def scores(offsets: Floats) -> Floats:
        flipping = task.flips(np.asarray(classifier.classes))
        return np.asarray(classifier.probabilities(table(offsets))[:, flipping].sum(axis=1))

    task.own = classifier.labels(table(np.zeros((1, d))))
    has_scores = classifier.classes is not None and hasattr(classifier.model, "predict_proba")
    oracle = Oracle(flips, d, scores=scores if has_scores else None)
    problem = Problem(oracle, d, 1, np.sqrt(d), np.empty((0, d)))
    weights = np.zeros(len(batch.features))
    weights[space.free] = lime.explain(problem, np.random.default_rng(0)).importance()
    return [float(weight) for weight in weights]
