"""Small pictures of whole green-screen stages, with what each pixel is, to train the screen segmenter."""
