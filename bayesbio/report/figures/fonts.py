"""Fonts for labels in any script. matplotlib's own has Latin, Greek, Cyrillic, Hebrew and Arabic letters."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

_FONT_PACKAGES = ("noto-cjk-sans-jp-regular", "fontpkg-noto-sans-devanagari")  # a server seldom has such fonts
_LAST_RESORT = "Last Resort High-Efficiency"  # matplotlib's: a symbol of each script, and no letters


def _packaged_fonts() -> Iterator[str]:
    """The font files of the packages that bayesbio depends on for them. Their code is never imported."""
    for package in _FONT_PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            yield from (str(file.locate()) for file in metadata.files(package) or () if file.suffix in (".otf", ".ttf"))


def _installed_fonts() -> Iterator[font_manager.FontEntry]:
    """Plain sans-serif fonts first. Those installed since matplotlib made its list are looked for only if needed."""
    manager = font_manager.fontManager

    def plain_first(fonts: list[font_manager.FontEntry]) -> list[font_manager.FontEntry]:
        upright = (font for font in fonts if font.style == "normal" and "lastresort" not in font.fname.lower())
        return sorted(
            upright, key=lambda font: (font.weight != 400, "Sans" not in font.name, len(font.name), font.name)
        )

    yield from plain_first(manager.ttflist)
    listed = len(manager.ttflist)
    for path in {*font_manager.findSystemFonts(), *_packaged_fonts()} - {font.fname for font in manager.ttflist}:
        with suppress(OSError, RuntimeError):  # as matplotlib skips a font that it cannot read
            manager.addfont(path)
    yield from plain_first(manager.ttflist[listed:])


def _has(path: str, characters: str) -> bool:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):
        return False
    return all(font.get_char_index(ord(character)) for character in characters)


_found: dict[str, str] = {}  # the path of each family that has been of use, which is tried before the others


@cache
def _family_with(character: str) -> str:
    for family, path in _found.items():
        if _has(path, character):
            return family
    for font in _installed_fonts():
        if _has(font.fname, character):
            _found[font.name] = font.fname
            return font.name
    return _LAST_RESORT


def add_fallback_fonts(figure: Figure) -> str:
    """Give each text the installed fonts that its letters need. Returns the letters that no font has."""
    lacking: dict[str, None] = {}
    for text in figure.findobj(Text):
        if text.get_text().isascii():
            continue
        main_font = font_manager.get_font(font_manager.findfont(text.get_fontproperties()))
        letters = (letter for letter in text.get_text() if unicodedata.category(letter) not in ("Cc", "Cf"))
        families = {letter: _family_with(letter) for letter in letters if not main_font.get_char_index(ord(letter))}
        lacking |= {letter: None for letter, family in families.items() if family == _LAST_RESORT}
        fallbacks = sorted(dict.fromkeys(families.values()), key=lambda family: family == _LAST_RESORT)
        if fallbacks:  # many have no bold, which matplotlib would warn of
            text.set(fontfamily=[*text.get_fontfamily(), *fallbacks], fontweight="normal")
    return "".join(lacking)
