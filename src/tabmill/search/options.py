"""The part of a pipeline file that decides what is learned. A model version stores it."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic import Field, field_validator

from tabmill import limits
from tabmill.errors import TabmillError, naming, suggest
from tabmill.families import family
from tabmill.families.family import Params, Shape
from tabmill.metrics import METRICS
from tabmill.options import Options
from tabmill.prepare import STEPS
from tabmill.prepare.imbalance import Imbalance
from tabmill.prepare.step import Step
from tabmill.settings import as_list
from tabmill.table.target import Task

Steps = tuple[tuple[str, Step], ...]


class Search(Options):
    strategy: Literal["race", "grid", "random"] = Field(
        "race", description="`race` drops candidates that fall behind; `grid` scores all in full."
    )
    folds: int | None = Field(None, ge=2, le=100, description="5 for a grid; `auto` chooses.")
    candidates: int = Field(20, ge=1, description="How many of the grid `random` draws.")
    hold_rows: bool = Field(
        True, description="Whether `auto` may use a kernel, which keeps training rows in the model."
    )
    budget: float | None = Field(
        None, gt=0, description="Seconds for the whole run. Runs may then differ."
    )


class Training(Options):
    task: Task | None = Field(None, description="By default, from the target's values.")
    positive: str | None = Field(None, description="The class that precision and recall are about.")
    prepare: list[dict[str, dict[str, Any] | None]] = Field(
        [], description="Steps, in order. Columns that none covers get the automatic treatment."
    )
    log_target: bool = Field(False, description="Fit on log(1 + target), and predict in its units.")
    imbalance: Imbalance | None = Field(None, description="How to even out the classes.")
    models: Literal["auto"] | dict[str, dict[str, Any] | None] = Field(
        "auto", description="Families and their parameters. A list is a grid."
    )
    search: Search = Search()
    metric: str | None = Field(None, description="roc_auc, log_loss or rmse by default.")
    threshold: float | None = Field(None, gt=0, lt=1, description="A fixed decision threshold.")
    threshold_floor: float | None = Field(
        None,
        gt=0,
        le=1,
        description="The least precision when the metric is recall (by default twice the positive "
        "rate, at most halfway to 1), or the least recall when it is precision or fpr (0.5).",
    )
    seed: int = Field(0, ge=0, lt=2**31)

    @field_validator("positive", mode="before")
    @classmethod
    def _boolean_as_text(cls, value: object) -> object:
        return str(value).lower() if isinstance(value, bool) else value

    @field_validator("metric")
    @classmethod
    def _known_metric(cls, name: str | None) -> str | None:
        if name is not None and name not in METRICS:
            meant = "roc_auc" if name.lower() == "auc" else name
            raise ValueError(f'unknown metric "{name}". {suggest(meant, METRICS)}')
        return name

    @field_validator("prepare", mode="before")
    @classmethod
    def _valid_steps(cls, entries: Any) -> Any:
        entries = [
            {entry: {}} if isinstance(entry, str) else entry for entry in as_list(entries or [])
        ]
        for entry in entries:
            if not isinstance(entry, dict) or len(entry) != 1:
                raise ValueError("write each step on a line of its own, like `- standardize: {}`.")
            _as_value_error(lambda: _step_variants(entry))  # noqa: B023
        return entries

    @field_validator("models", mode="before")
    @classmethod
    def _valid_models(cls, models: Any) -> Any:
        if models == "auto":
            return models
        if not isinstance(models, dict):
            entries = [
                entry if isinstance(entry, dict) else {entry: {}} for entry in as_list(models)
            ]
            models = {name: params for entry in entries for name, params in entry.items()}
        if not models:
            raise ValueError("name at least one model, or write `auto`.")
        for name, params in models.items():
            _as_value_error(lambda: _check_model(str(name), params))  # noqa: B023
        return models

    def require_fit_for(self, classes: int) -> None:
        for key, needs_classes in [("imbalance", True), ("log_target", False), ("threshold", True)]:
            if getattr(self, key) and needs_classes != bool(classes):
                raise TabmillError(
                    f"`{key}` does not apply to {'classes' if classes else 'regression'}."
                )

    def step_grid(self) -> list[tuple[Steps, Params]]:
        """Each combination of the steps' options, and the values that set it apart."""
        choices = [_step_variants(entry) for entry in self.prepare]
        _refuse_huge(math.prod(map(len, choices)))
        return [
            (
                tuple((name, step) for name, step, _ in combination),
                {
                    f"{name}.{key}": v
                    for name, _, varied in combination
                    for key, v in varied.items()
                },
            )
            for combination in itertools.product(*choices)
        ]

    def model_grid(self) -> list[tuple[str, Params]]:
        assert self.models != "auto"
        grid = [
            (name, p) for name, params in self.models.items() for p in _model_variants(name, params)
        ]
        _refuse_huge(len(grid) * len(self.step_grid()))
        return grid


def _as_value_error(check: Any) -> None:
    """pydantic adds the key's place in the file to a ValueError."""
    try:
        check()
    except TabmillError as error:
        raise ValueError(str(error)) from None


def _refuse_huge(size: int) -> None:
    if size > limits.CANDIDATES:
        raise TabmillError(
            f"the grid has {size:,} candidates, and the limit is {limits.CANDIDATES:,}."
        )


def _combinations(params: Any, lists: set[str] | frozenset[str]) -> Iterator[tuple[Params, Params]]:
    """Each point of a grid, and its varying part. `lists` names the options that take a list."""
    if not isinstance(params, dict):
        raise TabmillError(f"its options must be a mapping such as {{}}, not {params!r}.")
    axes = {
        key: values
        for key, values in params.items()
        if isinstance(values, list)
        and (key not in lists or (values and all(isinstance(v, list) for v in values)))
    }
    if empty := [key for key, values in axes.items() if not values]:
        raise TabmillError(f'"{empty[0]}" is an empty list.')
    _refuse_huge(math.prod(map(len, axes.values())))
    for values in itertools.product(*axes.values()):
        varied = dict(zip(axes, values, strict=True))
        yield params | varied, varied


def _step_variants(entry: dict[str, Any]) -> list[tuple[str, Step, Params]]:
    [(name, params)] = entry.items()
    if name not in STEPS:
        raise TabmillError(f'unknown step "{name}". {suggest(str(name), STEPS)}')
    kind = STEPS[name]
    lists = {key for key, field in kind.model_fields.items() if _takes_list(field.annotation)}
    with naming(name):
        return [
            (name, kind.checked(**point), varied)
            for point, varied in _combinations(params or {}, lists)
        ]


def _takes_list(annotation: Any) -> bool:
    return get_origin(annotation) in (list, tuple) or any(map(_takes_list, get_args(annotation)))


def _model_variants(name: str, params: Params | None) -> list[Params]:
    found = family(name)
    with naming(name):
        return [point for point, _ in _combinations(params or found.grid, found.lists)]


def _check_model(name: str, params: Params | None) -> None:
    """Parameter names must suit the classifier or the regressor; the task is not known yet."""
    found, first = family(name), _model_variants(name, params)[0]
    with naming(name):
        try:
            found.build(first, Shape(100, 1, 2 if found.classifier else 0), 0)
        except TabmillError:
            if not (found.classifier and found.regressor):
                raise
            found.build(first, Shape(100, 1, 0), 0)


def chosen_options(training: dict[str, Any]) -> dict[str, Any]:
    """Without those at their defaults, so that a release which adds one changes nothing."""

    def differing(given: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in given.items() if value != defaults.get(key)}

    search = differing(training["search"], Search().model_dump())
    return differing(training, Training().model_dump()) | {"search": search}
