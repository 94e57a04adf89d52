"""The key of a stored result changes whenever its code, libraries, settings or case could."""

import hashlib
from collections.abc import Iterable
from typing import Any

from dfest_cli.runs.storage.provenance import code_digest, digest

_RESULT_CODE = ["core", "search", "models", "tables", "explainers", "ground_truth", "metrics"]
_RESULT_CODE += [
    "results",
    "problems",
    "features",
    "runs/verification",
    "runs/benchmark",
    "runs/rows",
]


def keys_for(settings: Any, cases: Iterable[tuple[Any, ...]]) -> list[str]:
    shared = digest([code_digest(*_RESULT_CODE), settings])
    return [hashlib.sha256(f"{shared}{case}".encode()).hexdigest()[:20] for case in cases]
