"""Training of the matting network on composites that are generated as it goes."""
