"""Public tables, and the random forest on one of numbers that `analyst` and `exact` time."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

from dfest_cli.problems import public_tables

DEPTH = 6
MOST_FITTED = 5000


class Case(NamedTuple):
    model: RandomForestClassifier
    train: np.ndarray
    test: np.ndarray


def labelled(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """A public table's features, and its target in two classes."""
    place, target = public_tables.located(name, Path())
    table = pd.read_csv(place) if place.endswith(".csv") else getattr(public_tables, name)
    labels = table.pop(target)
    return table, labels > labels.median() if labels.nunique() > 2 else labels


def forest(name: str, trees: int) -> Case:
    """Columns are in units of six standard deviations, so plain L2 is dfest's usual distance."""
    table, labels = labelled(name)
    rows = ((table - table.mean()) / (6 * table.std())).to_numpy()
    train, test, labels, _ = train_test_split(
        rows, labels.astype(int), test_size=0.4, random_state=0
    )
    train, labels = train[:MOST_FITTED], labels[:MOST_FITTED]
    model = RandomForestClassifier(trees, max_depth=DEPTH, random_state=0)
    return Case(model.fit(train, labels), train, test)
