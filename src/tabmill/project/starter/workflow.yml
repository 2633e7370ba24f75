name: tabmill
on: [push, pull_request]
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # Set the repository variable TABMILL to what you installed tabmill from: a git URL or a wheel.
      - run: pip install "${TABMILL:?set the repository variable TABMILL}" pytest
        env:
          TABMILL: ${{ vars.TABMILL }}
      - run: pytest tests/test_pipelines.py
