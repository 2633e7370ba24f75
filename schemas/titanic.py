"""What a Titanic passenger's row must look like, after sql/titanic.sql."""

import pandera.polars as pa


class Passenger(pa.DataFrameModel):
    survived: int = pa.Field(isin=[0, 1])
    pclass: int = pa.Field(isin=[1, 2, 3])
    name: str
    sex: str = pa.Field(isin=["female", "male"])
    age: float = pa.Field(ge=0, le=110, nullable=True, metadata={"max_missing": 0.4})
    sibsp: int = pa.Field(ge=0)
    parch: int = pa.Field(ge=0)
    fare: float = pa.Field(ge=0, nullable=True)
    embarked: str = pa.Field(isin=["C", "Q", "S"], nullable=True)
    boat: str | None = pa.Field(nullable=True)
    body: int | None = pa.Field(nullable=True)
    title: str
    family_size: int = pa.Field(ge=1)
    deck: str = pa.Field(isin=list("ABCDEFGT"), nullable=True)
