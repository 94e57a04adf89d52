"""The stored format's number, and the way from each older format to the next.

To change what is stored, raise `FORMAT` and add a step to each list that it touches. A new field
needs no step if its default is right for older records.
"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from dfest_cli.errors import UserError

FORMAT = 3
Json = dict[str, Any]
Steps = Mapping[int, Callable[[Json], Json]]  # By the format that each one starts from.


def current_manifest(stored: Json, path: Path) -> Json:
    return _migrated(stored, {1: _manifest_from_1, 2: _manifest_from_2}, path)


def current_trial(stored: Json, path: Path) -> Json:
    return _migrated(stored, {1: _trial_from_1, 2: _trial_from_2}, path)


def current_row(stored: Json, path: Path) -> Json:
    return _migrated(stored, {2: _row_from_2}, path)


def _migrated(stored: Json, steps: Steps, path: Path) -> Json:
    if stored["format"] not in range(1, FORMAT + 1):
        raise UserError(
            f"{path} has format {stored['format']}, and this dfest reads up to {FORMAT}. "
            "Upgrade dfest."
        )
    for version in range(stored["format"], FORMAT):
        if version in steps:
            stored = steps[version](stored)
    return stored


def _manifest_from_1(manifest: Json) -> Json:
    return manifest | {"synergy_is_instability": manifest["kind"] == "explain"}


def _manifest_from_2(manifest: Json) -> Json:
    features = [
        feature | {"has_values_left_out": bool(re.search("codes|outliers", feature["notes"]))}
        for feature in manifest.get("features", [])
    ]
    audit = manifest.get("audit") or None
    if audit:
        audit = audit | {"terms": {name: _tagged(each) for name, each in audit["terms"].items()}}
    if audit and audit["baseline"]:
        # Format 2 compared two runs on the later one's terms, and did not name the earlier model.
        scope = {"model": "the baseline's model", "within": audit["within"], "by": audit["by"]}
        audit["baseline_scope"] = scope | {"categories": None}
    return manifest | {
        "features": features,
        "audit": audit,
        "drawn": list(manifest.get("drawn", ())),
    }


def _tagged(terms: Json) -> Json:
    """Format 2 kept a category's values themselves."""
    from dfest_cli.features.categories import tags_of

    return terms | {"values": tags_of(terms["values"])} if "values" in terms else terms


def _row_from_2(row: Json) -> Json:
    """Format 2 did not say whether a search had scores, but only scores gave it a synergy."""
    if not row["nearest"]:
        return row
    flips = [row["nearest"], *row["simplest"], *row["interactions"]]
    return row | {"saw_scores": any(flip["synergy"] is not None for flip in flips)}


def _trial_from_1(trial: Json) -> Json:
    return trial | {"task": "clusters", "inputs": "", "own_metrics": {}}


def _trial_from_2(trial: Json) -> Json:
    """Format 1 kept no distances, and format 2 kept them for each trial that gave an answer."""
    return trial | {"has_nearness": "distance" in trial}
