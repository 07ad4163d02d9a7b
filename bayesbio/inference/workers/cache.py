"""The folder of compiled models. An entry appears whole or not at all, whatever else is running or is killed.

Entries are code, so one is loaded only if nobody but a trusted owner can write it or its folder. A cache that the user
names may be someone else's and read-only. It is then searched first, and what it lacks goes to the personal cache.
"""

import hashlib
import os
import shutil
import stat
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ...errors import EngineError

VARIABLE = "BAYESBIO_CACHE"
WRITABLE_BY_OTHERS = stat.S_IWGRP | stat.S_IWOTH
_INSTALLED = ".complete"


def named() -> Path | None:
    return Path(name).expanduser().absolute() if (name := os.environ.get(VARIABLE)) else None


def personal() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("bayesbio", appauthor=False)


def root() -> Path:
    return named() or personal()


def roots() -> Iterator[Path]:
    """In the order in which they are searched. The personal cache is left alone while the named one takes all."""
    yield root()
    if named() and not all(map(_takes_entries, (root(), *root().glob("*/")))):
        yield personal()


def folder(kind: str) -> Path:
    return root() / kind


def entries(kind: str) -> list[Path]:
    paths = (path for cache in roots() for path in (cache / kind).glob("*"))
    return [path for path in paths if path.suffix not in (".lock", ".partial", ".sum")]


def size() -> int:
    return sum((folder / name).lstat().st_size for folder, _, names in root().walk() for name in names)


def _is_protected(path: Path) -> bool:
    """Whether only its owner can write it, and that is the user, root, or the owner of the named cache that has it."""
    if sys.platform == "win32":  # its permissions are not in the mode
        return True
    status = path.stat()
    if status.st_mode & WRITABLE_BY_OTHERS:
        return False
    if status.st_uid in (os.geteuid(), 0):
        return True
    shared = named()
    return shared is not None and path.is_relative_to(shared.resolve()) and status.st_uid == shared.stat().st_uid


def is_trusted(entry: Path) -> bool:
    try:
        target = entry.resolve()
        return all(map(_is_protected, {target, target.parent, entry.parent.resolve()}))
    except (OSError, RuntimeError):  # it is absent, or is a loop of links
        return False


def is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & stat.S_IWUSR)  # root passes the first test always


def _takes_entries(path: Path) -> bool:
    """Whether the user can write entries to this folder, and load them again."""
    if not path.exists():
        return not path.parent.is_dir() or path == named() or is_writable(path.parent)
    return is_writable(path) and _is_protected(path.resolve())


def root_for_installations() -> Path:
    return root() if _takes_entries(root()) else personal()


def why_passed_over(kind: str = "") -> str | None:
    """What to tell a user who has named a cache in which others can write the folder for this kind of entry."""
    if named() is None or not folder(kind).is_dir() or _is_protected(folder(kind).resolve()):
        return None
    return (
        f"Others can write {folder(kind)}, so {personal()} is used instead. "
        "If you trust what it holds, protect it with 'chmod -R go-w'."
    )


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EngineError(
            f"The cache in {path} cannot be written ({error}). Set {VARIABLE} to another folder."
        ) from None


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    from filelock import FileLock

    with _writing(path.parent), FileLock(f"{path}.lock"):
        yield


def _make_folder(path: Path) -> None:
    path.mkdir(0o755, parents=True, exist_ok=True)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _forbid_others_to_write(path: Path) -> None:
    if (mode := stat.S_IMODE(path.stat().st_mode)) & WRITABLE_BY_OTHERS:
        path.chmod(mode & ~WRITABLE_BY_OTHERS)


def folder_for_new(kind: str = "") -> Path:
    """Where new entries of this kind go, or new installations if no kind is given."""
    if (shared := named()) is not None:
        with _writing(shared):
            _make_folder(shared)
            if _takes_entries(shared / kind):
                _make_folder(shared / kind)
                if _takes_entries(shared / kind):  # some file systems give every folder the same permissions
                    return shared / kind
    path = personal() / kind
    with _writing(personal()):
        _make_folder(personal())
        _forbid_others_to_write(personal())
        if not _is_protected(personal().resolve()):
            raise PermissionError("it belongs to another user")
        if kind and not (path.is_dir() and is_trusted(path)):
            with _locked(path):
                if not (path.is_dir() and is_trusted(path)):
                    _remove(path)  # anyone may have changed what it holds
                    _make_folder(path)
    return path


def find(kind: str, key: object, suffix: str = "", access: int = os.R_OK) -> Path | None:
    """The file for `key`, if there is one that is trusted and undamaged, and allows that `access`."""
    for cache in roots():
        path = cache / kind / _name(key, suffix)
        with suppress(OSError):
            if is_trusted(path) and os.access(path, access) and Path(f"{path}.sum").read_bytes() == _checksum(path):
                return path.resolve()
    return None


def built(kind: str, key: object, build: Callable[[Path], object], suffix: str = "", access: int = os.R_OK) -> Path:
    """The file for `key`, which `build` writes if `find` gives none."""
    if entry := find(kind, key, suffix, access):
        return entry
    path = folder_for_new(kind) / _name(key, suffix)
    with _locked(path):
        if entry := find(kind, key, suffix, access):  # another process built it meanwhile
            return entry
        partial, checksum = Path(f"{path}.partial"), Path(f"{path}.sum")
        for stale in (path, partial, checksum):
            _remove(stale)
        try:
            build(partial)
            _forbid_others_to_write(partial)
            checksum.write_bytes(_checksum(partial))
            partial.replace(path)
        finally:
            _remove(partial)
    return path


def _name(key: object, suffix: str) -> str:
    return hashlib.sha256(repr(key).encode()).hexdigest()[:32] + suffix


def _checksum(path: Path) -> bytes:
    return b"%d" % zlib.crc32(path.read_bytes())


def is_installed(path: Path) -> bool:
    return (path / _INSTALLED).exists() and is_trusted(path)


@contextmanager
def installing(path: Path) -> Iterator[bool]:
    """For what cannot be built elsewhere and moved. Yields whether the work remains to be done, and marks it done."""
    if is_installed(path):
        yield False
        return
    with _locked(path):
        if needed := not is_installed(path):
            _remove(path)  # what an interrupted, damaged or untrusted installation left
            _make_folder(path)
        yield needed
        (path / _INSTALLED).touch()


def mark_damaged(installation: Path) -> None:
    """The next use of `installing` does the work again."""
    with _writing(installation):
        (installation / _INSTALLED).unlink(missing_ok=True)


def protect(files: Iterable[Path]) -> None:
    """For the files of an installation. Packages come with group write permission, which is taken away here."""
    for path in files:
        if not path.is_symlink() and not _is_protected(path):
            with suppress(OSError):
                if not path.stat().st_mode & stat.S_IWOTH:
                    _forbid_others_to_write(path)
            if not _is_protected(path):
                raise EngineError(
                    f"Others can write {path}, so it is not used. Delete that cache or, if you trust what it holds, "
                    "have its owner protect it with 'chmod -R go-w'."
                )
