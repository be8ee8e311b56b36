"""Backgrounds, blending and the compositor's controls."""
