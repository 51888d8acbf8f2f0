"""From components to conclusions: one file for each question."""
