"""Fits candidates on folds, and learns what comes after: blend, calibration, intervals."""
