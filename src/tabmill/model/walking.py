"""Finds and replaces operations wherever they stand in a model."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from tabmill.model import fitted, levels, preparation, scikit

T = TypeVar("T")


def operations(value: Any, kind: type[T]) -> Iterator[T]:
    """Every operation of one kind within a model."""
    if isinstance(value, kind):
        yield value
    elif is_dataclass(value):
        yield from operations(fields_of(value), kind)
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            if not isinstance(each, str | int | float):
                yield from operations(each, kind)


def changed(value: T, kind: Any, change: Callable[[Any], Any]) -> T:
    """A copy of a model in which `change` has replaced each operation of one kind."""
    copy: Any = value
    if isinstance(value, kind):
        copy = change(value)
    elif isinstance(value, list):
        copy = [changed(each, kind, change) for each in value]
    elif is_dataclass(copy) and not isinstance(value, scikit.Scikit):
        copy = replace(copy, **{n: changed(v, kind, change) for n, v in fields_of(value).items()})  # type: ignore[type-var]
    return copy  # type: ignore[no-any-return]


def without_texts(model: fitted.Model, categories: Collection[str]) -> fitted.Model:
    """The same model, in which only `categories` keep the names of their levels.

    Free text is also encoded by its exact value where it repeats, and those would be copies of
    training cells. Later phases know indicators by name, so under them those keep their names.
    """

    def conceal(found: levels.Levels) -> levels.Levels:
        return found if found.column in categories else found.concealed()

    def within(found: preparation.Preparation) -> preparation.Preparation:
        kind = levels.Lookup if found.phases[1:] else (levels.Lookup, levels.Indicators)
        return changed(
            found, kind, lambda encoder: replace(encoder, levels=conceal(encoder.levels))
        )

    return changed(model, preparation.Preparation, within)


def fields_of(operation: Any) -> dict[str, Any]:
    return {field.name: getattr(operation, field.name) for field in fields(operation) if field.init}
