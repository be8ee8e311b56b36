"""Mattes of a masked subject with no screen behind it."""
