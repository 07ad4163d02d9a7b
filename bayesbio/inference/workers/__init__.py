"""The processes that run the engines, and the cache of what they compile."""
