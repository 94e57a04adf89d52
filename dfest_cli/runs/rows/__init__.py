"""An analyst's own rows as cases: from a model and a table to their records."""
