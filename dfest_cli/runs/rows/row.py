"""One row, from its label to its verified flips. Rows go through each stage together."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dfest_cli import statuses
from dfest_cli.cells import plain
from dfest_cli.core import Explanation, Problem
from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.core.budget import Budget
from dfest_cli.core.goal import Output, margins_of, named_among
from dfest_cli.core.steps import Asking, ModelFailed, drive, relay, together
from dfest_cli.errors import shortlist
from dfest_cli.problems.subject import Subject
from dfest_cli.results import Flip, RowResult
from dfest_cli.runs.rows.readable import Verified, verified
from dfest_cli.search.asking import by_labels, limited
from dfest_cli.search.durable import lasting
from dfest_cli.search.exact.solve import solve
from dfest_cli.search.nearest.frontier import Frontier
from dfest_cli.search.nearest.starts import blind_draws
from dfest_cli.search.row import RowSearch

REPEATS = 8  # of the row itself, to catch a model that answers at random
CLASS_SAMPLE = 32  # rows of the data, to see which classes a function gives
SHORT_OF_FLIP = np.array([0.998, 0.99, 0.95, 0.8])  # shares of the way, asked again on a resume
AGREEMENT_SAMPLE = 64  # of rows and of random points
SECOND_TRY = 0.1  # of the budget, for labels alone if the scores prove to have misled
SYNERGY_DIGITS = 3  # float32 scores leave noise below that


class Row:
    def __init__(
        self, subject: Subject, number: int, blank: RowResult, earlier: RowResult | None
    ) -> None:
        self.subject, self.number = subject, number
        self.problem, held = subject.problem(number)
        self.oracle, self.space = self.problem.oracle, self.problem.space
        self.result = replace(blank, held=held)
        self.is_over, self._earlier = False, earlier
        follow = subject.caller.labels_follow_scores
        self.reads = (
            {True: "scores", False: "both", None: "unknown"}[follow]
            if subject.has_scores
            else "labels"
        )
        self._found = Explanation.from_flips(self.problem.background[:0])
        self._points = np.empty((0, len(self.space.row)))
        self._classes_seen: set[Any] = set()

    def label(self) -> Asking[None]:
        oracle, goal = self.oracle, self.oracle.goal
        points = np.tile(self.space.row, (REPEATS, 1))
        if goal.any_case:
            others = self.problem.background[: min(CLASS_SAMPLE, int(oracle.remaining) // 10)]
            points = np.concatenate([points, self.space.decode(self.space.project(others))])
        output = yield from oracle.ask(points)
        self._classes_seen.update(labels := goal.labels(output).tolist())
        if goal.any_case and len(named := named_among(set(labels), goal.target)) == 1:
            goal = replace(goal, target=named[0], any_case=False)
        oracle.goal = goal.around(output)
        self.result = replace(self.result, label=labels[0])
        if obstacle := _obstacle(self.problem, output[:REPEATS]):
            self.end(*obstacle)

    def compare(self) -> Asking[None]:
        """For a class of the user's own, whether its labels seem to follow its scores."""
        frontier = Frontier(self.space, 1.0, None)
        count = int(min(AGREEMENT_SAMPLE, self.oracle.remaining / 40))
        drawn = blind_draws(frontier, count, 1.0, np.random.default_rng(0))
        offsets = self.space.project(np.concatenate([drawn, self.problem.background[:count]]))
        both = yield from self._ask_both(offsets)
        agrees = (both[:, -1] == both[:, :-1].argmax(axis=1)).all()
        self.reads = "scores" if agrees else "both"

    def search(self) -> Asking[None]:
        oracle, settings, goal = self.oracle, self.subject.settings, self.oracle.goal
        size = min(len(self.space.axes) + len(self.space.swaps), 40)
        for_checks = min(8 + oracle.remaining / 12, settings.top_k * (4 + size) + 100 + 2 * size)
        is_unsure = self.reads == "scores" and self.subject.caller.labels_follow_scores is None
        share = 1 / 2 if self.reads == "both" else 1 - SECOND_TRY * is_unsure
        budget = Budget(int((oracle.remaining - for_checks) * share / (1 + bool(settings.durable))))

        def ask(offsets: Floats) -> Asking[Floats]:
            if not len(offsets):
                return np.empty(0)
            if self.reads == "both":
                both = yield from self._ask_both(offsets)
                labels = np.asarray(goal.classes)[both[:, -1].astype(np.intp)]
                return margins_of(goal.reached(labels), goal.score(both[:, :-1]))
            output = yield from oracle.ask(self.space.decode(offsets))
            if goal.any_case:
                self._classes_seen.update(goal.labels(output).tolist())
            if self.reads == "labels":
                return np.where(goal.reached(output), 1.0, -1.0)
            return margins_of(goal.reached(output), goal.score(output))

        rng = np.random.default_rng(settings.seed)
        problem = replace(self.problem, top_k=0) if settings.durable else self.problem
        search = RowSearch(problem, settings.max_changes, self.reads != "labels", rng)
        self._found = yield from relay(search.run(budget), ask)
        n, features = self.space.n_numbers, self.subject.schema.features
        alone = np.unique(self.space.free[n:][search.frontier.alone[n:]])
        self.result = replace(self.result, lone_categories=[features[at].name for at in alone])

    def recall(self) -> Asking[None]:
        """Tries a baseline's flips, on top of the budget, so that the search is as it was there."""
        earlier, space, goal = self._earlier, self.space, self.oracle.goal
        if not earlier or not earlier.nearest:
            return
        flips = [*earlier.simplest, earlier.nearest]
        carried = (self.subject.schema.carried_over(self.number, each.changes) for each in flips)
        points = np.array([space.row if point is None else point for point in carried])
        self.oracle.budget.limit += len(points)
        output = yield from self.oracle.ask(points)
        reached, offsets = goal.reached(output), space.encode(points)
        holds = reached[0] if goal.between else plain(goal.labels(output)[0]) == flips[0].label
        self.result = replace(self.result, advice_holds=bool(holds))
        allowed = np.isclose(space.project(offsets), offsets).all(axis=1) & offsets.any(axis=1)
        self._add(space.project(offsets[reached & allowed]))

    def harden(self) -> Asking[None]:
        found, settings = self._found, self.subject.settings
        best = np.concatenate([found.flips[:1], found.simplest(settings.max_changes)])
        kept: list[Floats] = []
        rng = np.random.default_rng(settings.seed)
        steps = by_labels(lasting(self.problem, best, settings.durable or 0, rng, kept))

        def ask(offsets: Floats) -> Asking[Floats]:
            return np.where((yield from self.oracle.reached(offsets)), 1.0, -1.0)

        yield from relay(limited(steps, Budget(0.97 * self.oracle.remaining - 16)), ask)
        self._found = Explanation.from_search(best[:0], np.vstack([best[:0], *kept]))

    def _add(self, flips: Floats) -> None:
        found = self._found
        joined = Explanation.from_search(found.interactions, np.concatenate([found.flips, flips]))
        self._found = replace(joined, stopped=found.stopped)

    def _ask_both(self, offsets: Floats) -> Asking[Floats]:
        self.oracle.budget.charge(len(offsets))  # the model is sent each row twice
        return self.oracle.ask(self.space.decode(offsets))

    def prove(self) -> Asking[None]:
        """The solver's own questions are few, and come on top of the budget."""
        oracle, seconds = self.oracle, self.subject.settings.exact_seconds

        def flips(offsets: Floats) -> Mask:
            oracle.budget.limit += len(offsets)
            return oracle.flips(offsets)

        best = solve(
            self.subject.inside, self.space, oracle.goal, flips, self._found.flips, seconds
        )
        self._add(best.flips)
        self._found = replace(self._found, lower_bound=best.lower_bound)
        self.result = replace(
            self.result, lower_bound=best.lower_bound, proved=best.stopped == "done"
        )
        yield from ()

    def verify(self) -> Asking[None]:
        oracle, nearest, settings = self.oracle, self._found.flips[:0], self.subject.settings
        if self.result.lower_bound == np.inf:
            self.end(statuses.NONE_EXISTS, "no point within the constraints flips it")
        elif not len(self._found.flips):
            self.end(statuses.NONE_FOUND, self._why_none())
        else:
            for_synergy = min(
                int(self.space.changes(self._found.flips[0])) + 2, oracle.remaining // 3
            )
            oracle.budget.limit -= (kept_back := len(SHORT_OF_FLIP) + int(for_synergy))
            flips = yield from verified(
                oracle, self._found, settings.max_changes, bool(settings.durable)
            )
            oracle.budget.limit += kept_back
            if flips is None and self.reads == "scores" and oracle.remaining >= 100:
                self.reads = "again"  # its labels are not those of its scores after all
                return
            if flips is None:
                self.end(statuses.UNSTABLE, "its flips did not hold when asked again. Fix its seed")
                return
            self._verified, nearest = flips, self.space.encode(flips.points[[flips.nearest]])
            self._report(flips, [None] * len(flips.points))
        points = witnesses(self.problem, nearest)
        output = yield from oracle.ask(points[: oracle.affordable(len(points))])
        self.result = replace(self.result, witnesses=oracle.goal.labels(output).tolist())

    def start_again(self) -> Asking[None]:
        self.reads = "labels"
        yield from self.search()
        yield from self.verify()

    def weigh(self) -> Asking[None]:
        """Synergy: 1 less the sum of each change's own effect, over their joint effect."""
        flips, space = self._verified, self.space
        synergies: list[float | None] = [None] * len(flips.points)
        asked: dict[bytes, Floats] = {space.row.tobytes(): space.row}
        wanted = {}
        for at in dict.fromkeys([flips.nearest, *flips.simplest, *flips.interactions]):
            point = flips.points[at]
            alone = np.where(np.diag(space.moved(point))[space.moved(point)], point, space.row)
            needed = {each.tobytes(): each for each in (point, *alone)}
            if len(alone) == 1:
                synergies[at] = 0.0
            elif len(asked | needed) <= self.oracle.remaining and space.permits(alone).all():
                asked, wanted[at] = asked | needed, list(needed)
        if wanted:
            scores = yield from self.oracle.ask(np.array(list(asked.values())))
            place = {key: number for number, key in enumerate(asked)}
            for at, keys in wanted.items():
                level = self.oracle.goal.additive(scores, flips.labels[at])
                with np.errstate(all="ignore"):
                    joint, *own = level[[place[key] for key in keys]] - level[0]
                    synergy = float(1 - sum(own) / joint)
                if np.isfinite([synergy, joint]).all():
                    synergies[at] = round(synergy, SYNERGY_DIGITS) + 0.0
        self._report(flips, synergies)

    def end(self, status: str, reason: str) -> None:
        self.result, self.is_over = replace(self.result, status=status, reason=reason), True

    def _why_none(self) -> str:
        goal, radius = self.oracle.goal, self.problem.max_radius
        if goal.any_case:
            seen = shortlist(sorted(map(str, self._classes_seen)))
            return f"the model never gave the class '{goal.target}'. It gave: {seen}"
        if length := self.subject.settings.durable:
            return f"no flip that holds under nudges of {length:g} turned up; one may exist"
        if self._found.stopped == "space":
            return "every point within the constraints was tried"
        return f"no flip turned up within a distance of {radius:g}; one may exist"

    def _report(self, found: Verified, synergies: Sequence[float | None]) -> None:
        flips = list(map(self._flip, found.points, found.labels, synergies))
        self.result = replace(
            self.result,
            status=statuses.OK,
            reason="" if found.simplest else "none found within max_changes and the budget",
            nearest=flips[found.nearest],
            simplest=[flips[at] for at in found.simplest],
            interactions=[flips[at] for at in found.interactions],
        )

    def _flip(self, point: Floats, label: Any, synergy: float | None) -> Flip:
        space, offset = self.space, self.space.encode(point)
        moved = space.free[np.argsort(-np.abs(offset), kind="stable")[: space.changes(offset)]]
        changes = [self.subject.schema.change(self.number, at, float(point[at])) for at in moved]
        label = label.item() if isinstance(label, np.generic) else label
        return Flip(
            tuple(changes), float(space.distance(offset)), label, synergy, self.result.origin
        )


