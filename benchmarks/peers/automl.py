"""Train one AutoML peer on train.csv and write its predictions for test.csv.

Runs in the peer's own environment: automl.py PEER FOLDER TARGET TASK SECONDS
"""

import sys
from pathlib import Path

import pandas as pd


def autogluon(
    train: pd.DataFrame, test: pd.DataFrame, target: str, task: str, seconds: int, folder: Path
) -> pd.DataFrame:
    from autogluon.tabular import TabularPredictor

    metric = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}[task]
    predictor = TabularPredictor(
        target, problem_type=task, eval_metric=metric, path=str(folder / "models"), verbosity=1
    )
    predictor.fit(
        train, presets="best_quality", time_limit=seconds, dynamic_stacking=False, num_cpus=2
    )
    if task == "regression":
        return predictor.predict(test).to_frame("prediction")
    return predictor.predict_proba(test).add_prefix("probability_")


def flaml(
    train: pd.DataFrame, test: pd.DataFrame, target: str, task: str, seconds: int, folder: Path
) -> pd.DataFrame:
    from flaml import AutoML

    automl = AutoML()
    automl.fit(
        train.drop(columns=target),
        train[target],
        task="regression" if task == "regression" else "classification",
        metric={"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}[task],
        time_budget=seconds,
        n_jobs=2,
        seed=0,
        verbose=0,
    )
    if task == "regression":
        return pd.DataFrame({"prediction": automl.predict(test)})
    probabilities = pd.DataFrame(automl.predict_proba(test), columns=automl.classes_)
    return probabilities.add_prefix("probability_")


def main(peer: str, where: str, target: str, task: str, seconds: str) -> None:
    folder = Path(where)
    train = pd.read_csv(folder / "train.csv", skipinitialspace=True)
    test = pd.read_csv(folder / "test.csv", skipinitialspace=True).drop(columns=target)
    fit = {"autogluon": autogluon, "flaml": flaml}[peer]
    fit(train, test, target, task, int(seconds), folder).to_csv(folder / "out.csv", index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
