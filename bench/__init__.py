"""`make bench`: speed and quality, as ratios from one run. It prints Markdown tables."""
