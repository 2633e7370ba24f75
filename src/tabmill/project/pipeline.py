"""The pipeline file."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from tabmill.errors import naming
from tabmill.options import Names, Options
from tabmill.project.own_code import refresh
from tabmill.project.project import Project
from tabmill.project.schedule import Schedule
from tabmill.project.scoring_keys import own_classes
from tabmill.project.sources import Sources
from tabmill.registry.policy import Gate
from tabmill.search.options import Training
from tabmill.settings import as_list
from tabmill.split.assignment import Split


class NestedCv(Options):
    outer: int = Field(5, ge=2, description="Folds that score the whole search.")
    inner: int = Field(2, ge=2, description="Folds of the search inside each.")


class ValidationCurve(Options):
    param: str = Field(description="A parameter of the best model, or `step.option`.")
    values: list[Any] = Field(min_length=2, max_length=50)


class Pipeline(Sources, Training):
    target: str = Field(description="The column to predict.")
    key: Names = Field([], description="Identifies a row; leads each prediction; never a feature.")
    drop: Names = Field([], description="Columns that are not features.")
    keep: Names = Field([], description="Columns that the leak screen may not exclude.")
    where: str | None = Field(
        None, description="An SQL condition on the rows to train and test on."
    )
    max_rejected: float = Field(
        0.05, ge=0, le=1, description="The share of rejected rows past which a run fails."
    )
    split: Split = Split()
    gate: Gate = Gate()
    nested_cv: NestedCv | None = Field(None, description="`{}` scores the search itself.")
    learning_curve: bool = Field(False, description="Score the best model on growing samples.")
    validation_curve: ValidationCurve | None = None
    schedule: Schedule | None = Field(None, description="When to retrain.")
    retrain_on: Annotated[list[Literal["change", "drift"]], BeforeValidator(as_list)] = Field(
        ["change"], description="What else starts retraining: a changed source file, or drift."
    )
    score: str | None = Field(None, description="A glob of files to score, each once.")
    cluster: str | None = Field(None, description="A Dask scheduler's address, or `local`.")
    trust: Names = Field([], description="Further types that a stored model may hold.")

    @field_validator("nested_cv", mode="before")
    @classmethod
    def _from_switch(cls, value: Any) -> Any:
        return {} if value is True else None if value is False else value

    @field_validator("learning_curve", mode="before")
    @classmethod
    def _from_empty(cls, value: Any) -> Any:
        return True if value == {} else value

    @model_validator(mode="after")
    def _target_has_one_role(self) -> Self:
        roles: dict[str, list[Any]] = {
            "key": self.key,
            "drop": self.drop,
            "split": [self.split.group, self.split.time],
        }
        for role, names in roles.items():
            if self.target in names:
                raise ValueError(f'the target "{self.target}" cannot also be under `{role}`.')
        return self

    @property
    def training(self) -> dict[str, Any]:
        """The options that decide what is learned."""
        return self.model_dump(include=set(Training.model_fields))

    def shareable(self) -> dict[str, Any]:
        """The file's settings, without whatever may be secret in a URL."""
        sources = {name: s.chosen | {"path": s.label} for name, s in self.sources.items()}
        return self.model_dump(exclude_defaults=True) | {"source": sources}


def read_pipeline(project: Project, name: str) -> Pipeline:
    settings = project.settings(name)
    with naming(project.label(project.pipeline_file(name))):
        return parse_pipeline(project, settings)


def parse_pipeline(project: Project, settings: dict[str, Any]) -> Pipeline:
    project.make_importable()
    refresh(own_classes(settings))
    return Pipeline.checked(**settings)
