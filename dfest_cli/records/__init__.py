"""What a results folder stores, as types. Older formats are migrated once, as they are read."""
