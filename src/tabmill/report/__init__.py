"""Figures, drawn once for the report and the Dagster UI, and the HTML page."""
