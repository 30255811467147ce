"""The best k of each row."""
