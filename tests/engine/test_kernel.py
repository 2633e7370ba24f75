"""The Gaussian process, against scikit-learn's and against finite differences."""

import numpy as np
import pytest
from scipy.optimize import check_grad
from sklearn.gaussian_process.kernels import Matern

from tabmill.families.kernel import KernelRegressor, _surprise, distances, similarity

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4))


def test_its_kernel_mixes_two_of_materns():
    expected = 0.7 * Matern(1, nu=0.5)(X[:9], X[9:]) + 0.3 * Matern(5**0.5, nu=2.5)(X[:9], X[9:])
    np.testing.assert_allclose(similarity(distances(X[:9], X[9:]), 0.3), expected, atol=1e-5)


@pytest.mark.parametrize("outputs", [1, 3])
def test_the_gradient_of_its_likelihood(outputs):
    rng = np.random.default_rng(outputs)
    rows, at = (X[:40], rng.normal(size=(40, outputs))), rng.normal(size=6)
    value, gradient = (lambda s, n=n: _surprise(s, *rows)[n] for n in range(2))
    assert check_grad(value, gradient, at, epsilon=1e-6) < 1e-4


def test_it_learns_which_columns_matter():
    y = np.sin(3 * X[:, 0]) * X[:, 1]
    fitted = KernelRegressor(random_state=0).fit(X[:250], y[:250])
    assert fitted.scales_[:2].min() > 5 * fitted.scales_[2:].max()
    assert fitted.score(X[250:], y[250:]) > 0.9
