"""Chooses what to fit: grids, racing and `auto`."""
