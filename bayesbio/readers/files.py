"""A model from a file that the user names."""

import runpy
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path

from ..errors import InputError
from ..model.builder.model import Model


def read_model(path: Path) -> Model:
    if not path.is_file():
        raise InputError(f"The model file {path} does not exist.")
    if path.suffix.lower() != ".py":
        raise InputError(f"A model file must be a .py file that defines `model`; {path} is not.")
    return _run_python(path)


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
