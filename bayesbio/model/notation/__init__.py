"""A model as a textbook prints it. `equations` lays it out once, and `text`, `mathml` and `latex` spell that."""
