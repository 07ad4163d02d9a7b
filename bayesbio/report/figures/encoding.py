"""A figure as the bytes of a file."""

import io
import warnings
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure


def encoded(figure: Figure, kind: str, *, dpi: int = 150, embedded: bool = False) -> bytes:
    """An SVG that is `embedded` leaves its text to the browser, which has fonts for every script."""
    buffer = io.BytesIO()
    settings: Any = {"svg.fonttype": "none" if embedded else "path", "svg.hashsalt": "bayesbio"}
    with mpl.rc_context(settings), warnings.catch_warnings():
        if embedded:
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(buffer, format=kind, dpi=dpi, metadata={"Date": None, "Creator": None} if embedded else None)
    return buffer.getvalue()
