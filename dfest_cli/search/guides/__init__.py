"""What a search may know of a model beforehand: from a survey of it, or from reading it."""
