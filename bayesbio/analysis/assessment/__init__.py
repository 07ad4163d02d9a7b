"""How well a model describes its data, observation by observation and against other models."""
