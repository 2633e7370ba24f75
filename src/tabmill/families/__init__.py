"""Model families. To add one, define it and give it a line in FAMILIES."""

from sklearn.base import is_classifier, is_regressor

from tabmill.errors import TabmillError, suggest
from tabmill.families import boosting, ensembles, kernel, linear, neighbours, network, svm, trees
from tabmill.families.family import Family
from tabmill.model.scikit import import_class

FAMILIES: dict[str, Family] = {
    "linear": linear.LINEAR,
    "ridge": linear.RIDGE,
    "lasso": linear.LASSO,
    "elastic_net": linear.ELASTIC_NET,
    "logistic": linear.LOGISTIC,
    "sgd": linear.SGD,
    "svm": svm.SVM,
    "kernel": kernel.KERNEL,
    "tree": trees.TREE,
    "forest": trees.FOREST,
    "extra_trees": trees.EXTRA_TREES,
    "knn": neighbours.KNN,
    "boosting": boosting.BOOSTING,
    "mlp": linear.MLP,
    "network": network.NETWORK,
    "bagging": ensembles.BAGGING,
    "adaboost": ensembles.ADABOOST,
    "vote": ensembles.VOTE,
    "dummy": linear.DUMMY,
}


def family(name: str) -> Family:
    """A registered family, or the user's own estimator if the name is an import path."""
    if name in FAMILIES:
        return FAMILIES[name]
    if "." not in name:
        raise TabmillError(f'unknown model "{name}". {suggest(name, FAMILIES)}')
    kind = import_class(name)
    try:
        example = kind()
    except TypeError as error:
        raise TabmillError(f'"{name}" needs a default for every parameter: {error}') from None
    return Family(
        name,
        None if is_regressor(example) else kind,
        None if is_classifier(example) else kind,
        calibrate=not hasattr(example, "predict_proba"),
    )
