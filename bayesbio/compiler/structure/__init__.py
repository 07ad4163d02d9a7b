"""What the passes need to know of a model's structure, worked out in one place."""
