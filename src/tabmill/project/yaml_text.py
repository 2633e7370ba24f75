"""The YAML of pipeline files: `no` is a word, 1e-3 a number, 007 text, and no key repeats.

PyYAML knows only YAML 1.1's values, and parsers of 1.2 turn 007 into 7 and refuse `{ridge:{}}`.
"""

import re
from typing import Any

import yaml

from tabmill.errors import TabmillError

_NOT_TEXT = {
    "bool": r"true|True|TRUE|false|False|FALSE",
    "null": r"null|~|",
    "int": r"[-+]?(0|[1-9]\d*)",
    "float": r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+|\.inf)",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: Any = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(
                    problem=f'"{key.value}" is set twice', problem_mark=key.start_mark
                )
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


class _Dumper(yaml.SafeDumper):
    """Quotes text that either this loader or one of YAML 1.1 would take for a value."""


for _tag, _pattern in _NOT_TEXT.items():
    for _side in (_Loader, _Dumper):
        _side.add_implicit_resolver(
            f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None
        )


def parse_yaml(text: str) -> Any:
    """A document's value.

    >>> parse_yaml("[no, 1e-3, 007, 2024-01-01, {ridge:{}}]")
    ['no', 0.001, '007', '2024-01-01', {'ridge': {}}]
    """
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = (error.problem_mark.line if error.problem_mark else 0) + 1
        raise TabmillError(f"line {line} is not valid YAML: {error.problem}.") from None
    except (yaml.YAMLError, ValueError) as error:
        raise TabmillError(f"it is not valid YAML: {error}") from None


def as_yaml(value: Any) -> str:
    """Plain data in block style and in its own order, which `parse_yaml` reads back."""
    # Unescaped, U+0085 is read back as a space. It is what latin-1 makes of a cp1252 ellipsis.
    readable = r"\x85" not in repr(value)
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=readable, width=10_000)
