"""The compiled core. It takes checked NumPy arrays, class axis last, and imports nothing else of ours."""
