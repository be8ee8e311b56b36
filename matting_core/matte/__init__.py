"""The matting network, and how it is run on frames."""
