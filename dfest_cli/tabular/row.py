"""Explains one row. The steps yield values of its free features, and are sent the labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dfest_cli import findings
from dfest_cli.core.arrays import Floats, Mask, lengths
from dfest_cli.core.labels import Labels
from dfest_cli.findings import Flip, RowResult
from dfest_cli.search.frontier import Frontier
from dfest_cli.search.row_search import RowFlips, search_row, usual_budget
from dfest_cli.search.steps import Asking, Budget, relay
from dfest_cli.tabular.confirmation import confirm
from dfest_cli.tabular.model import is_named
from dfest_cli.tabular.row_space import RowSpace
from dfest_cli.tabular.settings import ExplainSettings

REPEATS = 8  # of the row itself, to catch a model that answers at random


@dataclass
class RowTask:
    space: RowSpace
    blank: RowResult  # the row's identity
    settings: ExplainSettings
    background: Floats  # rows of all the features

    def __post_init__(self) -> None:
        d = len(self.space.free)
        self.max_radius = self.settings.max_radius or max(10.0, 2 * d**0.5)
        self.budget = Budget(self.settings.max_queries or usual_budget(d, self.settings.top_k))
        self.own: Labels = np.empty(0)  # the row's label, once asked

    def steps(self) -> Asking[RowResult]:
        space, settings = self.space, self.settings
        labels = yield np.tile(space.origin, (REPEATS, 1))
        self.budget.left -= REPEATS
        self.own = labels[:1]
        result = replace(self.blank, label=_scalar(labels[0]), held=space.held)
        if obstacle := self._obstacle(labels):
            return replace(result, status=obstacle[0], reason=obstacle[1])

        # What the last checks need is kept back from the search.
        kept_back = min(self.budget.left / 2, 4 * settings.top_k + 150)
        self.budget.left -= kept_back
        frontier = Frontier(space.box, self.max_radius, settings.max_changes)
        background = np.nan_to_num(
            space.offsets(self.background[:, space.free]), posinf=0, neginf=0
        )
        rng = np.random.default_rng(settings.seed)
        search = search_row(frontier, background, settings.top_k, self.budget, rng)
        found = yield from relay(search, self._ask)
        self.budget.left += kept_back
        if not len(found.nearest):
            reason = f"no flip turned up within a distance of {self.max_radius:g}; one may exist"
            return replace(result, status=findings.NONE_FOUND, reason=reason)
        return (yield from self._reported(found, result))

    def flips(self, labels: Labels) -> Mask:
        target = self.settings.target_class
        if target is None:
            return np.asarray(labels != self.own, dtype=bool)
        listed = labels.tolist()
        wanted = {label for label in set(listed) if is_named(label, target)}
        return np.array([label in wanted for label in listed], dtype=bool)

    def _ask(self, offsets: Floats) -> Asking[Mask]:
        return self.flips((yield self.space.values(offsets)))

    def _obstacle(self, labels: Labels) -> tuple[str, str] | None:
        label = _scalar(labels[0])
        if isinstance(label, float) and not label.is_integer():
            remedy = "Give a threshold for a probability, or wrap a regressor in a function"
            return findings.FAILED, f"the model gave {label:g}, not a label. {remedy}"
        if (labels != self.own).any():
            return findings.UNSTABLE, "the model gave this row different labels. Fix its seed"
        if self.flips(labels).any():
            return findings.ALREADY_TARGET, "the model gives this row the target class as it is"
        if not len(self.space.free):
            return findings.NOTHING_FREE, "every feature is held fixed"
        return None

    def _reported(self, found: RowFlips, result: RowResult) -> Asking[RowResult]:
        offsets = np.concatenate([found.nearest, found.simplest, found.interactions])
        place = np.arange(len(offsets))
        is_interaction = place > len(found.simplest)
        flips = yield from confirm(
            self.space,
            offsets,
            minimal=(place > 0) & ~is_interaction,
            fine=is_interaction,
            flips=self.flips,
            budget=self.budget,
        )
        made = {at: self._flip(values, label, found.alone) for at, (values, label) in flips.items()}
        if not made:
            reason = "its flips did not hold when asked again. Fix the model's seed"
            return replace(result, status=findings.UNSTABLE, reason=reason)

        simplest: list[Flip] = []
        sparse = (flip for at, flip in made.items() if at and not is_interaction[at])
        for flip in sorted(sparse, key=lambda flip: (len(flip.changes), flip.distance)):
            if not simplest or flip.distance < simplest[-1].distance:
                simplest.append(flip)
        interactions = [flip for at, flip in made.items() if is_interaction[at]]
        return replace(
            result,
            status=findings.OK,
            reason="" if simplest else "none found within max_changes and the budget",
            nearest=min([*simplest, *made.values()], key=lambda flip: flip.distance),
            simplest=simplest,
            interactions=sorted(interactions, key=lambda flip: flip.distance),
        )

    def _flip(self, values: Floats, label: Any, alone: Floats) -> Flip:
        space = self.space
        offsets = space.offsets(values)
        moved = np.argsort(-np.abs(offsets), kind="stable")[: np.count_nonzero(offsets)]
        distance = float(lengths(offsets))
        own = (1 / alone[(offsets[moved] < 0).astype(int), moved]).sum()
        listed = tuple(space.change(at, values[at]) for at in moved.tolist())
        synergy = float(1 / distance - own) if len(moved) > 1 else 0.0
        return Flip(
            listed,
            distance,
            _scalar(label),
            None if np.isnan(synergy) else synergy,
            self.blank.origin,
        )


def _scalar(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
