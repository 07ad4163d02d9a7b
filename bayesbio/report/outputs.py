"""Where results go. A path is checked before anything is sampled, so that no fit is lost to a typing slip."""

import os
import re
import tempfile
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from ..errors import InputError
from ..inference.saving.files import destination

type PathLike = str | os.PathLike[str]

PAGES = (".html", ".htm")
PICTURES = (".png", ".svg", ".pdf")
FITS = (".nc",)
TABLES = (".docx", ".tex", ".md", ".csv")
TEXTS = (".docx", ".tex", ".md", ".txt")
MAX_NAME_BYTES = 160  # with a fit's label and a temporary suffix it must stay within a file system's 255


def checked_output(path: PathLike, suffixes: Collection[str], inputs: Iterable[PathLike] = ()) -> Path:
    """Refuses a path that cannot be written, or that is one of the files in `inputs` under any name.

    The suffix is required, also of a link's target, so that a result cannot replace a data file or a model.
    """
    output = Path(path).expanduser()
    if output.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write '{os.fspath(path)}': its name must end in {' or '.join(suffixes)}.")
    try:
        if len(os.fsencode(output.name)) > MAX_NAME_BYTES:
            problem = "its name is too long"
        elif overwritten := [source for source in inputs if _is_same_file(output, source)]:
            problem = f"it is the same file as the input {os.fspath(overwritten[0])}"
        elif not output.parent.is_dir():
            problem = f"the folder {output.parent} does not exist"
        else:
            with tempfile.TemporaryFile(dir=destination(output).parent):
                return output
    except OSError as error:
        problem = error.strerror or str(error)
    raise InputError(f"Cannot write {output}: {problem}.")


def _is_same_file(output: Path, source: PathLike) -> bool:
    try:
        return output.samefile(Path(source).expanduser())
    except (OSError, RuntimeError, ValueError):  # the output is new, or the input is a formula or a case's name
        return False


def fit_paths(path: Path, labels: Sequence[str]) -> list[Path]:
    """One file holds one fit, so with several each label is added to the name: `coal-stan.nc`."""
    if len(labels) == 1:
        return [path]
    parts = [re.sub(r"[^a-z0-9]+", "-", label.lower()).strip("-")[-40:] for label in labels]
    if len(set(parts)) < len(parts):
        parts = [f"{number}-{part}" for number, part in enumerate(parts, 1)]
    return [path.with_stem(f"{path.stem}-{part}") for part in parts]
