"""How far a model's answers may differ from stored ones when nothing but noise has changed."""

import numpy as np

from dfest_cli.core import Oracle
from dfest_cli.core.arrays import Floats, lengths
from dfest_cli.core.calls import Dialogue
from dfest_cli.core.goal import TINY
from dfest_cli.core.margins import EASING, is_tie
from dfest_cli.stages.trace import leanings

NUDGE = 1e-5  # Noise in a score may move the boundary about this far, as an offset.
REPEATS = 3  # Noise that is drawn anew for each query shows in repeats.


def range_under_noise(oracle: Oracle, offsets: Floats) -> Dialogue[tuple[Floats, Floats]]:
    """The lowest and the highest leaning that each of (n, d) offsets could then have had."""
    versions = [offsets]
    if not (oracle.has_scores and oracle.labels_follow_scores):
        # A label does not say how close it came to changing, but the labels beside it do.
        direction = np.where(oracle.space.discrete, 0, offsets)
        nudge = NUDGE * direction / (lengths(direction)[:, None] + TINY)
        versions += [oracle.space.project(offsets + nudge), oracle.space.project(offsets - nudge)]
        versions *= REPEATS
    margins = yield from oracle.ask_margins(np.concatenate(versions))
    margins = margins.reshape(len(versions), -1)

    # A leaning moves twice as far as its probability, and near a tie its margin moves twice again.
    noise = 2 * oracle.goal.score_noise
    reach = np.where(is_tie(margins, 2 * noise), noise + 2 * EASING, noise)
    return (leanings(margins) - reach).min(axis=0), (leanings(margins) + reach).max(axis=0)
