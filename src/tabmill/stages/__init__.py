"""One plain function for each node of the graph. Dagster and Python both run these."""
