"""How a page begins: with its answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class Tone(StrEnum):
    PLAIN = "plain"
    PASS = "good"
    FAIL = "bad"
    DOUBT = "doubt"


class Headline(NamedTuple):
    """A number that is shown large."""

    value: str
    meaning: str


@dataclass(frozen=True)
class Opening:
    """`asides` say what the answer rests on, and `warnings` why it may mislead."""

    answer: str
    asides: Sequence[str] = ()
    warnings: Sequence[str] = ()
    headlines: Sequence[Headline] = ()
    tone: Tone = Tone.PLAIN

    def __str__(self) -> str:
        figures = [f"{value} {meaning}." for value, meaning in self.headlines]
        return "\n".join([self.answer, *self.warnings, *self.asides, *figures])
