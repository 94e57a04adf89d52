"""A scikit-learn model on a bundled data set."""

import warnings
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from dfest_cli import limits
from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.table_family import DEEP_LAYERS, Kind
from dfest_cli.core import CannotRun, Goal, Predictor, Space
from dfest_cli.core.arrays import Floats
from dfest_cli.core.truth import BACKGROUND_ROWS
from dfest_cli.ground_truth.real import Real

MAX_RADIUS = 4.0
EXACT_SECONDS = 20


def build(
    n_features: int,
    rng: np.random.Generator,
    *,
    kind: Annotated[Kind, Field(description="the classifier")] = "logistic",
    data: Annotated[
        Literal["breast_cancer", "wine"], Field(description="scikit-learn's data set")
    ] = "breast_cancer",
) -> "Trained":
    """A real classifier on up to 12 features. The seed picks the features and a held-out row."""
    from sklearn import datasets
    from sklearn.exceptions import ConvergenceWarning

    if n_features > limits.BRUTE_FORCE_FEATURES:
        raise CannotRun(f"trained tries every ray, so it stops at {limits.BRUTE_FORCE_FEATURES}")
    rows, labels = getattr(datasets, f"load_{data}")(return_X_y=True)
    order = rng.permutation(len(rows))
    rows, labels = rows[order][:, rng.permutation(rows.shape[1])[:n_features]], labels[order]
    model = classifier(kind, seed=int(rng.integers(2**31)))
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        model.fit(rows[1:], labels[1:])
    return Trained(model, rows[0], rows[1:])


def classifier(kind: Kind, seed: int) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return {
        "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        "mlp": make_pipeline(StandardScaler(), MLPClassifier((64, 32), random_state=seed)),
        "deep": make_pipeline(StandardScaler(), MLPClassifier(DEEP_LAYERS, random_state=seed)),
        "forest": RandomForestClassifier(100, random_state=seed),
        "boosting": HistGradientBoostingClassifier(random_state=seed),
    }[kind]


class Trained(Real):
    def __init__(self, model: Any, point: Floats, training_rows: Floats) -> None:
        from dfest_cli.models.inside import read_inside
        from dfest_cli.problems.quick_trees import quick_predict_proba

        predict_proba = quick_predict_proba(model, training_rows[:1])
        goal = Goal(classes=model.classes_).around(model.predict(point[None]))
        space = Space.around(point, 6 * training_rows.std(axis=0))
        super().__init__(
            Predictor(predict_proba, predict_proba),
            space,
            goal,
            MAX_RADIUS,
            space.encode(training_rows),
            partial(read_inside, model),
            ExplainSettings(exact_seconds=EXACT_SECONDS),
        )
        self.model = model

    def background(self, rng: np.random.Generator) -> Floats:
        return rng.permutation(self._rows)[:BACKGROUND_ROWS]
