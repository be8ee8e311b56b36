"""Frames in, mattes out: on a screen, from a mask, or from a trimap."""
