"""A clip from start to end: plan it, analyse its shots, matte its frames, render its chunks."""
