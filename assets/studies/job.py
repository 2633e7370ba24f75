"""The job that materializes every study."""

import dagster as dg

studies = dg.define_asset_job(
    "studies",
    selection=dg.AssetSelection.groups("studies"),
    description="Every worked study, with its numbers and figures.",
    # Starting a process for each study would take longer than the study does.
    executor_def=dg.in_process_executor,
)
