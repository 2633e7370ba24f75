"""Learns how far a model's probabilities are too sure, or not sure enough."""

import numpy as np
from scipy import optimize, special

from tabmill.model.fitted import Calibration
from tabmill.model.probabilities import logarithms


def calibrate(probabilities: np.ndarray, y: np.ndarray, shift: bool) -> Calibration:
    """Platt's scaling, for any number of classes."""
    logs, (rows, classes) = logarithms(probabilities), probabilities.shape
    # Platt's softened labels keep the slope finite when the classes part perfectly.
    truth = (np.eye(classes)[y] * rows + 1 / classes) / (rows + 1)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        scaled = special.log_softmax(point[0] * logs + point[1:], axis=1)
        error = np.exp(scaled) - truth
        return -(truth * scaled).sum() / rows, np.append(
            (error * logs).sum(), error.sum(axis=0)
        ) / rows

    bounds = [(1e-3, 100)] + [(-30, 30) if shift else (0, 0)] * classes
    found = optimize.minimize(loss, np.append(1.0, np.zeros(classes)), jac=True, bounds=bounds).x
    return Calibration(float(found[0]), found[1:])
