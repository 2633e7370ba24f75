"""A pipeline's SQL: running it, and learning whether scoring will see what training saw."""
