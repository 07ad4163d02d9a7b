"""Paragraphs as plain text, each on one line so that it can be pasted."""

from collections.abc import Sequence

from ..blocks import Text


def content(blocks: Sequence[Text]) -> bytes:
    return ("\n\n".join(block.text for block in blocks) + "\n").encode()
