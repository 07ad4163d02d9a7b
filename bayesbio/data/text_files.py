"""The text of a file, in the encoding that the user names. An encoding is never guessed."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayesbio.data.limits import MAX_BYTES
from bayesbio.errors import InputError

ENCODING_ADVICE = (
    'Name the encoding with --encoding, or encoding= in Python: cp1252 for "CSV" or "Text" from Excel on a Western '
    'European or American Windows, and utf-16 for "Unicode Text". It applies to every text file that you give.'
)


@dataclass(frozen=True)
class EncodedFile:
    """A path with the encoding of its text. Any call that takes a data file takes one of these.

    Parameters
    ----------
    path : str or path
        The file.
    encoding : str
        Its encoding, such as "cp1252" or "utf-16".

    Examples
    --------
    >>> from pathlib import Path
    >>> from bayesbio.data import EncodedFile, read
    >>> _ = Path("pilot.csv").write_text("âge,sbp\\n35,118\\n", encoding="cp1252")
    >>> list(read(EncodedFile("pilot.csv", encoding="cp1252")))
    ['âge', 'sbp']
    """

    path: str | os.PathLike[str]
    encoding: str

    def __fspath__(self) -> str:
        return os.fspath(self.path)


def checked_encoding(encoding: str | None) -> str:
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, TypeError, ValueError):
        raise InputError(f"Unknown encoding '{encoding}'. Common ones are utf-8, cp1252, cp1250 and utf-16.") from None
    return encoding or "utf-8"


def with_encoding(source: Any, encoding: str | None) -> Any:
    """Give an encoding to each path that does not have one yet.

    Parameters
    ----------
    source : path, DataFrame, mapping or a list of them
        The data sources.
    encoding : str or None
        The encoding, such as "cp1252". None changes nothing.

    Returns
    -------
    EncodedFile, DataFrame, mapping or list
        The same sources, with each plain path as an `EncodedFile`.

    Examples
    --------
    >>> from bayesbio.data import with_encoding
    >>> with_encoding("pilot.csv", "cp1252")
    EncodedFile(path='pilot.csv', encoding='cp1252')
    """
    if encoding is None:
        return source
    checked_encoding(encoding)
    if isinstance(source, list | tuple):
        return [with_encoding(item, encoding) for item in source]
    is_plain_path = isinstance(source, str | os.PathLike) and not isinstance(source, EncodedFile)
    return EncodedFile(source, encoding) if is_plain_path else source


def too_large(path: Path, *, unpacked: bool = False) -> InputError:
    size = "unpacks to more" if unpacked else "is larger"
    return InputError(f"{path.name} {size} than {MAX_BYTES >> 30} GiB, the limit for a data file.")


def read_text(path: Path, encoding: str | None = None) -> str:
    try:
        with path.open("rb") as stream:
            return decode(stream.read(MAX_BYTES + 1), path, encoding)
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror or error}.") from None


def decode(content: bytes, path: Path, encoding: str | None) -> str:
    """The text, without a byte-order mark and with plain line ends."""
    if len(content) > MAX_BYTES:  # a pipe has no size until it is read
        raise too_large(path)
    try:
        text = content.decode(checked_encoding(encoding))
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise InputError(
            f"{path.name}, line {line}: the text is not {encoding or 'UTF-8'}. {ENCODING_ADVICE}"
        ) from None
    if "\0" in text:  # pandas would cut the cell short there
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{path.name}, line {line}: there is a NUL character, so this is not plain {encoding or 'UTF-8'} text. "
            + ENCODING_ADVICE
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff").removesuffix("\x1a")  # DOS's end of file
