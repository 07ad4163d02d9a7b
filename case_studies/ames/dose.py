"""Dose-response models of the Ames test."""

from typing import Any

VARIANTS: dict[str, Any] = {}
EXAMPLES: dict[str, str] = {}
OMITTED: dict[str, str] = {}


def figures() -> list[Any]:
    return []
