"""The real classifiers and rows on which `explain` meets its peers."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import datasets
from sklearn.model_selection import train_test_split

from dfest_cli.core import Oracle
from dfest_cli.explainers.dice import counterfactuals
from dfest_cli.explainers.hopskipjump import attack
from dfest_cli.explainers.peers import two_classes
from dfest_cli.ground_truth.trained import classifier

DATA_SETS = ("breast_cancer", "wine", "diabetes")
KINDS = ("logistic", "mlp", "forest", "boosting")


def load(name: str) -> tuple[np.ndarray, np.ndarray]:
    if name == "diabetes":  # held out: no setting was chosen with it in view
        rows, progress = datasets.load_diabetes(return_X_y=True)
        return rows, (progress > np.median(progress)).astype(int)
    return getattr(datasets, f"load_{name}")(return_X_y=True)


@dataclass
class Case:
    model: Any
    train: np.ndarray
    test: np.ndarray

    @classmethod
    def fitted(cls, name: str, kind: str) -> "Case":
        rows, labels = load(name)
        train, test, train_labels, _ = train_test_split(
            rows, labels, train_size=0.9, stratify=labels, random_state=123
        )
        with warnings.catch_warnings(action="ignore"):
            return cls(classifier(kind, seed=0).fit(train, train_labels), train, test)

    @property
    def scale(self) -> np.ndarray:
        return 6 * self.train.std(axis=0)

    def oracle(self, row: np.ndarray) -> Oracle:
        scale, label = self.scale, self.model.predict(row[None])[0]
        return Oracle(lambda z: self.model.predict(row + z * scale) != label, len(row))

    def hopskipjump(self, row: np.ndarray, seed: int) -> np.ndarray:
        """The distances of its answer and of its nearest query, each after a last bisection.

        Seed 0 starts at the nearest row with another label, and any other seed at a random one.
        """
        rng, oracle = np.random.default_rng(seed), self.oracle(row)
        offsets = (self.train - row) / self.scale
        offsets = offsets[oracle.flips(offsets)]
        start = rng.choice(offsets) if seed else offsets[np.linalg.norm(offsets, axis=1).argmin()]
        return np.linalg.norm(attack(oracle, start, 50, rng)[-2:], axis=1)

    def dice(self, row: np.ndarray) -> np.ndarray:
        """DiCE's random method: the offsets of those of its eight answers that flip."""
        own = self.model.classes_ == self.model.predict(row[None])[0]

        def predict_proba(rows: np.ndarray) -> np.ndarray:
            probabilities = self.model.predict_proba(rows)
            rival = probabilities[:, ~own].max(axis=1)
            return two_classes(rival / (rival + probabilities[:, own][:, 0]))

        points = counterfactuals(predict_proba, row, self.train, 8, 1000, np.random.default_rng(0))
        offsets = np.where(np.isclose(points, row, rtol=1e-6, atol=0), 0, points - row) / self.scale
        return offsets[self.oracle(row).flips(offsets)]
