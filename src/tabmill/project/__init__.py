"""Finds and parses a project's files."""
