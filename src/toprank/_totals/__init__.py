"""All that an evaluator remembers: named totals, how a batch becomes some, and their file."""
