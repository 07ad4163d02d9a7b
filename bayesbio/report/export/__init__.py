"""Tables and paragraphs as files for a paper: Word, LaTeX, Markdown, CSV and plain text."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from ...inference.saving.files import atomically
from ..blocks import Block, Table, Text
from .cells import cleaned

# Each suffix's module in this folder. Its `content` takes the blocks and returns the bytes of the file.
_FORMATS = {".docx": "word", ".tex": "latex", ".md": "markdown", ".csv": "spreadsheet", ".txt": "plain"}


def tables_and_warnings(blocks: Iterable[Block]) -> list[Block]:
    """What a file of tables keeps of a printed result. The warnings come first."""
    blocks = list(blocks)
    warnings = [block for block in blocks if isinstance(block, Text) and block.tone in ("bad", "caution")]
    return [*dict.fromkeys(warnings), *(block for block in blocks if isinstance(block, Table))]


def write_blocks(blocks: Iterable[Block], path: Path) -> Path:
    """Write the blocks in the format that the path's suffix names."""
    content = import_module(f".{_FORMATS[path.suffix.lower()]}", __name__).content(list(map(cleaned, blocks)))
    with atomically(path) as temporary:
        temporary.write_bytes(content)
    return path
