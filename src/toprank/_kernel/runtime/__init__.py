"""What every compiled job stands on: threads, working memory, and tiles of a matrix."""
