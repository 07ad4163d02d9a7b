"""A figure as the bytes of a file."""

import io
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

LACKING_FONT = "lacking-font"  # the id of a figure's note that this computer has no font for some of its letters


def encoded(figure: Figure, kind: str, *, dpi: int = 150, embedded: bool = False) -> bytes:
    """An SVG leaves its text to the browser, which has fonts for every script, if it is `embedded` or lacks a font."""
    buffer = io.BytesIO()
    notes = [text for text in figure.texts if text.get_gid() == LACKING_FONT]
    for note in notes:
        note.set_visible(kind != "svg")
    settings: Any = {"svg.fonttype": "none" if embedded or notes else "path", "svg.hashsalt": "bayesbio"}
    with mpl.rc_context(settings):
        figure.savefig(buffer, format=kind, dpi=dpi, metadata={"Date": None, "Creator": None} if embedded else None)
    return buffer.getvalue()
