"""Finds CmdStan and builds models with it, through CmdStanPy, which knows the toolchains of each system.

Importing CmdStanPy takes 0.49 s, five times a small model's run, so it is imported only to search or to build.
"""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from bayesbio.errors import EngineError, EngineUnavailable
from bayesbio.inference.progress import Progress
from bayesbio.inference.workers import cache, downloads

from . import installation
from .installation import FIX

OLDEST = (2, 35)
EXECUTABLE = ".exe" if os.name == "nt" else ""
_SAFE_FOR_MAKE = re.compile(r"[\w./+@-]+")  # make gives paths to the shell without quotes


@dataclass(frozen=True)
class CmdStan:
    home: Path
    prefix: Path | None = None  # the conda environment around it, if bayesbio installed it

    @property
    def version(self) -> str:
        """It is "0" if the folder holds no CmdStan."""
        with suppress(OSError):
            if match := re.search(r"CMDSTAN_VERSION := (\S+)", (self.home / "makefile").read_text("utf-8", "replace")):
                return match[1]
        return "0"

    @property
    def is_usable(self) -> bool:
        return tuple(map(int, re.findall(r"\d+", self.version)[:2])) >= OLDEST

    @property
    def environment(self) -> dict[str, str]:
        """A conda build links only with its own compiler, which needs no activation."""
        environment, programs = dict(os.environ, CMDSTAN=str(self.home)), self.home.parent
        if any((folder / "conda-meta").is_dir() for folder in self.home.parents[1:3]):
            environment["PATH"] = f"{programs}{os.pathsep}{environment.get('PATH', '')}"
            if compiler := next(
                (path for name in ("*-conda-*-c++", "*-clang++") for path in programs.glob(name)), None
            ):
                environment["CXX"] = compiler.name
        return environment

    def environment_for_models(self) -> dict[str, str]:
        """The one in which a built model finds its libraries."""
        if self.prefix:
            cache.protect(self.prefix.resolve().glob("lib/*"))
        if sys.platform == "win32":
            from cmdstanpy.utils.cmdstan import windows_tbb_path

            with _environment(self.environment):
                windows_tbb_path()
                return dict(os.environ)
        return self.environment

    def build(self, source: str, executable: Path, progress: Progress) -> None:
        progress.stage("compiling")
        from cmdstanpy.utils.cmdstan import make_command

        if self.prefix:
            cache.protect(self.prefix.resolve().rglob("*"))
        with _environment(self.environment), _build_folder(executable.parent) as folder:
            if shutil.which(make_command()) is None:
                raise EngineUnavailable(f"Stan needs make and a C++ compiler to build a model. Install them, or {FIX}.")
            (model := folder / "model.stan").write_text(source, "utf-8")
            with_header = self.prefix is not None and self._has_header(folder, progress)
            progress.stage("compiling")
            try:
                built = self._compile(model, with_header)
            except EngineError:
                if not with_header:
                    raise
                built = self._compile(model, with_header=False)
                with suppress(EngineError):  # the header was at fault, and is made again if this cache is writable
                    cache.mark_damaged(self.home / "header")
            shutil.move(built, executable)

    def _compile(self, model: Path, with_header: bool) -> str:
        from cmdstanpy import compile_stan_file

        options = {"PRECOMPILED_HEADERS": str(with_header).lower()} if self.prefix else {}
        try:
            return compile_stan_file(model, force=True, cpp_options=options)
        except (ValueError, RuntimeError) as error:
            raise EngineError(f"CmdStan in {self.home} could not build the model:\n{str(error)[-2000:]}") from None

    def _has_header(self, folder: Path, progress: Progress) -> bool:
        """The precompiled header halves every later build but costs two, so it waits for the third model."""
        from cmdstanpy.utils.cmdstan import make_command
        from cmdstanpy.utils.command import do_command

        if len(cache.entries("stan")) < 2 or not cache.is_writable(self.home):
            return cache.is_installed(self.home / "header")
        # Without the header a build is only slower, so a failure here, as on a full disk, is not an error.
        with suppress(RuntimeError), cache.installing(self.home / "header") as needed:
            if needed:
                progress.notice("Precompiling Stan's headers, once, so that later models build faster (about 1 GB).")
                progress.stage("precompiling headers")
                shutil.rmtree(self.home / "stan/src/stan/model/model_header.hpp.gch", ignore_errors=True)
                (rules := folder / "header.mk").write_text("bayesbio-header: $(PRECOMPILED_MODEL_HEADER)\n", "utf-8")
                arguments = ["PRECOMPILED_HEADERS=true", "-f", "makefile", "-f", rules.as_posix(), "bayesbio-header"]
                do_command([make_command(), *arguments], str(self.home), fd_out=None)
        return cache.is_installed(self.home / "header")


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    """CmdStanPy takes its settings from this process's environment, and leaves its findings there."""
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def _build_folder(cache_folder: Path) -> Iterator[Path]:
    """A private folder whose path make can cope with. On Windows CmdStanPy gives make the short form of any path."""
    parents = [Path(parent).resolve() for parent in (tempfile.gettempdir(), cache_folder, "/tmp")]
    suitable = [parent for parent in parents if _SAFE_FOR_MAKE.fullmatch(str(parent)) and os.access(parent, os.W_OK)]
    with tempfile.TemporaryDirectory(".partial", dir=(suitable or parents)[0]) as folder:
        yield Path(folder)


