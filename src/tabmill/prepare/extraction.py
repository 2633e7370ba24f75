"""Steps that project the columns onto a few new ones."""

from typing import Any

import numpy as np
from pydantic import Field
from scipy import sparse
from sklearn.decomposition import PCA, KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline

from tabmill.errors import TabmillError
from tabmill.prepare.matrix import Matrix, dense
from tabmill.prepare.step import Context
from tabmill.prepare.transforming import Fitted, TransformerStep
from tabmill.table.stride import stride

_EXACT_KERNEL_ROWS = 4_000
_LANDMARKS = 500


def _components(transformer: Any, stem: str, shares: np.ndarray) -> Fitted:
    names = [f"{stem}{i + 1}" for i in range(len(shares))]
    facts = {
        "component": names,
        "explained": shares.tolist(),
        "cumulative": shares.cumsum().tolist(),
    }
    return Fitted(transformer, names, facts)


def _at_most(wanted: int, possible: int, what: str, context: Context) -> int:
    if wanted > possible:
        context.notes.append(
            f"{what} can make only {possible} of the {wanted} components asked for."
        )
    return min(wanted, possible)


class Pca(TransformerStep):
    """Principal components."""

    n_components: int | float = Field(
        0.95, gt=0, description="A count or, below 1, the share of variance to keep."
    )
    whiten: bool = False

    def fit(self, matrix: Matrix, context: Context) -> Fitted:
        x, count = matrix.values, self.n_components
        if count >= 1:
            count = _at_most(int(count), min(x.shape), "pca", context)
        if not (sparse.issparse(x) and 1 <= count < min(x.shape)):
            x = dense(x)
        pca = PCA(count, whiten=self.whiten, random_state=context.seed).fit(x)
        return _components(pca, "pc", pca.explained_variance_ratio_)


class Lda(TransformerStep):
    """Linear discriminants: the directions that best part the classes."""

    n_components: int | None = Field(None, ge=1, description="By default, classes minus one.")

    def fit(self, matrix: Matrix, context: Context) -> Fitted:
        if not context.classes:
            raise TabmillError("it needs classes, and the target is a number. Use `pca`.")
        x = dense(matrix.values)
        most = min(len(np.unique(context.y)) - 1, x.shape[1])
        count = _at_most(self.n_components or most, most, "lda", context)
        lda = LinearDiscriminantAnalysis(n_components=count).fit(x, context.y)
        return _components(
            lda, "ld", lda.explained_variance_ratio_[: lda.transform(x[:1]).shape[1]]
        )


class KernelPca(TransformerStep):
    """Principal components under an RBF kernel; past 4,000 rows, by Nystroem's approximation."""

    n_components: int = Field(10, ge=1, le=_LANDMARKS)
    gamma: float | None = Field(None, gt=0, description="By default, 1 / columns.")

    def fit(self, matrix: Matrix, context: Context) -> Fitted:
        x, seed = matrix.values, context.seed
        count = _at_most(self.n_components, x.shape[0] - 1, "kernel_pca", context)
        if x.shape[0] <= _EXACT_KERNEL_ROWS:
            solver = "arpack" if 5 * count < x.shape[0] else "dense"
            exact = KernelPCA(
                count, kernel="rbf", gamma=self.gamma, eigen_solver=solver, random_state=seed
            )
            transformer, variances = exact, exact.fit(x).eigenvalues_ / x.shape[0]
        else:
            context.notes.append(
                f"kernel_pca is approximated from {_LANDMARKS} landmark rows (Nystroem), because "
                f"the exact kernel is too large past {_EXACT_KERNEL_ROWS:,} rows."
            )
            landmarks = Nystroem(gamma=self.gamma, n_components=_LANDMARKS, random_state=seed)
            transformer = make_pipeline(landmarks, PCA(count, random_state=seed))
            variances = transformer.fit(x[stride(x.shape[0], 20_000)])[-1].explained_variance_
        names = [f"kpc{i + 1}" for i in range(len(variances))]
        return Fitted(transformer, names, {"component": names, "variance": variances.tolist()})
