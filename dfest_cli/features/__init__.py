"""Describes each column as a feature: its kind, scale and constraints, and so a row's space."""
