"""Looks in the training rows for what would flatter a score: leaks, time order and entities."""
