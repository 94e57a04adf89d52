"""The search for rows' nearest flips, simplest flips and interactions, each within its budget.

Its steps are those of "Nearest and simplest flips" in docs/method.md.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from dfest_cli.core import Explanation, Problem
from dfest_cli.core.arrays import Floats, Mask
from dfest_cli.core.budget import Budget
from dfest_cli.core.explanation import Stopped
from dfest_cli.core.steps import Asking, relay
from dfest_cli.search.asking import limited, until
from dfest_cli.search.interactions.search import Interactions
from dfest_cli.search.nearest import starts
from dfest_cli.search.nearest.climb import climb
from dfest_cli.search.nearest.frontier import Frontier
from dfest_cli.search.nearest.ledger import Ledger, for_row, in_step
from dfest_cli.search.nearest.profiles import Guide
from dfest_cli.search.nearest.singles import single_moves
from dfest_cli.search.nearest.slopes import descend
from dfest_cli.search.nearest.spaces import Spaces, layout_of
from dfest_cli.search.nearest.team import Team
from dfest_cli.search.nearest.tighten import draw_in
from dfest_cli.search.row.course import Course
from dfest_cli.search.row.kinds import Kind, Opening
from dfest_cli.search.row.pace import Pace, most_calls
from dfest_cli.search.row.shares import usual_budget

OPENING_CALLS = 2
GROWTH = 4  # The second call has so many times the real rows of the first.
QUIET_CALLS = 3  # Most rows that lack a flip after the opening get one from so many more batches.
ACROSS_ROUNDS, ACROSS_PROBES = (
    6,
    7,
)  # These meet a range of a hundred-thousandth of the way past it.
ACROSS_TRIES = 2  # So many come before each batch of draws.
LONE_PROBES = 64


def queries_of(problem: Problem) -> float:
    """All that the problem's oracle has left, or the usual budget if that has no limit."""
    queries = problem.oracle.remaining
    return usual_budget(problem.space.n_moving, problem.top_k) if queries == np.inf else queries


def team_of(problem: Problem) -> Hashable:
    """Problems can be searched together if this is the same for all."""
    return layout_of(problem.space), queries_of(problem), problem.oracle.has_scores, problem.top_k


