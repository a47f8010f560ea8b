"""The command line and the Dagster definitions."""
