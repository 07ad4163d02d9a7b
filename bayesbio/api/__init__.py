"""The public calls, and the fits and comparisons that they return."""
