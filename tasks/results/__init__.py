"""Finished renders: their manifests, how they are published, and how they are reported."""
