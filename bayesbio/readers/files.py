"""A model from a file that the user names."""

import os
import runpy
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path

from ..errors import InputError
from ..model.builder.model import Model


def read_model(path: Path) -> Model:
    """A `.py` file that defines `model`, or else a BUGS or JAGS program."""
    if not path.is_file():
        raise InputError(f"The model file {path} does not exist.")
    return _run_python(path) if path.suffix.lower() == ".py" else read_bugs(path)


def read_bugs(path: str | os.PathLike[str]) -> Model:
    """The model in a WinBUGS, OpenBUGS or JAGS file."""
    from .bugs import parse_bugs
    from .bugs.syntax import MAX_CHARACTERS

    try:
        # Old programs have comments in old encodings. Anywhere else the replaced character is a located error.
        with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise InputError(f"The model file {os.fspath(path)} cannot be read: {error.strerror}.") from None
    if "\0" in text:
        raise InputError(f"{os.fspath(path)} is not plain UTF-8 text. Save the model as that, not as .odc or UTF-16.")
    return parse_bugs(text, Path(path).stem)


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
