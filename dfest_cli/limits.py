"""Sizes past which input is refused before any work. docs/limits.md lists them for users."""

FEATURES = 8_192
COORDINATES = 16_384  # numbers, and values of categories that move
TOP_K = 1_000
OPTIONS = 100
TRIALS = 200_000
VARIANTS = 10_000  # combinations of one explainer's or family's options
QUERIES = 1_000_000_000
PRECURSORS = 10_000_000
ASTAR_BUDGET = 1_000_000
CONFIG_BYTES = 300_000
CONFIG_VALUES = 200_000  # after YAML aliases are expanded
CONFIG_DEPTH = 20
EXPLAINED_ROWS = 100_000
JOBS = 1_024
TIMEOUT = 1_000_000  # seconds
BRUTE_FORCE_FEATURES = 12
