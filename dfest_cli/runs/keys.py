"""The key of a stored result changes whenever its code, libraries, settings or case could."""

from collections.abc import Iterable
from typing import Any

from dfest_cli.runs.storage.provenance import code_digest, digest, short_hash

# An edit anywhere else in dfest cannot change a result, and so does not rerun stored work.
_CODE_BEHIND_RESULTS = (
    "cells",
    "core",
    "explainers",
    "features",
    "ground_truth",
    "metrics",
    "models",
    "problems",
    "records",
    "results",
    "runs/benchmark",
    "runs/rows",
    "search",
    "stages",
    "tables",
)


def keys_for(settings: Any, cases: Iterable[tuple[Any, ...]]) -> list[str]:
    """A key for each case. `settings` is all that the cases have in common."""
    shared = digest([code_digest(*_CODE_BEHIND_RESULTS), settings])
    return [short_hash(f"{shared}{case}") for case in cases]
