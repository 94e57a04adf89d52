"""A run is cases times explainers, into typed records. runner.py carries one out."""
