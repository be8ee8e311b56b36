"""Which part of the footage is the subject: the screen of each shot, and where it ends."""
