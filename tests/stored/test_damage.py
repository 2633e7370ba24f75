"""Damage under the registry or the ledger is named with a remedy, and stops only what needs it."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from tables import churn, cli, run, trained, write

import tabmill
from tabmill.errors import TabmillError

HOME = Path(".tabmill/pipelines/t")
VERSIONS = HOME / "registry/versions"
GROWN = pl.concat([churn(600), churn(200, 1, 600)])


@pytest.fixture(scope="module")
def two_versions(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root := tmp_path_factory.mktemp("damage"))
        trained(churn(600), models={"tree": {"max_depth": 1}})
        assert trained(None).champion == 2
    return root


@pytest.fixture(autouse=True)
def project(two_versions, folder):
    shutil.copytree(two_versions, folder, dirs_exist_ok=True)


@pytest.fixture(params=["cut", "missing"])
def damage(request):
    return (
        Path.unlink if request.param == "missing" else lambda p: p.write_bytes(p.read_bytes()[:40])
    )


def predicts(version=None):
    return tabmill.load("t", version).predict(churn(3)).height == 3


@pytest.mark.parametrize("way_out", ["rollback", "run"])
def test_the_champions_model(damage, way_out):
    damage(VERSIONS / "0002/model.tabmill")
    with pytest.raises(TabmillError, match="0002/model.tabmill: .*rollback t.*tabmill run t"):
        predicts()
    assert "0002/model.tabmill" in cli("models", "t")[2]
    if way_out == "run":
        found = run()
        assert (found.champion, "Version 2 is damaged" in found.reason) == (3, True)
    else:
        assert cli("rollback", "t")[0] == 0
    assert predicts()


def test_the_champions_whole_folder():
    shutil.rmtree(VERSIONS / "0002")
    assert "0002/model.tabmill: it is missing" in cli("predict", "t", "t.csv", "-o", "o.csv")[2]
    assert run().champion == 3


def test_another_versions_file_is_not_taken_for_it():
    shutil.copy(VERSIONS / "0001/model.tabmill", VERSIONS / "0002")
    with pytest.raises(TabmillError, match="it is the file of version 1"):
        predicts()


@pytest.mark.parametrize("file", ["model.tabmill", "train.parquet", "test.parquet"])
def test_an_old_version_stops_nothing_else(damage, file):
    damage(VERSIONS / "0001" / file)
    code, rows, err = cli("models", "t", "--json")
    assert (code, [bool(row["damage"]) for row in rows]) == (0, [True, False])
    assert f"0001/{file}" in err
    assert trained(GROWN).version == 3
    assert predicts()


def test_no_rollback_or_promotion_to_a_damaged_version(damage):
    damage(VERSIONS / "0001/model.tabmill")
    for command in (["rollback", "t"], ["promote", "t", 1]):
        assert "0001/model.tabmill" in cli(*command)[2]
    assert tabmill.load("t").version == 2


def test_the_champions_rows_stop_only_the_gate(damage):
    damage(VERSIONS / "0002/train.parquet")
    assert predicts()
    with pytest.raises(TabmillError, match="0002/train.parquet: .*tabmill promote t"):
        trained(GROWN)
    assert cli("promote", "t", 3)[0] == 0
    assert run().champion == 3


def test_scores_are_recorded_again(damage):
    before = cli("models", "t", "--json")[1]
    damage(VERSIONS / "0002/scores.json")
    assert "0002/scores.json" in cli("models", "t")[2]
    run()
    assert cli("models", "t", "--json")[1] == before


def test_without_its_state_no_model_is_a_first_one(damage):
    damage(HOME / "registry/state.json")
    write(models={"tree": {"max_depth": 2}})
    for needs_it in (run, predicts):
        with pytest.raises(TabmillError, match="state.json: .*tabmill promote t VERSION"):
            needs_it()
    assert predicts(2)
    code, rows, err = cli("models", "t", "--json")
    assert (code, len(rows), "state.json" in err) == (0, 2, True)
    assert cli("promote", "t", 2)[0] == 0
    assert run().champion == 2


def test_the_ledger(damage):
    [part] = HOME.glob("splits/*/000001/*.parquet")
    damage(part)
    assert predicts()
    with pytest.raises(TabmillError, match=f"^{part}: .* or delete {part.parents[1]} "):
        run()
    shutil.rmtree(part.parents[1])
    assert any("has lost its record" in note for note in run().notes)


def test_a_damaged_cache_is_computed_again(damage):
    before = run()
    for file in [path for path in HOME.glob("stages/*/**/*") if path.is_file()]:
        damage(file)
    assert run() == before
