"""Which of a table's columns the model takes, and what it calls them."""

from typing import Any

import pandas as pd

from dfest_cli import limits
from dfest_cli.config.explain import ExplainSettings
from dfest_cli.config.source import Source, flat
from dfest_cli.errors import shortlist
from dfest_cli.models.model import Model
from dfest_cli.tables import columns


def spare_columns(frame: pd.DataFrame, settings: ExplainSettings, source: Source) -> list[Any]:
    named = {"id_column": settings.id_column, "target_column": settings.target_column}
    return [
        columns.column_named(frame, name, source, key)
        for key, name in named.items()
        if name is not None
    ]


def feature_names(
    model: Model, frame: pd.DataFrame, settings: ExplainSettings, source: Source
) -> list[Any]:
    """The model's own names, or else every column that is not the ID or the target."""
    spare = spare_columns(frame, settings, source)
    names = model.feature_names or [name for name in frame.columns if name not in spare]
    if model.n_features not in (None, len(names)):
        raise source.error(
            ("data",),
            f"the model takes {model.n_features} features and has no names for them, but "
            f"there are {len(names)} columns: {shortlist(names)}. Name any that is no feature "
            "with --id-column or --target-column (id_column and target_column in Python)",
        )
    if not 0 < len(names) <= limits.FEATURES:
        raise source.error(
            ("data",), f"{len(names):,} features; there may be 1 to {limits.FEATURES:,}"
        )
    return names


def names_sent(model: Model, own: "pd.Index[Any]") -> "pd.Index[Any]":
    """The table's own names, but for those that the model is known to spell otherwise."""
    if model.feature_names is None:
        return own
    # LightGBM stores a name's spaces as underscores, and XGBoost joins the levels of a name.
    mangled = [flat(name) for name in own]
    if "lightgbm" in model.packages:
        mangled = [name.replace(" ", "_") for name in mangled]
    sent = [
        name if stored in (as_stored, name, str(name)) else stored
        for name, as_stored, stored in zip(own, mangled, model.feature_names, strict=True)
    ]
    return own if sent == list(own) else pd.Index(sent)
