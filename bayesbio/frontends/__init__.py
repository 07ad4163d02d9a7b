"""Text, as models and as questions about them. It is parsed and never evaluated."""
