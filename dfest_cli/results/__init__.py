"""What `explain` found, in the user's own units: for a row, and summed up over many."""
