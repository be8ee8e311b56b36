"""What a sweep finds in a folder or bucket, and which of it must be rendered."""
