"""Raw rows to predictions, without any library that training needs."""
