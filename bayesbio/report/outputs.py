"""Where results go. A path is checked before anything is sampled, so that no fit is lost to a typing slip."""

import os
import re
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from ..errors import InputError

type PathLike = str | os.PathLike[str]

PAGES, PICTURES, FITS = (".html", ".htm"), (".png", ".svg", ".pdf"), (".nc",)
LONGEST_NAME = 160  # in bytes: with a fit's label and a temporary suffix it must stay within a file system's 255


def checked_output(path: PathLike, suffixes: Collection[str]) -> Path:
    """The suffix is insisted on, which also keeps a result from replacing a data file or a model."""
    own = Path(path).expanduser()
    if own.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write '{os.fspath(path)}': its name must end in {' or '.join(suffixes)}.")
    try:
        if len(os.fsencode(own.name)) > LONGEST_NAME:
            problem = "its name is too long"
        elif own.is_dir():
            problem = "it is a folder"
        elif not own.parent.is_dir():
            problem = f"the folder {own.parent} does not exist"
        else:
            with tempfile.TemporaryFile(dir=own.parent):
                return own
    except OSError as error:
        problem = error.strerror or str(error)
    raise InputError(f"Cannot write {own}: {problem}.")


def fit_paths(path: Path, labels: Sequence[str]) -> list[Path]:
    """One file holds one fit, so with several each label is added to the name: `coal-stan.nc`."""
    if len(labels) == 1:
        return [path]
    parts = [re.sub(r"[^a-z0-9]+", "-", label.lower()).strip("-")[-40:] for label in labels]
    if len(set(parts)) < len(parts):
        parts = [f"{number}-{part}" for number, part in enumerate(parts, 1)]
    return [path.with_stem(f"{path.stem}-{part}") for part in parts]
