"""Dagster assets and checks: read, call the library, write."""
