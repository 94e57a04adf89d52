"""What a result depends on besides its settings: library versions and dfest's own code."""

import hashlib
import json
import platform
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import dfest_cli

HASH_DIGITS = 20


@cache
def versions(*libraries: str) -> dict[str, str]:
    """Those of dfest, Python, NumPy and the given libraries."""
    found = {name: metadata.version(name) for name in ("numpy", *libraries)}
    return {"dfest": dfest_cli.__version__, "python": platform.python_version(), **found}


@cache
def code_digest(*parts: str) -> str:
    """A hash of the given modules and packages of dfest_cli. The part `.` is all of it."""
    root = Path(dfest_cli.__file__).parent
    files: list[Path] = []
    for part in parts:
        files += root.glob(f"{part}.py")
        files += (root / part).rglob("*.py")
    return digest([file.read_text(encoding="utf-8") for file in sorted(files)])


def digest(value: Any) -> str:
    """A hash of anything that JSON can hold, or that has a stable `str`."""
    return short_hash(json.dumps(value, sort_keys=True, default=str))


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:HASH_DIGITS]