class RowsSearch:
    """`guide_for` is given the numbers of some of the problems, and their spaces."""

    def __init__(
        self,
        problems: Sequence[Problem],
        seed: int,
        max_changes: int | None = None,
        guide_for: Callable[[Sequence[int], Spaces], Guide | None] = lambda rows, spaces: None,
    ) -> None:
        first = problems[0]
        self._problems = problems
        self._seed = seed
        self._guide_for = guide_for
        self._queries = queries_of(first)
        calls = most_calls(self._queries, first.space.n_moving, first.n_features)
        frontiers = [Frontier(each.space, each.max_radius, max_changes) for each in problems]
        self._ledger = Ledger(frontiers, self._queries, calls)
        self._interactions = Interactions(first.top_k, is_brief=first.wants_options)
        self._tried_whole: set[int] = set()

    def steps(self) -> Asking[list[Explanation]]:
        """It yields numbered offsets and is sent their answers, as `ledger.py` describes."""
        yield from relay(self._search(), self._ledger.ask)
        return [self._explanation(row) for row in range(len(self._problems))]

    def give_up(self, row: int) -> None:
        """The row asks nothing more, and the others go on."""
        self._ledger.left[row] = 0

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self._seed)

    def _search(self) -> Asking[None]:
        listings = []
        for row, problem in enumerate(self._problems):
            if moves := starts.all_moves(problem.space, self._queries):
                frontier = self._ledger.frontiers[row]
                listing = starts.fewest_changes(frontier, moves, self._queries, stop=False)
                listings.append(for_row(listing, row))
                self._tried_whole.add(row)
        searches = [self._try_whole(listings)]
        others = [row for row in range(len(self._problems)) if row not in self._tried_whole]
        if others:
            searches.append(self._open(Team(self._ledger, np.array(others))))
        yield from in_step(*searches)

    def _try_whole(self, listings: list[Asking[None]]) -> Asking[None]:
        yield from in_step(*listings)
        ledger = self._ledger
        if rows := [row for row in sorted(self._tried_whole) if ledger.frontiers[row].found]:
            # Every point has been asked about, so the interactions come from memory.
            team = Team(ledger, np.array(rows))
            calls = int(ledger.most_calls)
            yield from self._interactions.search(
                team, calls, None, self._rng(), is_from_memory=True
            )

    def _open(self, team: Team) -> Asking[None]:
        """Asks about real rows. Those of the team that then have a flip go on together."""
        pace = Pace(self._queries, self._queries, self._ledger.most_calls)
        count = pace.opening_rows
        problems = [self._problems[row] for row in team.rows]
        points = np.array(
            [
                starts.opening(frontier, problem.background, count * GROWTH, self._rng())
                for frontier, problem in zip(team.frontiers, problems, strict=True)
            ]
        )
        first = np.concatenate([np.zeros_like(points[:, :1]), points[:, ::GROWTH]], axis=1)
        opening = Opening(first, (yield from team.ask(first)))
        yield from team.ask(points, ~self._has_lead(team)[:, None])

        has_flip = [frontier.found for frontier in team.frontiers]
        courses = []
        for line in np.flatnonzero(np.logical_not(has_flip)).tolist():
            courses.append(self._go_on_alone(team.only([line]), opening.of([line])))
        if any(has_flip):
            found = team if all(has_flip) else team.only(has_flip)
            pace = pace.after(count, OPENING_CALLS)
            courses.append(self._course(found, opening.of(has_flip), pace))
        yield from in_step(*courses)

    def _has_lead(self, team: Team) -> Mask:
        ledger = self._ledger
        rows = team.rows.tolist()
        return np.array([ledger.frontiers[row].found or row in ledger.overshoots for row in rows])

    def _go_on_alone(self, team: Team, opening: Opening) -> Asking[None]:
        """For a team of one row, which has no flip yet."""
        (row,) = team.rows.tolist()
        ledger, problem = self._ledger, self._problems[row]
        frontier = ledger.frontiers[row]
        draws = starts.draws(frontier, problem.background, problem.more_background, self._rng())
        drawing = relay(for_row(draws, row), partial(self._across_and_then, team))
        seeking = in_step(drawing, self._from_the_row(team))
        # The calls are limited here too, since rules may leave nothing new to ask about.
        seeking_in_time = limited(seeking, Budget(), ledger.most_calls)
        yield from until(seeking_in_time, lambda: frontier.found or not team.can_ask)
        if frontier.found:
            pace = Pace(
                self._queries, float(team.left[0]), ledger.most_calls - int(ledger.calls[row])
            )
            yield from self._course(team, opening, pace)

    def _across_and_then(self, team: Team, draws: Floats) -> Asking[Floats]:
        """A point that has passed right through a target range has that range on its way."""
        (row,) = team.rows.tolist()
        is_fine = team.spaces.is_fine[:, None, : team.spaces.n_axes]
        for _ in range(ACROSS_TRIES):
            if (overshoot := self._ledger.overshoots.pop(row, None)) is not None:
                last = yield from draw_in(team, overshoot[None, None], ACROSS_ROUNDS, ACROSS_PROBES)
                # One step of a whole number may cross the range, and then the others must meet it.
                yield from descend(team, last, is_fine, 1, None)
        return np.asarray((yield draws))

    def _from_the_row(self, team: Team) -> Asking[None]:
        """Single numbers, the fewest changes of category, and a climb on the score."""
        (row,) = team.rows.tolist()
        yield from team.pause(QUIET_CALLS)
        swaps = starts.fewest_swaps(self._ledger.frontiers[row], float(team.left[0]) / 2)
        yield from in_step(single_moves(team), for_row(swaps, row))
        if self._problems[row].oracle.has_scores:
            guide = self._guide(team)
            yield from climb(team, int(self._ledger.most_calls), LONE_PROBES, guide, self._rng())

    def _course(self, team: Team, opening: Opening, pace: Pace) -> Asking[None]:
        kind = Kind.STEPS if self._problems[0].oracle.has_scores else Kind.LABELS
        return Course(
            team, opening, pace, self._seed, self._interactions, self._guide, kind
        ).follow()

    def _guide(self, team: Team) -> Guide | None:
        return self._guide_for(team.rows.tolist(), team.spaces)

    def _explanation(self, row: int) -> Explanation:
        frontier = self._ledger.frontiers[row]
        interactions = self._interactions.flips(row, self._problems[row], frontier)
        explanation = Explanation.from_search(interactions, frontier.flips(), frontier.space.cost)
        return replace(explanation, stopped=self._why_stopped(row))

    def _why_stopped(self, row: int) -> Stopped:
        if row in self._tried_whole:
            return "space"
        return "budget" if self._ledger.left[row] < 1 else "done"
