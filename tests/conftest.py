import os

import pytest
from hypothesis import settings

os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
for name in ("TABMILL_HOME", "TABMILL_MEMORY", "DAGSTER_HOME"):
    os.environ.pop(name, None)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty folder that is the current one, and so the project."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
