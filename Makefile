PYTHON ?= python3
BIN := .venv/bin
export DAGSTER_DISABLE_TELEMETRY := 1

.PHONY: install demo test test-ui lint ui bench reference pins

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--constraints constraints.txt --editable '.[dev,dask,postgres]'
	$(BIN)/python -m compileall -q src
	touch $@

demo: install
	$(BIN)/tabmill run

test: install
	$(BIN)/pytest -q -n 2 --dist worksteal

# Needs Chromium on the PATH.
test-ui: install
	$(BIN)/pytest -q -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

ui: install
	$(BIN)/tabmill ui

# make bench TABLES=folder; see docs/benchmarks.md.
bench: install
	@test -n "$(TABLES)" || { echo "Name a folder of tables: make bench TABLES=folder"; exit 2; }
	$(BIN)/python benchmarks/accuracy.py $(TABLES)
	$(BIN)/python benchmarks/arena.py $(TABLES)
	$(BIN)/python benchmarks/grids.py $(TABLES)/telco.csv
	$(BIN)/python benchmarks/throughput.py $(TABLES)/telco.csv
	$(BIN)/python benchmarks/retraining.py $(TABLES)
	$(BIN)/python benchmarks/predict.py $(TABLES)
	$(BIN)/python benchmarks/startup.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/steps.py
	$(BIN)/python benchmarks/families.py
	$(BIN)/python benchmarks/interfaces.py

reference: install
	$(BIN)/python -m tabmill.project.reference docs

pins: install
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras \
		--no-header --no-annotate pyproject.toml --output-file constraints.txt
