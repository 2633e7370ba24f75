"""The contract of the wine pipeline, drafted from its data and yours to edit.

A row that breaks a rule is rejected. A training run stops if a column is emptier than its
`max_missing`, or if most of its values are not among the `usual` ones.
"""

import pandera.polars as pa


class Contract(pa.DataFrameModel):
    alcohol: float = pa.Field(nullable=True, ge=0, le=60, metadata={"max_missing": 0.1})
    malic_acid: float = pa.Field(nullable=True, ge=0, le=60, metadata={"max_missing": 0.1})
    ash: float = pa.Field(nullable=True, ge=0, le=30, metadata={"max_missing": 0.1})
    alcalinity_of_ash: float = pa.Field(nullable=True, ge=0, le=300, metadata={"max_missing": 0.1})
    magnesium: float = pa.Field(nullable=True, ge=0, le=2000, metadata={"max_missing": 0.1})
    total_phenols: float = pa.Field(nullable=True, ge=0, le=40, metadata={"max_missing": 0.1})
    flavanoids: float = pa.Field(nullable=True, ge=0, le=60, metadata={"max_missing": 0.1})
    nonflavanoid_phenols: float = pa.Field(
        nullable=True,
        ge=0,
        le=6,
        metadata={"max_missing": 0.1},
    )
    proanthocyanins: float = pa.Field(nullable=True, ge=0, le=40, metadata={"max_missing": 0.1})
    color_intensity: float = pa.Field(nullable=True, ge=0, le=200, metadata={"max_missing": 0.1})
    hue: float = pa.Field(nullable=True, ge=0, le=20, metadata={"max_missing": 0.1})
    od280_od315_of_diluted_wines_12_: float = pa.Field(
        alias="od280/od315_of_diluted_wines",
        nullable=True,
        ge=0,
        le=40,
        metadata={"max_missing": 0.1},
    )
    proline: float = pa.Field(nullable=True, ge=0, le=20000, metadata={"max_missing": 0.1})
    target: str = pa.Field(nullable=True)
