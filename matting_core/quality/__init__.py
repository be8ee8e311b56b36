"""Judging a matte without the truth, and pictures that let a person judge it."""
