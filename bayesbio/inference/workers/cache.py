"""The folder of compiled models. An entry appears whole or not at all, whatever else is running or is killed."""

import hashlib
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...errors import EngineError

VARIABLE = "BAYESBIO_CACHE"


def root() -> Path:
    if named := os.environ.get(VARIABLE):
        return Path(named).expanduser().absolute()
    from platformdirs import user_cache_path

    return user_cache_path("bayesbio", appauthor=False)


def folder(kind: str) -> Path:
    return root() / kind


def entries(kind: str) -> list[Path]:
    return [path for path in folder(kind).glob("*") if path.suffix not in (".lock", ".partial", ".sum")]


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    from filelock import FileLock

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            yield
    except OSError as error:
        raise EngineError(
            f"The cache in {root()} cannot be written ({error}). Set {VARIABLE} to another folder."
        ) from None


def built(kind: str, key: object, build: Callable[[Path], None], suffix: str = "") -> Path:
    """The file for `key`, which `build` writes if it is not there yet, or is damaged."""
    path = folder(kind) / (hashlib.sha256(repr(key).encode()).hexdigest()[:32] + suffix)
    if not _is_whole(path):
        with _locked(path):
            if not _is_whole(path):
                build(partial := Path(f"{path}.partial"))
                Path(f"{path}.sum").write_bytes(_checksum(partial))
                partial.replace(path)
    return path


def _checksum(path: Path) -> bytes:
    return b"%d" % zlib.crc32(path.read_bytes())


def _is_whole(path: Path) -> bool:
    try:
        return Path(f"{path}.sum").read_bytes() == _checksum(path)
    except OSError:
        return False


def is_installed(path: Path) -> bool:
    return (path / ".complete").exists()


@contextmanager
def installing(path: Path) -> Iterator[bool]:
    """For what cannot be built elsewhere and moved. Yields whether the work remains to be done, and marks it done."""
    if is_installed(path):
        yield False
        return
    with _locked(path):
        yield not is_installed(path)
        path.mkdir(exist_ok=True)
        (path / ".complete").touch()


def size() -> int:
    return sum((folder / name).lstat().st_size for folder, _, names in root().walk() for name in names)
