"""Reads a table, from a file or from another library's frame."""
