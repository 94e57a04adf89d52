"""The stages from a row to its confirmed flips. pipeline.py lists them in order."""
