"""The top clusters of rows that are explained, searched as arrays beside their nearest flips."""
