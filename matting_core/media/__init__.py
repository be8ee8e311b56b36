"""Decoding, encoding and colour. The only package that imports PyAV."""
