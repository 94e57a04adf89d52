"""Cases with a ground truth: from a config to the records of its trials."""
