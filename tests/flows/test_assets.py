"""The graph in real Dagster."""

import os
import runpy
from pathlib import Path

import dagster as dg
import polars as pl
import pytest
from tables import ROOT, churn, run, write

from tabmill import testing
from tabmill.dagster import TabmillComponent, build_definitions

GRAPH = ["raw", "validated", "split", "features", "search", "model", "evaluation", "champion"]


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("titanic", 0.8, 0.92),
        ("breast_cancer", 0.95, 1),
        ("boston", 2, 5),
        ("wine", 0, 0.4),
        ("rare_digit", 0.85, 1),
    ],
)
def test_examples(name, low, high):
    found = testing.materialize(name, project=ROOT)
    assert found.success, found.error
    assert set(found.assets) >= {*GRAPH, "report", "predictions", "drift"}
    assert [check for check in found.checks.values() if not check.passed] == []
    assert low <= found.test_score <= high
    assert name != "titanic" or found.excluded.keys() == {"boat", "body"}


def test_fixture_rows_that_break_the_contract_block_the_graph():
    rows = pl.read_csv(ROOT / "data/titanic.csv", infer_schema=False).with_columns(age=pl.lit("-1"))
    found = testing.materialize("titanic", rows, project=ROOT)
    assert (found.success, found.assets) == (False, ["raw"])
    assert not found.checks["contract_rows"].passed


def test_a_refused_model_is_a_successful_run_with_a_warning(folder):
    write(churn(), gate={"floor": 0.99})
    found = testing.materialize("t")
    assert (found.success, found.checks["promoted"].passed) == (True, False)
    assert not Path(".tabmill").exists()


def test_the_repositorys_definitions_load():
    defs = runpy.run_path(str(ROOT / "assets/definitions.py"))["defs"]
    dg.Definitions.validate_loadable(defs)
    assert defs.resolve_schedule_def("boston_schedule").execution_timezone == "America/New_York"


def test_keys_jobs_and_automation_need_no_data(folder):
    write(name="my-model", schedule="0 3 * * 1", score="in/*.csv")
    defs = build_definitions(folder, upstream={"my-model": ["warehouse/customers"]})
    parents = {
        "/".join(s.key.path): ["/".join(d.asset_key.path) for d in s.deps]
        for s in defs.resolve_all_asset_specs()
    }
    chain = [
        "warehouse/customers",
        *(f"my_model/{stage}" for stage in [*GRAPH, "predictions", "drift"]),
    ]
    assert [parents[key] for key in chain[1:]] == [[key] for key in chain[:-1]]
    assert parents["my_model/report"] == ["my_model/champion"]
    assert [job.name for job in defs.jobs] == ["my_model_train", "my_model_score"]
    assert [s.default_status.value for s in [*defs.schedules, *defs.sensors]] == ["RUNNING"] * 3
    assert defs.resolve_assets_def(["my_model", "champion"]).get_asset_spec().freshness_policy


def test_the_component_joins_an_existing_project(folder):
    write(source="made.csv")

    @dg.asset
    def customers():
        churn(200).write_csv("made.csv")

    ours = dg.build_defs_for_component(
        TabmillComponent(project=str(folder), upstream={"t": ["customers"]})
    )
    job = dg.Definitions.merge(
        dg.Definitions(assets=[customers]), ours
    ).resolve_implicit_global_asset_job_def()
    assert (
        job.execute_in_process()
        .asset_materializations_for_node("t__champion")[0]
        .metadata["champion"]
        .value
        == 1
    )


def train_job():
    job = build_definitions(os.environ["PROJECT"]).resolve_job_def("t_train")
    return job.with_executor_def(dg.multiprocess_executor)


def test_the_multiprocess_executor(folder, monkeypatch):
    write(churn(200))
    monkeypatch.setenv("PROJECT", str(folder))
    execution = {
        "config": {
            "max_concurrent": 2,
            "start_method": {"forkserver": {"preload_modules": ["tabmill.dagster"]}},
        }
    }
    with (
        dg.instance_for_test({"telemetry": {"enabled": False}}) as instance,
        dg.execute_job(dg.reconstructable(train_job), instance, {"execution": execution}) as result,
    ):
        assert result.success
        assert len({event.pid for event in result.get_asset_materialization_events()}) == 11
    assert (run().version, run().champion) == (1, 1)


def ticks(sensor, between):
    """Whether each tick asks for a run, with an action before each."""
    cursor, asked = None, []
    for action in between:
        action()
        result = sensor.evaluate_tick(
            dg.build_sensor_context(
                cursor=cursor,
                instance=dg.DagsterInstance.ephemeral(),
                definitions=build_definitions(),
            )
        )
        cursor = result.cursor
        asked.append(bool(result.run_requests))
    return asked


def test_sensors_wait_for_a_file_to_stop_changing(folder):
    write(churn(200), score="in.csv")
    run()
    retrain, score = build_definitions().sensors
    for sensor, file in [(retrain, "t.csv"), (score, "in.csv")]:
        actions = [
            list,
            lambda f=file: churn(250).write_csv(f),
            lambda f=file: churn(300).write_csv(f),
            list,
            run,
        ]
        assert ticks(sensor, actions) == [False, False, False, True, False]


def test_drift_can_start_retraining(folder):
    write(churn(400), score="in.csv", retrain_on="drift")
    run()
    retrain, _ = build_definitions().sensors

    def drift():
        churn(500, 1).with_columns(pl.col("age") + 10).write_csv("in.csv")
        os.utime("in.csv", (1, 1))
        run()

    assert ticks(retrain, [list, drift]) == [False, True]
