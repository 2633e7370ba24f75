"""Sources, files and types: any table in, typed Parquet out."""
