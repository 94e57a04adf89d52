"""The numbers that tune the search for the nearest flips. None depends on a model or a family."""

import numpy as np

# A first flip
FIRST_ROWS = 8  # So many rows of the data come first; each further batch is four times as large.
ONE_DEVIATION = 1 / 6  # This is the length of a typical move, in spans.
SMALLEST_MOVE = 0.01  # Blind draws try no less. A nearer flip also holds farther out, as a rule.
SPARSE_REACH = 4  # A flip of few changes is sought this many times as far as the nearest.
AXIS_RADII = 2.5 ** -np.arange(4.0)  # A number alone is tried at these shares of its room.

# The Gaussian process. Lengths are shares of the distance to beat.
LEAST_MEMORY, MEMORY_A_FEATURE, MOST_MEMORY = 128, 9, 400  # It fits so many points.
LAST_RAMP_ENDS = 3.0
FARTHEST_FITTED = 100.0
JOINT = 0.3  # This weighs the joint part of the kernel, beside the additive one.
SCORE_NOISE, LABEL_NOISE = 0.02, 0.05  # The first is a variance, and the second a deviation.
ROUGHNESS_RANGE, ROUGHNESS_PACE = (1e-3, 3.0), 1.0
LEAST_RELEVANCE, MOST_EFFECT, RELEVANCE_PACE = 0.3, 6.0, 0.3
SWAP_LENGTHS = (0.5, 2.0)  # To the kernel, a change of category is within these lengths.

# Guesses
CANDIDATES = 36  # A round rates so many, and two more for each of its queries.
SAVINGS = (0.02, 0.25)  # A candidate lies inside the distance to beat by a share in this range.
LATE_SHARE, LATE_SAVINGS = 0.15, 0.2  # The last rounds try for so much less.
# These shares of the candidates give up some of one move, drop many, take another parent's, add
# one, are stretched out to their distance, or are left as long as they are.
SHORTENED, THINNED, CROSSED, WITH_NEW_MOVE, STRETCHED, LEFT_AS_IT_IS = 0.8, 0.1, 0.2, 0.5, 0.2, 0.5
ASIDE_SHARE, ASIDE_STEP = 0.65, 0.8  # From labels, so many queries lie so far to the side.
DETOUR_LIMIT = 0.6  # A detour may make this share of the best flip's largest move.

# Plans
EXCHANGED = 24  # All pairs of so many options are tried.
PLAN_SHARES = np.array([0.998, 0.985, 0.96, 0.92, 0.85, 0.7])  # These are of the distance to beat.
JUST_INSIDE = 0.999

# Profiles. Gains are shares of what a flip needs, or of a feature's range of gains.
RUNGS, LADDER_POWER = 16, 1.5
LADDER_ROUNDS, LADDER_USED = 12, 0.5  # Ladders last so long, and while so much of them is in reach.
WANDERING, LEAST_RANGE, CATEGORY_DOUBT = 0.5, 0.3, 0.5
SURVEYED_RATE = 0.7  # This share of the variance that a survey saw is expected of a row.
BEYOND = 4  # Past the last measured rung, doubt grows so many times faster.
CAUTION, CHANCE, WAITING = 1.3, 0.3, 3.0  # These weigh the parts of a query's hope.

# The climb
PATIENCE = 3  # It restarts after so many rounds without a gain.
SCATTERED, SCATTER_REACH = 3, 1.5  # A reading restarts from the best of so many random points.
THRIFT = 0.5  # A base point's height is its margin, less this share of the price of its cost.
PRICE_RANGE = (0.03, 3.0)  # The price stays within these multiples of the row's deficit.

# Slopes
NUDGE = 1e-4  # It is small enough for a slope, and large enough to show in float32 scores.
CONVERGED = 1e-3  # A gain below this share of the distance ends a descent.
FIRST_TRIES = np.array([0.9, 1.0002, 1.15])  # These are shares of the way to the plane.
SECOND_TRIES = np.array([1.000001, 1.001, 1.02])
MOST_GROWTH = 3.0

# Pulling back
MOST_PULLED = 32  # Only a flip's largest moves are pulled back.
LEAST_PULL, PULL_ROUNDS = 0.002, 3
VERY_NEAR = 1e-3  # A flip within so many spans is also tried at each of these shares of its length.
PLUNGES = 10.0 ** -np.arange(1, 11)
