"""From an analyst's files to stored records of explained rows."""
