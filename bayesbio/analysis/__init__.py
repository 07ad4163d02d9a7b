"""Numbers from models and fits. Nothing here displays anything."""
