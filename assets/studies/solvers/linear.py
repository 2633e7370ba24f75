"""Least squares and logistic regression in NumPy. Weights start with the intercept."""

import numpy as np


def with_intercept(x: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(x)), x])


def normal_equations(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    design = with_intercept(x)
    # Solving loses fewer digits than inverting.
    return np.linalg.solve(design.T @ design, design.T @ y)


def sigmoid(z: np.ndarray) -> np.ndarray:
    # The same as 1 / (1 + exp(-z)), but it cannot overflow.
    return 0.5 * (1 + np.tanh(z / 2))


def log_loss(weights: np.ndarray, x: np.ndarray, y: np.ndarray) -> float:
    z = with_intercept(x) @ weights
    return float(np.mean(np.logaddexp(0, z) - y * z))


def batch_descent(x: np.ndarray, y: np.ndarray, epochs: int, rate: float = 1.0) -> np.ndarray:
    """The weights at the start and after each epoch: one step on all the rows. `y` is 0 or 1."""
    design = with_intercept(x)
    path = [np.zeros(design.shape[1])]
    for _ in range(epochs):
        gradient = design.T @ (sigmoid(design @ path[-1]) - y) / len(y)
        path.append(path[-1] - rate * gradient)
    return np.array(path)


def stochastic_descent(
    x: np.ndarray, y: np.ndarray, epochs: int, rate: float = 0.2, seed: int = 0
) -> np.ndarray:
    """The weights at the start and after each epoch: one step a row. `y` is 0 or 1."""
    design = with_intercept(x)
    random = np.random.default_rng(seed)
    path = [np.zeros(design.shape[1])]
    for epoch in range(1, epochs + 1):
        weights = path[-1].copy()
        for row in random.permutation(len(y)):
            gradient = design[row] * (sigmoid(design[row] @ weights) - y[row])
            # At a fixed rate the weights would circle the optimum for ever.
            weights -= rate / epoch * gradient
        path.append(weights)
    return np.array(path)
