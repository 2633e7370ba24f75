"""The contract of the breast_cancer pipeline, drafted from its data and yours to edit.

A row that breaks a rule is rejected. A training run stops if a column is emptier than its
`max_missing`, or if most of its values are not among the `usual` ones.
"""

import pandera.polars as pa


class Contract(pa.DataFrameModel):
    mean_radius_1_: float = pa.Field(
        alias="mean radius",
        nullable=True,
        ge=0,
        le=300,
        metadata={"max_missing": 0.1},
    )
    mean_texture_2_: float = pa.Field(
        alias="mean texture",
        nullable=True,
        ge=0,
        le=400,
        metadata={"max_missing": 0.1},
    )
    mean_perimeter_3_: float = pa.Field(
        alias="mean perimeter",
        nullable=True,
        ge=0,
        le=2000,
        metadata={"max_missing": 0.1},
    )
    mean_area_4_: float = pa.Field(
        alias="mean area",
        nullable=True,
        ge=0,
        le=30000,
        metadata={"max_missing": 0.1},
    )
    mean_smoothness_5_: float = pa.Field(
        alias="mean smoothness",
        nullable=True,
        ge=0,
        le=2,
        metadata={"max_missing": 0.1},
    )
    mean_compactness_6_: float = pa.Field(
        alias="mean compactness",
        nullable=True,
        ge=0,
        le=4,
        metadata={"max_missing": 0.1},
    )
    mean_concavity_7_: float = pa.Field(
        alias="mean concavity",
        nullable=True,
        ge=0,
        le=5,
        metadata={"max_missing": 0.1},
    )
    mean_concave_points_8_: float = pa.Field(
        alias="mean concave points",
        nullable=True,
        ge=0,
        le=3,
        metadata={"max_missing": 0.1},
    )
    mean_symmetry_9_: float = pa.Field(
        alias="mean symmetry",
        nullable=True,
        ge=0,
        le=3,
        metadata={"max_missing": 0.1},
    )
    mean_fractal_dimension_10_: float = pa.Field(
        alias="mean fractal dimension",
        nullable=True,
        ge=0,
        le=0.6,
        metadata={"max_missing": 0.1},
    )
    radius_error_11_: float = pa.Field(
        alias="radius error",
        nullable=True,
        ge=0,
        le=40,
        metadata={"max_missing": 0.1},
    )
    texture_error_12_: float = pa.Field(
        alias="texture error",
        nullable=True,
        ge=0,
        le=60,
        metadata={"max_missing": 0.1},
    )
    perimeter_error_13_: float = pa.Field(
        alias="perimeter error",
        nullable=True,
        ge=0,
        le=300,
        metadata={"max_missing": 0.1},
    )
    area_error_14_: float = pa.Field(
        alias="area error",
        nullable=True,
        ge=0,
        le=6000,
        metadata={"max_missing": 0.1},
    )
    smoothness_error_15_: float = pa.Field(
        alias="smoothness error",
        nullable=True,
        ge=0,
        le=0.4,
        metadata={"max_missing": 0.1},
    )
    compactness_error_16_: float = pa.Field(
        alias="compactness error",
        nullable=True,
        ge=0,
        le=2,
        metadata={"max_missing": 0.1},
    )
    concavity_error_17_: float = pa.Field(
        alias="concavity error",
        nullable=True,
        ge=0,
        le=5,
        metadata={"max_missing": 0.1},
    )
    concave_points_error_18_: float = pa.Field(
        alias="concave points error",
        nullable=True,
        ge=0,
        le=0.6,
        metadata={"max_missing": 0.1},
    )
    symmetry_error_19_: float = pa.Field(
        alias="symmetry error",
        nullable=True,
        ge=0,
        le=0.8,
        metadata={"max_missing": 0.1},
    )
    fractal_dimension_error_20_: float = pa.Field(
        alias="fractal dimension error",
        nullable=True,
        ge=0,
        le=0.4,
        metadata={"max_missing": 0.1},
    )
    worst_radius_21_: float = pa.Field(
        alias="worst radius",
        nullable=True,
        ge=0,
        le=400,
        metadata={"max_missing": 0.1},
    )
    worst_texture_22_: float = pa.Field(
        alias="worst texture",
        nullable=True,
        ge=0,
        le=500,
        metadata={"max_missing": 0.1},
    )
    worst_perimeter_23_: float = pa.Field(
        alias="worst perimeter",
        nullable=True,
        ge=0,
        le=3000,
        metadata={"max_missing": 0.1},
    )
    worst_area_24_: float = pa.Field(
        alias="worst area",
        nullable=True,
        ge=0,
        le=50000,
        metadata={"max_missing": 0.1},
    )
    worst_smoothness_25_: float = pa.Field(
        alias="worst smoothness",
        nullable=True,
        ge=0,
        le=2,
        metadata={"max_missing": 0.1},
    )
    worst_compactness_26_: float = pa.Field(
        alias="worst compactness",
        nullable=True,
        ge=0,
        le=20,
        metadata={"max_missing": 0.1},
    )
    worst_concavity_27_: float = pa.Field(
        alias="worst concavity",
        nullable=True,
        ge=0,
        le=20,
        metadata={"max_missing": 0.1},
    )
    worst_concave_points_28_: float = pa.Field(
        alias="worst concave points",
        nullable=True,
        ge=0,
        le=4,
        metadata={"max_missing": 0.1},
    )
    worst_symmetry_29_: float = pa.Field(
        alias="worst symmetry",
        nullable=True,
        ge=0,
        le=6,
        metadata={"max_missing": 0.1},
    )
    worst_fractal_dimension_30_: float = pa.Field(
        alias="worst fractal dimension",
        nullable=True,
        ge=0,
        le=2,
        metadata={"max_missing": 0.1},
    )
    target: str = pa.Field(nullable=True)
