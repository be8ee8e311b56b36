"""Devices, batches, threads and memory: how the stages are kept busy."""
