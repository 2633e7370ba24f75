"""What 0.1 and 0.2 stored opens whole. The fixtures stand for users' homes: never remake them."""

import json
import shutil
import subprocess
import sys
import tarfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from tables import ROOT, cli, run, stage, write

import tabmill
from tabmill.errors import TabmillError
from tabmill.families import FAMILIES
from tabmill.prepare import STEPS
from tabmill.project.project import Project
from tabmill.project.yaml_text import as_yaml, parse_yaml

pytestmark = pytest.mark.filterwarnings("error")
ARCHIVE = ROOT / "tests/fixtures/format_1_methods.tar.xz"
with tarfile.open(ARCHIVE) as archive:
    EXPECTED = json.load(archive.extractfile("expected.json"))

NEWER = {"made_features", "kernel"}


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(root := tmp_path_factory.mktemp("format_1"), filter="data")
    return root


@pytest.fixture
def home(unpacked, monkeypatch):
    monkeypatch.chdir(unpacked)


def own_copy(unpacked, folder, name):
    others = shutil.ignore_patterns(*{key.split()[0] for key in EXPECTED} - {name}, "converted.*")
    shutil.copytree(unpacked, folder, ignore=others, dirs_exist_ok=True)


def predicts_as_it_did(model, key):
    rows = pl.read_csv("new.csv")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* (never saw|never was in training)")
        found = model.predict(rows)
    expected = pl.DataFrame(EXPECTED[key]["predictions"])
    assert found.columns == expected.columns
    for column in expected:
        if column.dtype.is_float():
            np.testing.assert_allclose(found[column.name], column, rtol=1e-6, atol=1e-12)
        else:
            assert found[column.name].equals(column)


def test_the_fixtures_hold_every_step_and_family():
    named = json.dumps([each["keys"] for each in EXPECTED.values()])
    assert [name for name in {*STEPS, *FAMILIES} - NEWER if f'"{name}"' not in named] == []


@pytest.mark.parametrize("key", EXPECTED)
def test_each_version_predicts_as_it_did(home, key):
    name, number = key.split()
    for _ in ("converted", "read from the converted copy"):
        predicts_as_it_did(tabmill.load(name, int(number)), key)


def test_a_read_only_home(unpacked, folder):
    """Root may write anywhere, so the process is forbidden to write any file at all."""
    own_copy(unpacked, folder, "auto_spend")
    script = """
import resource, signal, polars as pl, tabmill
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
print(tabmill.load("auto_spend", 1).predict(pl.read_csv("new.csv")[:1])["prediction"][0])
"""
    done = subprocess.run([sys.executable, "-W", "error", "-c", script], capture_output=True)
    assert done.stderr == b""
    assert float(done.stdout) == pytest.approx(
        EXPECTED["auto_spend 1"]["predictions"]["prediction"][0]
    )
    assert list(folder.rglob("converted.*")) == []


@pytest.mark.parametrize("name", ["auto_churned", "joined"])
def test_an_old_version_can_be_exported(unpacked, folder, name):
    own_copy(unpacked, folder, name)
    assert cli("export", name, 1, "-o", "old.tabmill")[0] == 0
    predicts_as_it_did(tabmill.load("old.tabmill"), f"{name} 1")


@pytest.mark.parametrize("damage", ["junk", "another model"])
def test_a_damaged_model_is_refused_and_never_trained_again(unpacked, folder, damage):
    own_copy(unpacked, folder, "dated")
    first, second = sorted(folder.glob(".tabmill/pipelines/dated/registry/versions/*/model.skops"))
    second.write_bytes(b"junk" if damage == "junk" else first.read_bytes())
    with pytest.raises(TabmillError, match=r"0002/model.skops: .*`tabmill rollback dated`"):
        tabmill.load("dated", 2)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["dated", "joined"])
def test_an_upgrade_alone_makes_no_version(unpacked, folder, name):
    own_copy(unpacked, folder, name)
    before = cli("models", name, "--json")[1]
    assert run(name).version == before[-1]["version"]
    assert cli("models", name, "--json")[1] == before


@pytest.mark.filterwarnings("ignore")
def test_an_old_champion_is_compared_with_a_new_version(unpacked, folder):
    own_copy(unpacked, folder, "joined")
    cli("promote", "joined", 1)
    file = Path("pipelines/joined.yaml")
    file.write_text(as_yaml(parse_yaml(file.read_text()) | {"models": {"logistic": {"C": 1}}}))
    found = run("joined")
    assert found.version == 2
    assert "on the same 2" in found.reason


def test_history_rollback_and_the_ledger_carry_on(folder):
    shutil.copytree(ROOT / "tests/fixtures/format_1", folder, dirs_exist_ok=True)
    Path("home").rename(".tabmill")
    listed = cli("models", "t", "--json")[1]
    assert [(row["version"], row["champion"], row["damage"]) for row in listed] == [
        (1, False, None),
        (2, True, None),
    ]
    expected = pl.read_csv("expected.csv")
    for version in (1, 2):
        found = tabmill.load("t", version).predict(pl.read_csv("t.csv").head(20))
        np.testing.assert_allclose(found["probability_Yes"], expected[str(version)], rtol=1e-6)
    was_test = set(Project.at().registry("t").version(2).rows("test.parquet")["id"])
    write(pl.read_csv("t.csv").reverse(), seed=9)
    assert set(stage("split").rows("test.parquet")["id"]) == was_test
    assert cli("rollback", "t")[1] == "Version 1 is the champion of t again.\n"
