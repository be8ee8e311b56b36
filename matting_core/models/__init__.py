"""Every neural network, one paper a file, and the checkpoints that hold their weights."""
