"""Finds CmdStan, or installs conda-forge's with its compiler, and builds models with it."""

import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bayesbio.errors import EngineError, EngineUnavailable
from bayesbio.inference.progress import Progress
from bayesbio.inference.workers import cache

FORBID = "BAYESBIO_NO_INSTALL"
OLDEST = (2, 35)
SPECIFICATION = "cmdstan>=2.36"
FIX = "install CmdStan yourself (for example with 'conda install -c conda-forge cmdstan') and set CMDSTAN to its folder"
EXECUTABLE = ".exe" if os.name == "nt" else ""


@dataclass(frozen=True)
class CmdStan:
    home: Path
    ours: bool = False

    @property
    def version(self) -> str:
        found = re.search(r"CMDSTAN_VERSION := (\S+)", (self.home / "makefile").read_text("utf-8"))
        return found[1] if found else "0"

    @property
    def environment(self) -> dict[str, str]:
        """A conda build links only with its own compiler, which needs no activation."""
        environment, programs = dict(os.environ), self.home.parent
        if any((folder / "conda-meta").is_dir() for folder in self.home.parents[1:3]):
            environment["PATH"] = f"{programs}{os.pathsep}{environment.get('PATH', '')}"
            if compiler := next(
                (path for name in ("*-conda-*-c++", "*-clang++") for path in programs.glob(name)), None
            ):
                environment["CXX"] = compiler.name
        return environment

    def build(self, source: str, executable: Path, progress: Progress) -> None:
        """Compile in a private folder, whose path make can cope with."""
        options = [f"PRECOMPILED_HEADERS={str(self._has_header(progress)).lower()}"] if self.ours else []
        progress.stage("compiling")
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "model.stan").write_text(source, "utf-8")
            target = Path(folder) / f"model{EXECUTABLE}"
            self._make(*options, target.as_posix())
            shutil.move(target, executable)

    def _has_header(self, progress: Progress) -> bool:
        """The precompiled header halves every later build but costs two, so it waits for the third model."""
        if len(cache.entries("stan")) < 2:
            return False
        with cache.installing(self.home / "header") as needed:
            if needed:
                progress.notice("Precompiling Stan's headers, once, so that later models build faster (about 1 GB).")
                progress.stage("precompiling headers")
                shutil.rmtree(self.home / "stan/src/stan/model/model_header.hpp.gch", ignore_errors=True)
                rule = "bayesbio-header: $(PRECOMPILED_MODEL_HEADER)\n"
                self._make("PRECOMPILED_HEADERS=true", "-f", "makefile", "-f", "-", "bayesbio-header", rules=rule)
        return True

    def _make(self, *arguments: str, rules: str = "") -> None:
        environment = self.environment
        make = shutil.which(environment.get("MAKE", "make"), path=environment.get("PATH"))
        if make is None:
            raise EngineUnavailable(f"Stan needs make and a C++ compiler to build a model. Install them, or {FIX}.")
        done = subprocess.run(
            [make, *arguments], cwd=self.home, env=environment, input=rules, text=True, capture_output=True
        )
        if done.returncode:
            raise EngineError(f"CmdStan in {self.home} could not build the model:\n{done.stderr.strip()[-2000:]}")


def settings_in_force() -> dict[str, str]:
    """Whatever decides which CmdStan is used."""
    return {name: os.environ.get(name, "") for name in ("CMDSTAN", "CONDA_PREFIX", FORBID)}


def _version(path: Path) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", CmdStan(path).version)[:2])) if (path / "makefile").is_file() else ()


def _in_prefix(prefix: Path) -> Path:
    return prefix / ("Library/bin/cmdstan" if os.name == "nt" else "bin/cmdstan")


def find() -> CmdStan | None:
    """The user's CmdStan if there is one, and otherwise ours if it is installed."""
    if named := os.environ.get("CMDSTAN"):
        if _version(Path(named)) < OLDEST:
            raise EngineUnavailable(
                f"CMDSTAN is set to {named}, which holds no CmdStan {OLDEST[0]}.{OLDEST[1]} or later. "
                "Correct it or unset it."
            )
        return CmdStan(Path(named).resolve())
    conda = [_in_prefix(Path(prefix))] if (prefix := os.environ.get("CONDA_PREFIX")) else []
    usual = sorted(Path.home().glob(".cmdstan/cmdstan-*"), key=_version, reverse=True)
    if found := next((path for path in conda + usual if _version(path) >= OLDEST), None):
        return CmdStan(found)
    ours = cache.root() / "cmdstan"
    return CmdStan(_in_prefix(ours), ours=True) if cache.is_installed(ours) else None


def _forbidden() -> bool:
    return os.environ.get(FORBID, "") not in ("", "0")


def describe_installation() -> tuple[bool, str]:
    try:
        found = find()
    except EngineUnavailable as error:
        return False, str(error)
    if found is not None:
        return True, f"CmdStan {found.version} in {found.home}"
    if _forbidden():
        return (
            False,
            f"CmdStan is missing, and installing it is forbidden. Unset {FORBID} and drop --no-install, or {FIX}.",
        )
    if re.search(r"\s", str(cache.root())):
        return False, (
            f"CmdStan cannot be installed in {cache.root()}, because its compiler fails on a path with a space. "
            f"Set {cache.VARIABLE} to a folder without one, or {FIX}."
        )
    return True, "CmdStan is not installed yet. It will be fetched from conda-forge when first needed (about 200 MB)."


def ensure(progress: Progress) -> CmdStan:
    usable, status = describe_installation()
    if not usable:
        raise EngineUnavailable(status)
    if (found := find()) is not None:
        return found
    prefix = cache.root() / "cmdstan"
    with cache.installing(prefix) as needed:
        if needed:
            shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted installation left
            try:
                _install(prefix, progress)
            except Exception as error:  # rattler has no common base for its errors
                reason = " ".join(str(error).split())[:200]
                raise EngineUnavailable(
                    f"CmdStan could not be fetched from conda-forge ({reason}). Try again online, or {FIX}."
                ) from None
    return CmdStan(_in_prefix(prefix), ours=True)


def _install(prefix: Path, progress: Progress) -> None:
    import asyncio

    import rattler

    async def install(downloads: Path) -> None:
        gateway, machine = rattler.Gateway(cache_dir=downloads), rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [SPECIFICATION], gateway=gateway, virtual_packages=machine)
        version = next(record.version for record in records if record.name.normalized == "cmdstan")
        progress.notice(
            f"Fetching CmdStan {version} and a C++ compiler from conda-forge, once: "
            f"{sum(record.size or 0 for record in records) / 1e6:.0f} MB to download, about 1 GB in {prefix}. "
            f"To forbid this, use --no-install or set {FORBID}=1."
        )
        await rattler.install(records, prefix, cache_dir=downloads, show_progress=False)

    progress.stage("installing CmdStan")
    downloads = prefix / "downloads"
    asyncio.run(install(downloads))
    shutil.rmtree(downloads, ignore_errors=True)
