"""Trimaps: what is certainly empty, certainly solid, or for the network to solve."""
