"""Typed columns, and tables of them in memory and on disk."""
