"""How the work on a row or a trial ended. docs/explain.md says what each status means."""

OK = "ok"
FAILED = "failed"

# Only a row can end in these.
NONE_FOUND = "none found"
NONE_EXISTS = "none exists"
ALREADY_TARGET = "already target"
NOTHING_FREE = "no free features"
UNSTABLE = "unstable"

# Only a trial can end in these.
OVERRAN = "overran"
SKIPPED = "skipped"

# Work that ends in one of these never counts as done.
FAULTS = (FAILED, UNSTABLE)
