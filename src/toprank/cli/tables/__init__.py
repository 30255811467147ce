"""What a table means: which column is the key, which hold scores, and the type of its values."""
