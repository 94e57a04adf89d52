"""The keys under which explained rows are stored."""

import hashlib
from dataclasses import astuple

import pandas as pd

from dfest_cli.storage.provenance import code_digest, digest, versions
from dfest_cli.tabular.batch import Batch
from dfest_cli.tabular.settings import ExplainSettings

_RESULT_CODE = ("core", "search", "tabular", "findings")


def library_versions() -> dict[str, str]:
    return versions("pandas", "scikit-learn")


def row_keys(batch: Batch) -> list[str]:
    """A key changes with the row, the model, the settings, or what was taken from the data."""
    shared = digest(
        [
            code_digest(*_RESULT_CODE),
            library_versions(),
            batch.classifier.given.fingerprint,
            [astuple(feature) for feature in batch.features],
            hashlib.sha256(batch.background.tobytes()).hexdigest(),
            batch.settings.model_dump(include=set(ExplainSettings.model_fields)),
        ]
    )
    cells = pd.util.hash_pandas_object(batch.rows, index=False).tolist()
    return [digest([shared, *row]) for row in zip(batch.positions, batch.ids, cells, strict=True)]
