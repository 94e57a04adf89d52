"""A user's model, table and constraints, turned into searches and back into their own units."""
