"""The plans: one clip, and one bucket."""
