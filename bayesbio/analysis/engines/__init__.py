"""Whether the engines ran the same model, and found the same posterior."""
