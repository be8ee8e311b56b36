"""Propagating an object's mask through a shot, and storing the masks."""
