"""Writing a file so that a failure never costs what was there before."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...errors import EngineError


def destination(path: Path) -> Path:
    """The file that writing to `path` replaces. Raises `OSError` if that is not a file of the kind that `path` names.

    A symbolic link is written through. A hard link is replaced, so the file's other names keep their contents.
    """
    target = Path(os.path.realpath(path))
    try:
        mode = target.stat().st_mode
    except FileNotFoundError:
        return target
    if stat.S_ISDIR(mode):
        raise OSError(errno.EISDIR, "it is a folder")
    if target.suffix.lower() != path.suffix.lower():
        raise OSError(errno.EEXIST, f"it is a link to {target}, which would be overwritten")
    if not stat.S_ISREG(mode):
        raise OSError(errno.EINVAL, "it is not an ordinary file")
    return target


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yields an empty temporary file with the same suffix, which takes the place of `path` once it is written."""
    try:
        target = destination(path)
        temporary = target.with_name(f".{os.getpid()}-{os.urandom(4).hex()}.partial{target.suffix}")
        try:
            # The file to be replaced may hold patients' data, so its successor is private until it is complete.
            temporary.touch(0o600 if target.exists() else 0o666, exist_ok=False)
            yield temporary
            with temporary.open("r+b") as file:
                os.fsync(file.fileno())  # or a power cut could leave an empty file under the old name
            with suppress(OSError):  # there may be no old file, and some file systems have no permissions
                _copy_permissions(target, temporary)
            temporary.replace(target)
        finally:
            with suppress(OSError):
                temporary.unlink()
    except OSError as error:
        raise EngineError(f"Cannot write {path}: {error.strerror or error}.") from None


def _copy_permissions(old: Path, new: Path) -> None:
    status = old.stat()
    if status.st_gid != new.stat().st_gid:
        os.chown(new, -1, status.st_gid)  # if this fails the file stays private, and does not open to another group
    shutil.copystat(old, new)  # with any access control list
    os.utime(new)
    if status.st_uid != new.stat().st_uid:
        os.chown(new, status.st_uid, -1)
