"""Sources, reading, SQL, contracts, splits and folds."""
