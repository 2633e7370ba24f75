"""The real Dagster UI, its daemon and the report, in headless Chromium."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from pathlib import Path

import dagster as dg
import pytest
from playwright.sync_api import expect, sync_playwright
from tables import churn, cli, write

pytestmark = pytest.mark.slow
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def until(condition, seconds=150):
    for _ in range(2 * seconds):
        with suppress(OSError):
            if condition():
                return
        time.sleep(0.5)
    pytest.fail(f"not so after {seconds} s")


@pytest.fixture
def page():
    chromium = shutil.which("chromium")
    assert chromium, "these tests need Chromium on the PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=OFFLINE)
        yield browser.new_page(viewport={"width": 1500, "height": 950})
        browser.close()


@pytest.fixture
def ui(folder):
    """Starts `tabmill ui` in the project and returns its address."""
    processes = []

    def start():
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            port = free.getsockname()[1]
        command = [sys.executable, "-m", "tabmill", "ui", "--port", str(port)]
        processes.append(subprocess.Popen(command, start_new_session=True))
        until(lambda: urllib.request.urlopen(f"http://127.0.0.1:{port}/server_info").status == 200)
        return f"http://127.0.0.1:{port}"

    yield start
    for process in processes:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(30)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def successes():
    with dg.DagsterInstance.from_config(".tabmill/dagster") as instance:
        return [run for run in instance.get_runs() if run.is_success]


def test_a_click_materializes_titanic_and_its_figures_show(page, ui):
    cli("init", "--examples")
    cli("run", "wine")
    address = ui()
    page.route(lambda url: not url.startswith(address), lambda route: route.abort())
    page.goto(f"{address}/runs")
    expect(page.get_by_text("wine_train").first).to_be_visible(timeout=60_000)
    page.goto(f"{address}/locations/definitions.py/jobs/titanic_train")
    page.get_by_role("button", name="Materialize all").click(timeout=60_000)
    expect(page.get_by_text("Launched run")).to_be_visible(timeout=60_000)
    until(lambda: "titanic_train" in {run.job_name for run in successes()}, 90)
    page.goto(f"{address}/assets/titanic/evaluation")
    page.get_by_text("Show Markdown").first.click(timeout=60_000)
    figure = page.locator('img[src^="data:image/svg"]').first
    expect(figure).to_be_visible(timeout=60_000)
    assert figure.evaluate("image => image.naturalWidth") > 300


def test_the_report_loads_with_no_error_and_no_request(page, folder):
    write(churn().rename({"age": "<script>alert(1)</script>"}))
    report = Path(cli("run", "--json")[1][0]["report"])
    trouble = []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("dialog", lambda dialog: trouble.append(dialog.message))
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or trouble.append(r.url))
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(report.as_uri())
    assert trouble == []
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 8
    assert min(widths) > 300
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_daemon_launches_from_a_schedule_and_both_sensors(ui):
    write(churn(), name="timed", schedule="* * * * *")
    write(churn(), score="incoming/*.csv")
    cli("run", "t")
    ui()
    churn(500).write_csv("t.csv")
    Path("incoming").mkdir()
    churn(50, 1).write_csv("incoming/new.csv")

    def launchers():
        tags = ("dagster/schedule_name", "dagster/sensor_name")
        return {run.tags.get(tag) for run in successes() for tag in tags}

    until(lambda: launchers() >= {"timed_schedule", "t_retrain", "t_new_files"})
    assert len(list(Path(".tabmill/pipelines/t/predictions").glob("*.csv"))) == 1
