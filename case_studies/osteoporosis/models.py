"""The variants of chapters 9 and 10."""

import bayesbio as bb

VARIANTS: dict[str, bb.Variant] = {}
EXAMPLES: dict[str, str] = {}
OMITTED: dict[str, str] = {}


def figures() -> list[bb.Figure | bb.Computed]:
    return []
