"""From a benchmark's config to its stored records."""
