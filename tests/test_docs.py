"""The docs say what the product does."""

import json
import re
import shlex
from pathlib import Path

import jsonschema
import pytest
import yaml
from tables import ROOT, cli

from tabmill.project.reference import GENERATED

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md")]


def blocks(page):
    return re.findall(r'(?ms)^```(\w+)(?: title="(.*?)")?\n(.*?)^```', page.read_text())


@pytest.mark.parametrize("file", GENERATED)
def test_generated_files_are_current(file):
    assert (ROOT / "docs" / file).read_text() == GENERATED[file](), "run `make reference`"


def test_the_json_schema_takes_the_examples_and_refuses_a_typo():
    schema = json.loads(GENERATED["pipeline.schema.json"]())
    for file in ROOT.glob("pipelines/*.yaml"):
        jsonschema.validate(yaml.safe_load(file.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"source": "a", "target": "b", "prepare": [{"pcaa": {}}]}, schema)


def test_the_tutorial_runs(folder):
    for language, file, code in blocks(ROOT / "docs/tutorial.md"):
        if file:
            Path(file).write_text(code)
        elif language == "python":
            exec(code, {})
        else:
            for line in code.splitlines():
                status, _, err = cli(*shlex.split(line)[1:])
                assert status == 0, f"{line}: {err}"


def test_the_example_of_own_classes_trains(folder):
    cli("init", "--examples")
    [pipeline] = [code for kind, _, code in blocks(ROOT / "docs/pipelines.md") if kind == "yaml"]
    Path("pipelines/own.yaml").write_text(pipeline)
    assert cli("run", "own", "--json")[1][0]["promoted"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
