"""One run of many rows, as its report and the gate see it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

from dfest_cli.features.segmentation import Segmentation
from dfest_cli.results.outcome import Outcome
from dfest_cli.results.shares import TOLERABLE_MISSES, Misses


class Tried(StrEnum):
    """Which of a category's values each row was tried with."""

    ALL = "all values"
    SAMPLE = "sample"
    NONE = "held fixed"
    BY_CHANCE = "those that the search met"  # As in results of format 2.


@dataclass(frozen=True)
class Scope:
    """
    Attributes:
        model: in words.
        categories: by name. It is None for a run from before each value was tried.
        terms: by feature, what was taken from the data.
    """

    model: str
    within: float
    by: Mapping[Any, Segmentation]
    categories: Mapping[str, Tried] | None
    terms: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def how_it_differs(self, baseline: "Scope") -> str | None:
        """With other scales, or less that may change, a model would only seem sturdier."""
        for name, terms in self.terms.items():
            earlier = baseline.terms.get(name)
            if earlier and terms and terms != earlier:
                return f"'{name}' has another scale or range"
            if earlier and not earlier.get("held") and not terms:
                return f"'{name}' may change in the baseline, and is held fixed here"
        return None


@dataclass(frozen=True)
class Findings:
    outcomes: Sequence[Outcome]
    scope: Scope

    @cached_property
    def misses(self) -> Misses:
        return Misses.among(self.outcomes, self.scope.within)

    @property
    def n_counted(self) -> int:
        return sum(each.counts for each in self.outcomes)

    @property
    def had_too_small_a_budget(self) -> bool:
        return self.misses.expected > TOLERABLE_MISSES * self.n_counted

    @property
    def saw_scores(self) -> bool | None:
        """None if no row says."""
        known = [each.saw_scores for each in self.outcomes if each.saw_scores is not None]
        return any(known) if known else None

    @property
    def values_tried(self) -> Tried:
        """Of all the categories that may change, taken together."""
        if self.scope.categories is None:
            return Tried.BY_CHANCE
        tried = set(self.scope.categories.values())
        if tried == {Tried.NONE}:
            return Tried.NONE
        return Tried.SAMPLE if Tried.SAMPLE in tried else Tried.ALL
