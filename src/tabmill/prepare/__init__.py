"""Preparation steps. To add one, define it and give it a line in STEPS."""

from tabmill.prepare import (
    basis,
    categories,
    extraction,
    made,
    missing,
    parsing,
    scaling,
    selection,
    text,
)
from tabmill.prepare.step import Step
from tabmill.prepare.transforming import Transformer

STEPS: dict[str, type[Step]] = {
    "drop_missing": missing.DropMissing,
    "impute": missing.Impute,
    "missing_indicator": missing.MissingIndicator,
    "ordinal": categories.Ordinal,
    "one_hot": categories.OneHot,
    "target_encode": categories.TargetEncode,
    "frequency": categories.Frequency,
    "tfidf": text.Tfidf,
    "text_score": text.TextScore,
    "date_parts": parsing.DateParts,
    "units": parsing.Units,
    "min_max": scaling.MinMax,
    "standardize": scaling.Standardize,
    "robust": scaling.Robust,
    "unscaled": scaling.Unscaled,
    "log": scaling.Log,
    "made_features": made.MadeFeatures,
    "polynomial": basis.Polynomial,
    "gaussian_basis": basis.GaussianBasis,
    "splines": basis.Splines,
    "select_l1": selection.SelectL1,
    "select_backward": selection.SelectBackward,
    "select_forest": selection.SelectForest,
    "pca": extraction.Pca,
    "lda": extraction.Lda,
    "kernel_pca": extraction.KernelPca,
    "transformer": Transformer,
}
