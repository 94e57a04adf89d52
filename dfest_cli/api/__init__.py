"""dfest from Python. The package itself exports these functions."""
