"""Finding a green or blue screen, modelling it, and removing its spill."""
