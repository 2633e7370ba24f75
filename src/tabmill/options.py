"""The base of every section of a pipeline file."""

import re
from collections.abc import Collection
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from tabmill.errors import TabmillError, suggest
from tabmill.settings import as_list

_UNION_FORM = re.compile(r"\[|^(str|int|float|bool|Source)$")


class Options(BaseModel):
    """Immutable settings that refuse an unknown key with a suggestion."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,  # YAML reads a column called 2015 as a number.
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, value: Any) -> Any:
        return with_known_keys(value, cls.model_fields)

    @classmethod
    def checked(cls, **settings: Any) -> Self:
        """Built from a user's arguments, so that a mistake is the user's error."""
        try:
            return cls(**settings)
        except ValidationError as error:
            raise TabmillError(explain(error)) from None


def with_known_keys(value: Any, known: Collection[str]) -> Any:
    for key in value if isinstance(value, dict) else ():
        if key not in known:
            raise ValueError(f'unknown key "{key}". {suggest(str(key), known)}')
    return value


Names = Annotated[
    list[str], BeforeValidator(as_list, json_schema_input_type=str | int | list[str | int])
]
"""One name or a list of them."""


def explain(error: ValidationError) -> str:
    """pydantic's first complaint as `key.key: what is wrong`."""
    problems = error.errors()
    # A union complains once for each of its forms. The user's own wording says the most.
    problem = next((p for p in problems if p["type"] == "value_error"), problems[0])
    keys = [str(key) for key in problem["loc"] if not _UNION_FORM.search(str(key))]
    value, message = problem["input"], problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "missing":
        message = "this key is required."
    elif problem["type"] == "literal_error" and isinstance(value, str):
        choices = re.findall(r"'(.*?)'", problem["ctx"]["expected"])
        message = f'unknown value "{value}". {suggest(value, choices)}'
    elif problem["type"] != "value_error":
        message = f"{message.replace('Input', 'it', 1)}, not {str(value)[:60]}."
    return f"{'.'.join(keys)}: {message}" if keys else message