def settings_in_force() -> dict[str, str]:
    """Whatever decides which CmdStan is used."""
    places = {name: os.environ.get(name, "") for name in ("CMDSTAN", "CONDA_PREFIX")}
    return places | {downloads.VARIABLE: "1" if downloads.are_forbidden() else ""}


def _installed_by_cmdstanpy() -> Path | None:
    """CmdStanPy's choice among those in `~/.cmdstan`, which is remembered until that folder's contents change."""
    if not (candidates := sorted(Path.home().glob(".cmdstan/cmdstan-*"))):
        return None

    def search() -> str:
        from cmdstanpy import cmdstan_path

        with _environment({}):
            return cmdstan_path()

    try:
        try:
            remembered = cache.built("stan-search", candidates, lambda path: path.write_bytes(os.fsencode(search())))
        except EngineError:  # the cache cannot be written
            return Path(search())
        return Path(os.fsdecode(remembered.read_bytes()))
    except (ValueError, IndexError):  # none of them is an installation
        return None


def find() -> CmdStan | None:
    """The user's CmdStan if there is one, and otherwise ours if it is installed."""
    if named := os.environ.get("CMDSTAN"):
        if not (cmdstan := CmdStan(Path(named).resolve())).is_usable:
            raise EngineUnavailable(
                f"CMDSTAN is set to {named}, which holds no CmdStan {OLDEST[0]}.{OLDEST[1]} or later. "
                "Correct it or unset it."
            )
        return cmdstan
    if (conda := os.environ.get("CONDA_PREFIX")) and (cmdstan := CmdStan(installation.home_in(Path(conda)))).is_usable:
        return cmdstan
    if (home := _installed_by_cmdstanpy()) and (cmdstan := CmdStan(home)).is_usable:
        return cmdstan
    return CmdStan(installation.home_in(prefix), prefix) if (prefix := installation.installed()) else None


def describe_installation() -> tuple[bool, str]:
    try:
        cmdstan = find()
    except EngineUnavailable as error:
        return False, str(error)
    if cmdstan is not None:
        return True, f"CmdStan {cmdstan.version} in {cmdstan.home}"
    if downloads.are_forbidden():
        return False, (
            "CmdStan is missing, and installing it is forbidden. "
            f"Unset {downloads.VARIABLE} and drop --no-install, or {FIX}."
        )
    if re.search(r"\s", str(destination := cache.root_for_installations())):
        return False, (
            f"CmdStan cannot be installed in {destination}, because its compiler fails on a path with a space. "
            f"Set {cache.VARIABLE} to a folder without one, or {FIX}."
        )
    return True, "CmdStan is not installed yet. It will be fetched from conda-forge when first needed (about 200 MB)."


def ensure(progress: Progress) -> CmdStan:
    usable, status = describe_installation()
    if not usable:
        raise EngineUnavailable(status)
    if (cmdstan := find()) is not None:
        return cmdstan
    if warning := cache.why_passed_over():
        progress.notice(warning)
    installation.install(prefix := cache.folder_for_new() / installation.FOLDER, progress)
    return CmdStan(installation.home_in(prefix), prefix)


def discard_if_damaged(progress: Progress) -> bool:
    """After a failure. Returns whether our own installation was at fault, in which case `ensure` fetches it again."""
    cmdstan = find()
    if cmdstan is None or cmdstan.prefix is None or not installation.is_damaged(cmdstan.prefix):
        return False
    progress.notice(f"The CmdStan in {cmdstan.prefix} is damaged.")
    cache.mark_damaged(cmdstan.prefix)
    return True
