"""How far a model's answers may differ from stored ones when nothing but noise has changed.

Answers are compared as leanings. For a probability p of a flip, a leaning is about 2p - 1: it runs
from -1 to 1, and is above 0 at a flip. Noise has one size all along that scale, unlike in a margin.
"""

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
        nudge = NUDGE * oracle.space.unit * direction / (lengths(direction)[:, None] + TINY)
        versions += [oracle.space.project(offsets + nudge), oracle.space.project(offsets - nudge)]
        versions *= REPEATS
    margins = yield from oracle.ask_margins(np.concatenate(versions))
    margins = margins.reshape(len(versions), -1)

    leaning_noise = 2 * oracle.goal.score_noise
    margin_noise = 2 * leaning_noise  # Near a tie, a margin is twice its leaning.
    # At a tie the label may go either way, and the margin then jumps by `EASING` on each side.
    reach = np.where(is_tie(margins, margin_noise), leaning_noise + 2 * EASING, leaning_noise)
    return (leanings(margins) - reach).min(axis=0), (leanings(margins) + reach).max(axis=0)
