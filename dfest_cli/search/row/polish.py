"""The last step: makes each flip that is to be reported as near as it can be on its own way."""

from dfest_cli.core.arrays import Floats
from dfest_cli.core.steps import Asking
from dfest_cli.search.nearest.ledger import in_step
from dfest_cli.search.nearest.profiles import Guide
from dfest_cli.search.nearest.slopes import descend
from dfest_cli.search.nearest.team import Team
from dfest_cli.search.nearest.tighten import draw_in, plunge, pull_back

DESCENTS, PASSES = 3, 2


def polish(team: Team, is_smooth: bool, probes: int, guide: Guide | None) -> Asking[None]:
    """The nearest flip comes first, and the simplest ones get at most half of the queries."""
    if not is_smooth:
        yield from plunge(team)
    members = team.members()
    nearest, others = members[:, :1], members[:, 1:]
    for_others = team.allowed(team.left / 2)
    if not is_smooth and guide and guide.follows_base:
        # A move that was read lies just past its threshold, so one pass only makes sure.
        yield from in_step(pull_back(team, nearest, probes), pull_back(for_others, others, 2))
        return
    if not is_smooth:
        yield from in_step(_tighten(team, nearest, probes), _draw_in_first(for_others, others))
        return
    is_fine = team.spaces.is_fine[:, None, : team.spaces.n_axes]
    is_changed = others[..., : team.spaces.n_axes] != 0
    others = yield from draw_in(for_others, others, rounds=1, probes=7)
    yield from in_step(
        descend(team, nearest, is_fine, DESCENTS, guide),
        descend(for_others, others, is_fine & is_changed, DESCENTS, guide),
    )
    yield from draw_in(team, team.members(), rounds=3, probes=7)


def _tighten(team: Team, flips: Floats, probes: int) -> Asking[None]:
    for _ in range(PASSES):
        flips = yield from pull_back(team, flips, probes)
    yield from draw_in(team, flips, rounds=4, probes=3)


def _draw_in_first(team: Team, flips: Floats) -> Asking[None]:
    """A simple flip may be as it was first seen, far past the boundary."""
    flips = yield from draw_in(team, flips, rounds=3, probes=3)
    flips = yield from pull_back(team, flips, probes=2)
    yield from draw_in(team, flips, rounds=4, probes=3)
