"""Prefect tasks, and the storage and records that they pass around."""
