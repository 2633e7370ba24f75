"""Training and test rows, the ledger that remembers them, and folds."""
