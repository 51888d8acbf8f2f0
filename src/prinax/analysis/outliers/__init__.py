"""Which rows are unusual."""
