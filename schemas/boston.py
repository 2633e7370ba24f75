"""The contract of the boston pipeline, drafted from its data and yours to edit.

A row that breaks a rule is rejected. A training run stops if a column is emptier than its
`max_missing`, or if most of its values are not among the `usual` ones.
"""

import pandera.polars as pa


class Contract(pa.DataFrameModel):
    crim: float = pa.Field(nullable=True, ge=0, le=1000, metadata={"max_missing": 0.1})
    zn: float = pa.Field(nullable=True, ge=0, le=2000, metadata={"max_missing": 0.1})
    indus: float = pa.Field(nullable=True, ge=0, le=400, metadata={"max_missing": 0.1})
    chas: float = pa.Field(nullable=True, metadata={"max_missing": 0.1})
    nox: float = pa.Field(nullable=True, ge=0, le=6, metadata={"max_missing": 0.1})
    rm: float = pa.Field(nullable=True, ge=0, le=70, metadata={"max_missing": 0.1})
    age: float = pa.Field(nullable=True, ge=0, le=2000, metadata={"max_missing": 0.1})
    dis: float = pa.Field(nullable=True, ge=0, le=200, metadata={"max_missing": 0.1})
    rad: float = pa.Field(nullable=True, ge=0, le=300, metadata={"max_missing": 0.1})
    tax: float = pa.Field(nullable=True, ge=0, le=6000, metadata={"max_missing": 0.1})
    ptratio: float = pa.Field(nullable=True, ge=0, le=200, metadata={"max_missing": 0.1})
    lstat: float = pa.Field(nullable=True, ge=0, le=500, metadata={"max_missing": 0.1})
    medv: float = pa.Field(nullable=True, ge=0, le=500)
