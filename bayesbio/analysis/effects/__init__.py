"""Effects and means: a `Question`, the `Design` that a model makes of it, and each fit's `Answer`."""
