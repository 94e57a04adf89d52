"""A model and a table, matched so that the model is sent what it was fitted on, into problems."""
