"""The gate for a model's CI: two runs of `explain`, row by row, on the baseline's terms."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, isnan, nan
from typing import Any, NamedTuple

from dfest_cli.config.source import fold
from dfest_cli.errors import UserError, shortlist, suggest
from dfest_cli.reporting import comparison
from dfest_cli.reporting.comparison import SegmentChange, verdict_on
from dfest_cli.reporting.table import from_to, percent
from dfest_cli.reporting.verdict import Verdict
from dfest_cli.results.findings import Findings, Tried
from dfest_cli.results.outcome import Outcome
from dfest_cli.results.segments import flips_by_category
from dfest_cli.results.shares import Misses
from dfest_cli.statuses import NOTHING_FREE

MOST_NAMED = 3
# A model that keeps every decision, and this share of the old flips, may well be the same model.
NEARLY_ALL_FLIPS = 0.9
MORE_MISSES_THAN_LUCK = 3
_MORE_QUERIES = "Make the baseline again with a larger --max-queries"
_ONLY_NEW_SAW_SCORES = (
    "only the new run saw scores, with which a search finds more. Explain the new model with "
    "--baseline, or with --labels-only"
)
_ONLY_OLD_SAW_SCORES = (
    "the baseline's search had scores, and the new one had only labels. Give a model with scores, "
    "or make the baseline again with --labels-only"
)


class Tolerances(NamedTuple):
    """How far each share of the rows may rise."""

    fragile_share: float = 0.02
    one_category_share: float = 0.05
    decisions_changed: float = 0.25


def tolerances_of(given: Mapping[str, float]) -> Tolerances:
    for name, amount in given.items():
        if name not in Tolerances._fields:
            raise UserError(f"there is no tolerance '{name}'. {suggest(name, Tolerances._fields)}")
        if not amount >= 0:
            raise UserError(f"{name}: a tolerance is 0 or more, as in 0.05.")
    return Tolerances(**given)


class CategoryChange(NamedTuple):
    """The share of rows that a change of one category flips. It is NaN where that is not known."""

    name: str | None  # None stands for any category.
    before: float
    after: float

    @property
    def change(self) -> float:
        return self.after - self.before


@dataclass(frozen=True)
class Judgement:
    """The new model passes, or it fails with `faults`, or else there is an `obstacle`."""

    new: Findings
    old: Findings
    is_regression: bool
    has_target: bool
    tolerances: Tolerances = field(default_factory=Tolerances)

    @cached_property
    def rows(self) -> list[int]:
        """Those that both models answered. Every share is of these."""
        return comparison.answered_by_both(self.old.outcomes, self.new.outcomes)

    # The three measures

    @cached_property
    def segments(self) -> list[SegmentChange]:
        """The first is for all rows."""
        return comparison.compare_segments(self.old.outcomes, self.new.outcomes, self.old.scope)

    @cached_property
    def categories(self) -> list[CategoryChange]:
        """The first is for any category, and the others follow from the largest rise."""
        before, after = self._category_shares(self.old), self._category_shares(self.new)
        listed = [*(self.old.scope.categories or ()), *(self.new.scope.categories or ())]
        # Two models may spell a column's name in two ways.
        names = {fold(name): name for name in listed}
        lines = [CategoryChange(name, before[key], after[key]) for key, name in names.items()]
        lines.sort(key=lambda line: inf if isnan(line.change) else -line.change)
        return [CategoryChange(None, before[None], after[None]), *lines]

    @cached_property
    def changed_decisions(self) -> Counter[tuple[Any, Any]]:
        old, new = self.old.outcomes, self.new.outcomes
        return comparison.changed_decisions(old, new, self.is_regression)

    @property
    def changed_share(self) -> float:
        return self.changed_decisions.total() / (len(self.rows) or nan)

    # What follows from them

    @property
    def faults(self) -> list[str]:
        return [*self._more_fragile(), *self._other_faults()]

    @cached_property
    def obstacle(self) -> str | None:
        """Why no verdict can be given, and the remedy."""
        if nothing_to_compare := self._why_nothing_compares():
            return nothing_to_compare
        return self._why_it_may_be_luck() if self.faults else self._why_a_pass_is_hollow()

    def require_a_verdict(self) -> None:
        if self.obstacle:
            raise UserError(f"The runs cannot be compared: {self.obstacle}.")

    def left_out(self) -> list[str]:
        """What a pass does not vouch for."""
        remarks = []
        if self.old.scope.categories is None or self.new.scope.categories is None:
            older = "The baseline" if self.old.scope.categories is None else "The new run"
            remarks.append(
                f"{older} is from an older dfest, which neither tried each change of category nor "
                "measured its search. So the shares that one category flips are left out. Repeat "
                "its command to have them judged."
            )
        tried = self.new.scope.categories or {}
        if held := [name for name in tried if tried[name] is Tried.NONE]:
            remarks.append(f"Held fixed, and so not tried: {shortlist(held)}.")
        if sampled := [name for name in tried if tried[name] is Tried.SAMPLE]:
            remarks.append(f"Only a sample of the values was tried for {shortlist(sampled)}.")
        return remarks

    def _more_fragile(self) -> list[str]:
        tolerance = self.tolerances.fragile_share
        whole, *segments = self.segments
        places = []
        if whole.verdict(tolerance) is Verdict.WORSE:
            rise = from_to(whole.fragile_before, whole.fragile_after)
            places.append(f"overall ({rise} of all {whole.rows:,})")
        if worse := [each.name for each in segments if each.verdict(tolerance) is Verdict.WORSE]:
            names = " and ".join(worse) if len(worse) < MOST_NAMED else f"{len(worse):,} segments"
            places.append(f"in {names}")
        return [f"more rows are fragile {' and '.join(places)}"] if places else []

    def _other_faults(self) -> list[str]:
        faults = []
        tolerance = self.tolerances.one_category_share
        worse = [e for e in self.categories if verdict_on(e.change, tolerance) is Verdict.WORSE]
        # A category's own name says more than the line for any category.
        named = [each for each in worse if each.name is not None] or worse
        for each in named[:MOST_NAMED]:
            rise = from_to(each.before, each.after)
            faults.append(f"more rows flip on {each.name or 'one category'} alone ({rise})")
        if verdict_on(self.changed_share, self.tolerances.decisions_changed) is Verdict.WORSE:
            faults.append(f"{percent(self.changed_share)} of the decisions changed")
        if n_failed := _count(self.new, lambda each: each.has_failed):
            faults.append(f"{n_failed:,} rows failed or were unstable")
        return faults

    def _why_nothing_compares(self) -> str | None:
        if difference := self.new.scope.how_it_differs(self.old.scope):
            return f"{difference}. Explain the new model with --baseline, on the same columns"
        if n_failed := _count(self.old, lambda each: each.has_failed):
            return f"{n_failed:,} of the baseline's rows failed. Repeat its command, or mend them"
        if _count(self.new, lambda each: each.has_failed):
            return None  # That is a fault of the new model's, and it explains what is missing.
        runs = {"the baseline's model": self.old, "the new model": self.new}
        if not any(_count(run, _was_searched) for run in runs.values()):
            return (
                "no row counts, since each has the target already or nothing that may change. "
                "Choose other rows"
            )
        for whose, run in runs.items():
            if self.has_target and not _count(run, _has_or_reaches_target):
                return (
                    f"{whose} never gave the target, to a row or to a change of one. Check that "
                    "both models name their classes alike"
                )
        return None

    def _why_it_may_be_luck(self) -> str | None:
        """The new run has the baseline's flips and its own, so luck alone makes the share rise."""
        if self._other_faults():
            return None
        if self.new.saw_scores and self.old.saw_scores is False:
            return _ONLY_NEW_SAW_SCORES
        held, tried = comparison.advice_held(self.new.outcomes)
        if self.changed_decisions or held < NEARLY_ALL_FLIPS * tried:
            return None
        if self._has_lost_scores:
            return _ONLY_OLD_SAW_SCORES
        whole = self.segments[0]
        misses = self.old.misses
        is_within_misses = whole.became_fragile - whole.became_sturdy <= misses.at_most(misses)
        if self.old.had_too_small_a_budget and is_within_misses:
            return (
                "more rows are fragile, but no more than the baseline's search missed, and no "
                f"decision has changed. {_MORE_QUERIES}"
            )
        return None

    def _why_a_pass_is_hollow(self) -> str | None:
        """A search that finds less makes a model seem sturdier."""
        if self._has_lost_scores:
            return _ONLY_OLD_SAW_SCORES
        n_decisions = len({comparison.decision(e, self.is_regression) for e in self.new.outcomes})
        if n_decisions == 1 and not _count(self.new, _flips) and _count(self.old, _flips):
            return (
                "the new model gave one decision to every row and to every change of one. Check "
                "that it is the right model, and is sent the right columns"
            )
        old_misses = self.old.misses
        new_misses = Misses.among(self.new.outcomes, self.old.scope.within)
        hidden_rise = (new_misses.expected - old_misses.expected) / len(self.rows)
        is_beyond_luck = new_misses.n_fragile >= old_misses.n_fragile + MORE_MISSES_THAN_LUCK
        if is_beyond_luck and self.segments[0].change + hidden_rise > self.tolerances.fragile_share:
            return (
                f"a harder search found {new_misses.n_fragile:,} of {new_misses.n_looked_at:,} "
                "sturdy rows fragile under the new model, so the budget hides a rise. "
                f"{_MORE_QUERIES}"
            )
        return None

    @property
    def _has_lost_scores(self) -> bool:
        return bool(self.old.saw_scores) and self.new.saw_scores is False

    def _category_shares(self, run: Findings) -> Mapping[str | None, float]:
        """By folded name, and under None for any. It is 0 for one that the model does not take."""
        if run.scope.categories is None or not self.rows:
            return defaultdict(lambda: nan)
        outcomes = [run.outcomes[row] for row in self.rows]
        counts = flips_by_category(outcomes)
        shares: dict[str | None, float] = defaultdict(float)
        for name, tried in run.scope.categories.items():
            shares[fold(name)] = nan if tried is Tried.NONE else counts[name] / len(outcomes)
        on_any = sum(bool(each.lone_categories) for each in outcomes)
        shares[None] = nan if run.values_tried is Tried.NONE else on_any / len(outcomes)
        return shares


def _count(run: Findings, holds: Callable[[Outcome], bool]) -> int:
    return sum(map(holds, run.outcomes))


def _was_searched(outcome: Outcome) -> bool:
    return outcome.counts and outcome.status != NOTHING_FREE


def _flips(outcome: Outcome) -> bool:
    return outcome.distance is not None


def _has_or_reaches_target(outcome: Outcome) -> bool:
    return outcome.has_target or _flips(outcome) or bool(outcome.lone_categories)
