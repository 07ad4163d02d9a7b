"""A model from a file that the user names."""

import os
import runpy
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path

from ..data.text_files import ENCODING_ADVICE, checked_encoding
from ..errors import InputError
from ..model.builder.model import Model


def read_model(path: Path, encoding: str | None = None) -> Model:
    """A `.py` file that defines `model`, or else a BUGS or JAGS program."""
    if not path.is_file():
        raise InputError(f"The model file {path} does not exist.")
    return _run_python(path) if path.suffix.lower() == ".py" else read_bugs(path, encoding)


def read_bugs(path: str | os.PathLike[str], encoding: str | None = None) -> Model:
    """The model in a WinBUGS, OpenBUGS or JAGS file.

    Parameters
    ----------
    path : str or path
        A plain text file. Save an .odc document as text first. Data under a heading "Data" in the file are used when
        no other data are given.
    encoding : str, optional
        The encoding of the text, such as "cp1252". The default is UTF-8.

    Returns
    -------
    Model
        The model, named after the file.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("response.bug").write_text("model { y ~ dbin(theta, n)  theta ~ dbeta(1, 1) }")
    >>> bb.read_bugs("response.bug")
    response
      y ~ Binomial(n=n, p=theta)
      theta ~ Beta(alpha=1, beta=1)
    """
    from .bugs import parse_bugs
    from .bugs.syntax import MAX_CHARACTERS

    try:
        # Old programs have comments in old encodings. Anywhere else the replaced character is a located error.
        with Path(path).open(encoding=checked_encoding(encoding), errors="replace") as file:
            text = file.read(MAX_CHARACTERS + 1).removeprefix("\ufeff")
    except OSError as error:
        raise InputError(f"The model file {os.fspath(path)} cannot be read: {error.strerror}.") from None
    except UnicodeError:  # UTF-16 without its byte-order mark
        raise _not_text(path, encoding) from None
    if "\0" in text:
        raise _not_text(path, encoding)
    return parse_bugs(text, Path(path).stem)


def _not_text(path: str | os.PathLike[str], encoding: str | None) -> InputError:
    return InputError(
        f"{os.fspath(path)} is not plain {encoding or 'UTF-8'} text. Save an .odc document as text. {ENCODING_ADVICE}"
    )


def _run_python(path: Path) -> Model:
    """The one place where a user's text is run. It finds `bb`, `dist` and `fn` already imported."""
    import bayesbio

    try:
        with redirect_stdout(sys.stderr):  # standard output is for results
            namespace = runpy.run_path(str(path), {"bb": bayesbio, "dist": bayesbio.dist, "fn": bayesbio.fn})
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = lines[-1] if lines else getattr(error, "lineno", None)
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"{path}{f', line {line}' if line else ''}: {cause}") from None
    if not isinstance(model := namespace.get("model"), Model):
        raise InputError(f'{path} must define `model`, as in: model = bb.Model("my model")')
    return model
