"""The least that scores a file with pandas and scikit-learn. Runs in the peer's own environment.

plain_predict.py FILE [TARGET]: with a target it first stores a booster for that file.
"""

import sys

import joblib
import pandas as pd

rows = pd.read_csv(sys.argv[1])
if sys.argv[2:]:
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OrdinalEncoder

    y = rows.pop(sys.argv[2])
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    words = (codes, rows.select_dtypes(exclude="number").columns)
    kind = (
        HistGradientBoostingRegressor
        if y.dtype.kind in "if" and y.nunique() > 2
        else HistGradientBoostingClassifier
    )
    model = make_pipeline(make_column_transformer(words, remainder="passthrough"), kind())
    joblib.dump(model.fit(rows, y), "model.joblib")
else:
    pd.DataFrame({"prediction": joblib.load("model.joblib").predict(rows)}).to_csv("theirs.csv")
