"""Where the chains start, and in which coordinates they move."""
