"""Declaring a model in Python, over named dimensions."""

from . import dist, fn

__all__ = ["dist", "fn"]
