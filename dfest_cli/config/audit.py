"""The settings that sum up many rows, from Python, YAML and the command line alike.

None of them changes a row's result.
"""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from dfest_cli import limits
from dfest_cli.config.about import About, Flag, Topic
from dfest_cli.config.source import fold
from dfest_cli.config.validation import Settings
from dfest_cli.config.values import SPLIT_NUMBER, Positive, Whole, ambiguous, as_list, split_names


def _columns(value: Any) -> Any:
    """In Python, a tuple is the name of one column with two levels."""
    is_one_name = isinstance(value, tuple) and len(value) > 0
    return _names([value] if is_one_name else value)


def _crosses(value: Any) -> Any:
    """One list of columns or several, each of which may be text with commas."""
    given = as_list(value) or []
    is_several = all(isinstance(each, list | tuple) or "," in str(each) for each in given)
    crosses = [_names(each) for each in (given if is_several else [given])]
    for names in crosses:
        if len(set(map(fold, names))) < max(2, len(names)):
            raise ValueError("name two or more columns, each once, as in sex,region")
    return crosses


def _names(value: Any) -> list[Any]:
    names = as_list(split_names(value)) or []
    if not isinstance(names, list) or not all(isinstance(name, Hashable) for name in names):
        raise ValueError("list the names of columns, as in [sex, region]")
    return names


def _bands(value: Any) -> Any:
    """A mapping from a column to its cuts, or text such as `age=25,40,income=30000`."""
    if not isinstance(value, Mapping):
        return _typed_bands(as_list(value) or [])
    bands = {}
    for name, cuts in value.items():
        bands[name] = _cuts(cuts) if isinstance(cuts, str) else as_list(cuts)
        if not bands[name] or any(isinstance(cut, list | Mapping | None) for cut in bands[name]):
            raise ValueError(f"list the cuts of '{name}', as in [25, 40, 60]")
    return bands


def _typed_bands(texts: list[Any]) -> dict[str, list[str]]:
    bands: dict[str, list[str]] = {}
    for text in map(str, texts):
        cuts = None
        for part in _cuts(text):
            name, _, cut = part.rpartition("=")
            if name.strip():
                cuts = bands.setdefault(name.strip(), [])
            if cuts is None or not cut.strip():
                raise ValueError("name the column and its cuts, as in age=25,40,60")
            cuts.append(cut.strip())
    return bands


def _cuts(text: str) -> list[str]:
    if grouped := SPLIT_NUMBER.search(text):
        raise ValueError(ambiguous(grouped[0]))
    return list(split_names(text))


def _class_names(value: Any) -> Any:
    if not isinstance(value, Mapping):
        raise ValueError("give a name for each class, as in {0: declined, 1: approved}")
    names = {str(label): str(name or "").strip() for label, name in value.items()}
    if "" in names.values() or len(set(names.values())) < len(names):
        raise ValueError("give each class a name of its own")
    return names


Columns = Annotated[list[Any], BeforeValidator(_columns)]
Crosses = Annotated[list[list[Any]], BeforeValidator(_crosses)]
Bands = Annotated[dict[Any, list[Any]], BeforeValidator(_bands)]
ClassNames = Annotated[dict[str, str], BeforeValidator(_class_names)]
RowCount = Annotated[Whole, Field(ge=0, le=limits.EXPLAINED_ROWS)]
_about = partial(About, Topic.AUDIT)


class Grouping(Settings):
    by: Annotated[
        Columns, _about("Sum up by this column's segments. Repeatable.", "COLUMN", Flag.LIST)
    ] = []
    cross: Annotated[
        Crosses, _about("A segment for each pair of values. Repeatable.", "A,B", Flag.REPEATED)
    ] = []
    bands: Annotated[
        Bands, _about("Where to cut a number or a date. Repeatable.", "A=25,40", Flag.REPEATED)
    ] = {}


class AuditSettings(Grouping):
    within: Annotated[
        Positive | None,
        _about("A flip this near is fragile.", "D", usual="0.05, or 0.45 under mad"),
    ] = None
    look_again: Annotated[
        RowCount | None,
        _about(
            "Search so many sturdy rows again, much harder.",
            "N",
            usual="a sample, from 20 rows up",
        ),
    ] = None
    class_names: Annotated[
        ClassNames, _about("How to show the classes.", "0=no,1=yes", Flag.PAIRS)
    ] = {}
