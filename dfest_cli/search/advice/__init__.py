"""Options, which are distinct ways to flip a row, and the ranges over which each holds."""
