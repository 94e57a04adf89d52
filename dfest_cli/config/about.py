"""What a setting says about itself, beside its type and its default.

A setting is one field of a `Settings` class, annotated with an `About`. Its YAML key, its flag,
its Python keyword and their help all come from that field.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import Any, NamedTuple

from pydantic import BaseModel


class Topic(StrEnum):
    """The headings of `dfest explain --help`, in order."""

    FIRST_JOB = "A first job"
    GOAL = "What counts as a flip"
    MOVES = "What may change"
    ROWS = "Choosing rows"
    AUDIT = "Summing them up"
    SEARCH = "The search"
    COLUMNS = "Reading the table"
    RUNNING = "Running"


class Flag(Enum):
    """How a setting is typed on the command line. A yes/no setting is always a bare switch."""

    VALUE = auto()
    LIST = auto()  # Names with commas. Repeating the flag adds to them.
    PAIRS = auto()  # As in a=1,b=2. Repeating the flag adds to them.
    PAIRS_OR_VALUE = auto()
    REPEATED = auto()  # Each use of the flag gives one text, which the field reads.
    NONE = auto()  # It is too large for a flag, so it needs a config.


@dataclass(frozen=True)
class About:
    """
    Attributes:
        usual: the default in words, where the field's own does not tell.
        changes_results: if so, rows stored under another value are neither reused nor compared.
        in_benchmarks: whether the `table` family obeys it. If not, that family refuses it.
        instead: what to write in a benchmark's config in its place.
    """

    topic: Topic
    help: str
    metavar: str = ""
    flag: Flag = Flag.VALUE
    usual: str = ""
    changes_results: bool = True
    in_benchmarks: bool = False
    instead: str = "Remove it"


class Declaration(NamedTuple):
    name: str
    default: Any
    about: About

    @property
    def is_switch(self) -> bool:
        return self.default is False

    @property
    def help(self) -> str:
        """With the default, if there is one to speak of."""
        has_default = self.default not in (None, [], {}) and not self.is_switch
        usual = self.about.usual
        if has_default and not usual:
            usual = str(self.default).removesuffix(".0")
        return f"{self.about.help}  [default: {usual}]" if usual else self.about.help


def declarations(settings: type[BaseModel]) -> Iterator[Declaration]:
    for name, field in settings.model_fields.items():
        (about,) = (each for each in field.metadata if isinstance(each, About))
        yield Declaration(name, None if field.is_required() else field.default, about)
