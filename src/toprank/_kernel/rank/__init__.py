"""Where each row's label stands among its scores, and the sums over that."""