def explain_rows(rows: Sequence[Row]) -> list[RowResult]:
    subject = rows[0].subject

    def stage(
        step: Callable[[Row], Asking[None]], model: Callable[[Floats], Output], reads: str = ""
    ) -> None:
        chosen = [row for row in rows if not row.is_over and reads in ("", row.reads)]
        drive(together(*(_guarded(row, step) for row in chosen)), model)

    stage(Row.label, subject.output)
    stage(Row.compare, subject.both, "unknown")
    for reads, model in (
        ("scores", subject.scores),
        ("both", subject.both),
        ("labels", subject.output),
    ):
        stage(Row.search, model, reads)
    stage(Row.recall, subject.output)
    if subject.settings.durable:
        stage(Row.harden, subject.output)
    if subject.settings.exact:
        stage(Row.prove, subject.output)
    stage(Row.verify, subject.output)
    stage(Row.start_again, subject.output, "again")
    if subject.has_scores:
        stage(Row.weigh, subject.scores)
    return [replace(row.result, queries=row.oracle.queries) for row in rows]


def witnesses(problem: Problem, nearest: Floats) -> Floats:
    """Points just short of the nearest flip, or with no flip, toward some rows of the data."""
    offsets = nearest * SHORT_OF_FLIP[:, None] if len(nearest) else problem.background[:16]
    return problem.space.decode(problem.space.project(offsets))


def _guarded(row: Row, step: Callable[[Row], Asking[None]]) -> Asking[None]:
    try:
        yield from step(row)
    except ModelFailed as failure:
        if step is not Row.weigh:  # the flips stand without their synergy
            row.result = replace(row.result, nearest=None, simplest=(), interactions=())
            row.end(statuses.FAILED, str(failure))


def _obstacle(problem: Problem, output: Output) -> tuple[str, str] | None:
    goal = problem.goal
    if not goal.same(goal.labels(output), goal.own).all():
        return statuses.UNSTABLE, "the model gave this row different labels. Fix its seed"
    if goal.reached(output).any():
        what = "a value in the target range" if goal.between else "the target class"
        return statuses.ALREADY_TARGET, f"the model gives this row {what} as it is"
    if not problem.n_features:
        return statuses.NOTHING_FREE, "every feature is held fixed"
    return None
