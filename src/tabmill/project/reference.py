"""Writes the JSON Schema and the reference page from the option models and the registries.

Run `python -m tabmill.project.reference docs` after changing either.
"""

import inspect
import json
import sys
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import pydantic
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from tabmill.families import FAMILIES
from tabmill.metrics import METRICS
from tabmill.prepare import STEPS
from tabmill.project.pipeline import NestedCv, Pipeline, ValidationCurve
from tabmill.project.schedule import Schedule
from tabmill.read.source import Source
from tabmill.registry.policy import Gate
from tabmill.search.options import Search
from tabmill.split.assignment import Split

_SECTIONS: dict[str, type] = {
    "source": Source,
    "split": Split,
    "search": Search,
    "gate": Gate,
    "schedule": Schedule,
    "nested_cv": NestedCv,
    "validation_curve": ValidationCurve,
}


def json_schema() -> str:
    schema = Pipeline.model_json_schema()
    keys, definitions = schema["properties"], schema["$defs"]
    for key in ("missing", "text"):
        definitions["Source"]["properties"][key] |= {
            "type": ["array", "string", "number"],
            "items": {},
        }
    definitions["Source"] |= {
        "additionalProperties": False,
        "description": "Where a table comes from.",
    }
    for short in ("Source", "Schedule"):
        definitions[short] = {"anyOf": [{"type": "string"}, definitions[short]]}
    keys["source"]["anyOf"] = keys["source"].pop("oneOf")
    steps = {name: _as_grid(step.model_json_schema()) for name, step in STEPS.items()}
    step = {
        "type": "object",
        "properties": steps,
        "additionalProperties": False,
        "maxProperties": 1,
    }
    keys["prepare"]["items"] = {"anyOf": [step, {"enum": list(STEPS)}]}
    families = {
        name: {"description": f.about, "type": ["object", "null"]} for name, f in FAMILIES.items()
    }
    keys["models"]["anyOf"] = [
        {"enum": ["auto", *FAMILIES]},
        {"type": "array"},
        {
            "type": "object",
            "properties": families,
            "patternProperties": {r"\.": {}},
            "additionalProperties": False,
        },
    ]
    keys["metric"] |= {"anyOf": [{"enum": list(METRICS)}]}
    for key, also in {"nested_cv": "boolean", "positive": ["boolean", "number"]}.items():
        keys[key]["anyOf"].append({"type": also})
    return json.dumps(schema, indent=1) + "\n"


def _as_grid(schema: dict[str, Any]) -> dict[str, Any]:
    """Each option of a step may also be a list of values to search."""
    options = {
        name: {"anyOf": [one, {"type": "array", "items": one}]}
        for name, one in schema["properties"].items()
    }
    return schema | {"properties": options, "type": ["object", "null"]}


def reference_page() -> str:
    parts = [
        "# Pipeline reference",
        "Generated from the code; [pipelines.md](pipelines.md) explains how the parts work "
        "together.",
        "## Keys",
        _options(Pipeline, first=("source", "target")),
    ]
    for key, model in _SECTIONS.items():
        parts += [f"### `{key}`", _options(model)]
    parts += ["## Steps", "Every step takes `columns`; by default, every column that it suits."]
    for name, step in STEPS.items():
        parts += [
            f"### `{name}`",
            inspect.cleandoc(step.__doc__ or ""),
            _options(step, skip="columns"),
        ]
    families = [(f"`{name}`", f.about, f"`{json.dumps(f.grid)}`") for name, f in FAMILIES.items()]
    metrics = [
        (
            f"`{m.name}`",
            m.about,
            "regression" if m.regression else "classes",
            "higher" if m.best else "lower",
        )
        for m in METRICS.values()
    ]
    parts += ["## Models", _table(("Family", "What it is", "Grid for `{}`"), families)]
    parts += ["## Metrics", _table(("Metric", "What it is", "For", "Better"), metrics)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _options(model: Any, first: tuple[str, ...] = (), skip: str = "") -> str:
    own = (_checked_by_pydantic(model) if model is Source else model).__pydantic_fields__
    fields = dict.fromkeys(first) | own
    rows = [
        (f"`{name}`", _default(field), _meaning(field))
        for name, field in fields.items()
        if field and name != skip
    ]
    return _table(("Key", "Default", "Meaning"), rows) if rows else ""


def _checked_by_pydantic(plain: type) -> Any:
    return pydantic.dataclasses.dataclass(type(plain.__name__, (plain,), {}), frozen=True)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return (
        ""
        if field.default_factory
        or field.default in (None, [], {})
        or isinstance(field.default, BaseModel)
        else f"`{json.dumps(field.default)}`"
    )


def _meaning(field: FieldInfo) -> str:
    choices = ", ".join(f"`{choice}`" for choice in _choices(field.annotation))
    nested = isinstance(field.default, BaseModel) or field.annotation == ValidationCurve | None
    return " ".join(
        filter(None, [field.description, choices and f"Values: {choices}.", "See below." * nested])
    )


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in _choices(part)]


def _table(header: tuple[str, ...], rows: list[Any]) -> str:
    return "\n".join(
        "| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows]
    )


GENERATED = {"pipeline.schema.json": json_schema, "reference.md": reference_page}

if __name__ == "__main__":
    for file, generate in GENERATED.items():
        Path(sys.argv[1], file).write_text(generate(), encoding="utf-8")
