"""Steps that project the columns onto a few new ones."""

import numpy as np
from pydantic import Field
from sklearn.decomposition import PCA, KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline

from tabmill.convert import transformers
from tabmill.errors import TabmillError
from tabmill.model.matrix import Matrix, dense, for_scikit
from tabmill.model.scikit import Scikit
from tabmill.model.transforms import Facts, Projection
from tabmill.notes import Note
from tabmill.prepare.step import Context
from tabmill.prepare.transforming import Learned, TransformerStep
from tabmill.table.stride import stride

_EXACT_KERNEL_ROWS = 4_000
_LANDMARKS = 500


def _components(
    projection: Projection, stem: str, shares: np.ndarray, notes: list[Note]
) -> Learned:
    names = [f"{stem}{i + 1}" for i in range(len(shares))]
    facts: Facts = {
        "component": names,
        "explained": shares.tolist(),
        "cumulative": shares.cumsum().tolist(),
    }
    return Learned(projection, names, facts, notes)


def _at_most(wanted: int, possible: int, step: str) -> tuple[int, list[Note]]:
    said = f"{step} can make only {possible} of the {wanted} components asked for."
    return min(wanted, possible), [Note("fewer_components", said)] if wanted > possible else []


class Pca(TransformerStep):
    """Principal components."""

    n_components: int | float = Field(
        0.95, gt=0, description="A count or, below 1, the share of variance to keep."
    )
    whiten: bool = False

    def fit(self, matrix: Matrix, context: Context) -> Learned:
        x, most = matrix.values, min(matrix.values.shape)
        count, notes = _at_most(int(self.n_components), most, "pca")
        pca = PCA(count or self.n_components, whiten=self.whiten, random_state=context.seed)
        pca.fit(for_scikit(x) if 1 <= count < most else dense(x))
        projection = transformers.principal_components(pca)
        return _components(projection, "pc", pca.explained_variance_ratio_, notes)


class Lda(TransformerStep):
    """Linear discriminants: the directions that best part the classes."""

    n_components: int | None = Field(None, ge=1, description="By default, classes minus one.")

    def fit(self, matrix: Matrix, context: Context) -> Learned:
        if not context.classes:
            raise TabmillError("it needs classes, and the target is a number. Use `pca`.")
        x = dense(matrix.values)
        most = min(len(np.unique(context.y)) - 1, x.shape[1])
        count, notes = _at_most(self.n_components or most, most, "lda")
        # A constant column must be exactly 0, or its rounding errors get enormous weights.
        lda = LinearDiscriminantAnalysis(n_components=count).fit(x - x[0], context.y)
        projection = transformers.discriminants(lda, x[0])
        shares = lda.explained_variance_ratio_[: len(projection.offsets)]
        return _components(projection, "ld", shares, notes)


class KernelPca(TransformerStep):
    """Principal components under an RBF kernel; past 4,000 rows, by Nystroem's approximation."""

    n_components: int = Field(10, ge=1, le=_LANDMARKS)
    gamma: float | None = Field(None, gt=0, description="By default, 1 / columns.")

    def fit(self, matrix: Matrix, context: Context) -> Learned:
        x, seed = for_scikit(matrix.values), context.seed
        count, notes = _at_most(self.n_components, x.shape[0] - 1, "kernel_pca")
        if x.shape[0] <= _EXACT_KERNEL_ROWS:
            solver = "arpack" if 5 * count < x.shape[0] else "dense"
            fitted = KernelPCA(
                count, kernel="rbf", gamma=self.gamma, eigen_solver=solver, random_state=seed
            )
            variances = fitted.fit(x).eigenvalues_ / x.shape[0]
        else:
            said = (
                f"kernel_pca is approximated from {_LANDMARKS} landmark rows (Nystroem), because "
                f"the exact kernel is too large past {_EXACT_KERNEL_ROWS:,} rows."
            )
            notes.append(Note("approximated", said))
            landmarks = Nystroem(gamma=self.gamma, n_components=_LANDMARKS, random_state=seed)
            fitted = make_pipeline(landmarks, PCA(count, random_state=seed))
            variances = fitted.fit(x[stride(x.shape[0], 20_000)])[-1].explained_variance_
        names = [f"kpc{i + 1}" for i in range(len(variances))]
        transform = transformers.kernel_components(fitted) or Scikit.of(fitted)
        return Learned(
            transform, names, {"component": names, "variance": variances.tolist()}, notes
        )
