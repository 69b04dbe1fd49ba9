"""Input files: find them, unpack them, and share them out among the tasks that read them."""
