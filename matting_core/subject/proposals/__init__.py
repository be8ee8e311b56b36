"""Object proposals: regions of a picture that a user could pick as the subject."""
