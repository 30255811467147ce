"""Evaluation where a row has any number of true labels."""
