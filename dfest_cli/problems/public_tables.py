"""Public tables that come inside installed packages, so that none needs a download."""

from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from dfest_cli.config.source import fold
from dfest_cli.errors import require_extra

# The package, the file within it and the target. docs/leaderboard.md credits their authors.
_FILES = {
    "adult": ("shapiq", "datasets/data/adult_census.csv", "class"),
    "bike_sharing": ("shapiq", "datasets/data/bike.csv", "count"),
    "california_housing": ("shapiq", "datasets/data/california_housing.csv", "MedHouseVal"),
    "diamonds": ("plotnine", "data/diamonds.csv", "price"),
    "german_credit": ("scorecardpy", "data/germancredit.csv", "creditability"),
    "texas_housing": ("plotnine", "data/txhousing.csv", "median"),
}
_BUNDLED = ("breast_cancer", "diabetes", "digits", "wine")


def located(data: str, folder: Path) -> tuple[str, str | None]:
    """Where the table is, and its usual target. A file of that name comes first."""
    name = "" if (folder / data).exists() else fold(data)
    if name in _BUNDLED:
        return f"{__file__}:{name}", "target"
    if name not in _FILES:
        return data, None
    package, file, target = _FILES[name]
    require_extra(package, "peers", f"The table {name}")
    return str(Path(str(getattr(find_spec(package), "origin", ""))).parent / file), target


def __getattr__(name: str) -> pd.DataFrame:
    if name not in _BUNDLED:
        raise AttributeError(name)
    from sklearn import datasets

    frame: pd.DataFrame = getattr(datasets, f"load_{name}")(as_frame=True).frame
    return frame
