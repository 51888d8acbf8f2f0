"""A matrix with names for its columns and labels for its rows, as each field keeps its data."""
