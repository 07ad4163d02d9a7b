"""Writing a file so that a failure never costs what was there before."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...errors import EngineError


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yields a temporary path with the same suffix, which takes the place of `path` once it is written."""
    target = path.resolve()  # so that a link is written through, not replaced
    temporary = target.with_name(f".{os.getpid()}-{os.urandom(4).hex()}.partial{target.suffix}")
    try:
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())  # or a power cut could leave an empty file under the old name
        with suppress(OSError):  # there may be no old file, and some file systems have no permissions
            shutil.copymode(target, temporary)  # a file of patients' data that was private stays so
        temporary.replace(target)
    except OSError as error:
        raise EngineError(f"Cannot write {path}: {os.strerror(error.errno) if error.errno else error}.") from None
    finally:
        with suppress(OSError):
            temporary.unlink()
