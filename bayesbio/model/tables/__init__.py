"""One row for each function and each distribution of the language."""
