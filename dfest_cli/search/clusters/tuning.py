"""The numbers that tune the search for clusters. None depends on a model or a family."""

import numpy as np

PRECURSORS = 16  # random rays raced at the start
SHARES = np.array([1, 1 / 2, 1 / 6, 0])  # of the improving moves to try together; 0 is a single one
CANDIDATES = 2  # for each place in the top k, as measured slopes are a little off
MANY_FEATURES = 24  # from here, listing all neighbours of the top k outweighs the other steps
SAME_BASIN = 0.85  # the cosine above which two optima count as one
NOISE_WEIGHTS = (1, 30)  # of chance in a restart, from the first of a batch to the last

PATIENCE = 4  # waves of restarts in a row that find nothing; fewer while few optima are known

# With scores
SCORED_RADIUS = 1 / 6  # one standard deviation
SLOPE_STEP = 1e-3  # small enough for a slope, and large enough to show in float32 scores
AGREEMENT = 0.03  # of the distance, within which a score must foretell where the label changes
CHEAP_MOVES = 2  # of an optimum that are combined, besides one for each place in the top k
SCORED_RESTARTS, SCORED_CLIMBS = 48, 2  # rays scored in a wave, and those then climbed from
NEIGHBOURS_IN_TREND = 6  # on either side, against which a restart's score is judged
MOST_OPTIMA = 64  # a rough score has no end of them
BISECTION_QUERIES, KEPT_BACK = 24, 0.025  # with this share of a budget, to turn the best into flips

# From labels
QUERIES_PER_PRECURSOR = 150  # a small budget gets fewer, as they only choose a start
PLANE_QUERIES, PLANE_BATCH = 16, 0.25  # for each feature: in all, and in one call
SLOPE_ROUNDS = 6  # where a smooth score gives the normal; a plane needs two
SHORT_BUDGET, SHORT_A_FEATURE = 200, 6  # below either, only a plane's ranking can be had
MEASURING_QUERIES = 12  # for each place in the top k, below which that ranking is left as it is
SCREENED = 128  # restarts tested in a wave; twice as many after each wave that finds nothing
MOST_WAVES, SCAN_EVERY = 24, 6  # a ragged boundary has no end of optima, and needs a closer look
STARTS_PER_SOURCE, AIMED_STARTS = 2, 4  # descents share calls, but each costs about 5d queries
SKETCH_TOLERANCE = 0.08  # a sketch only has to tell basins apart
EARLY_SHARE = 0.95  # of the predicted distance, within which a flip is news
AIMING_ROUNDS = 4  # in which restarts are pushed away from the optima still nearest
SCAN_RADII = 12  # along a ray that may flip back
INNERMOST = 0.7  # of the best distance, where scans start
SPARE_QUERIES = 200  # what is worth spending on runners-up where the features are few
FIRST_DRAWS, MOST_DRAWS, DRAWS_PER_ORTHANT = 64, 2**20, 200  # blind ones, where there is no budget
