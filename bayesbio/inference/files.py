"""Writing a file so that a failure never costs what was there before."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import EngineError


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yields a temporary path with the same suffix, which takes the place of `path` once it is written."""
    target = path.resolve()  # so that a link is written through, not replaced
    temporary = target.with_name(f".{os.getpid()}-{os.urandom(4).hex()}.partial{target.suffix}")
    try:
        yield temporary
        temporary.replace(target)
    except OSError as error:
        raise EngineError(f"Cannot write {path}: {os.strerror(error.errno) if error.errno else error}.") from None
    finally:
        temporary.unlink(missing_ok=True)
