"""conda-forge's CmdStan with its compiler, in the cache. CmdStanPy's own installer needs a compiler to be there."""

import json
import os
import shutil
from pathlib import Path

from bayesbio.errors import EngineUnavailable
from bayesbio.inference.progress import Progress
from bayesbio.inference.workers import cache, downloads

FOLDER = "cmdstan"
SPECIFICATION = "cmdstan>=2.36"
FIX = "install CmdStan yourself (for example with 'conda install -c conda-forge cmdstan') and set CMDSTAN to its folder"


def home_in(prefix: Path) -> Path:
    """CmdStan's folder in a conda environment."""
    return prefix / ("Library/bin/cmdstan" if os.name == "nt" else "bin/cmdstan")


def installed() -> Path | None:
    """The conda environment, if a cache has one that can be trusted."""
    prefixes = (root / FOLDER for root in cache.roots())
    return next((prefix for prefix in prefixes if cache.is_installed(prefix)), None)


def is_damaged(prefix: Path) -> bool:
    """Whether a package's file is missing or has changed in size, as after a purge of old files."""
    try:
        records = [json.loads(record.read_bytes()) for record in prefix.glob("conda-meta/*.json")]
        files = [file for record in records for file in record["paths_data"]["paths"]]
        return not files or any(
            (prefix / file["_path"]).stat().st_size != file["size_in_bytes"]
            for file in files
            if file["path_type"] == "hardlink" and not file["_path"].endswith((".d", ".o", "make/local"))  # may change
        )
    except (OSError, ValueError, KeyError):
        return True


def install(prefix: Path, progress: Progress) -> None:
    with cache.installing(prefix) as needed:
        if needed:
            try:
                _fetch(prefix, progress)
            except Exception as error:  # rattler has no common base for its errors
                reason = " ".join(str(error).split())[:200]
                raise EngineUnavailable(
                    f"CmdStan could not be fetched from conda-forge ({reason}). Try again online, or {FIX}."
                ) from None
            cache.protect(prefix.resolve().rglob("*"))


def _fetch(prefix: Path, progress: Progress) -> None:
    import asyncio

    import rattler

    async def fetch(archives: Path) -> None:
        gateway, machine = rattler.Gateway(cache_dir=archives), rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [SPECIFICATION], gateway=gateway, virtual_packages=machine)
        version = next(record.version for record in records if record.name.normalized == "cmdstan")
        progress.notice(
            f"Fetching CmdStan {version} and a C++ compiler from conda-forge, once: "
            f"{sum(record.size or 0 for record in records) / 1e6:.0f} MB to download, about 1 GB in {prefix}. "
            f"To forbid this, use --no-install or set {downloads.VARIABLE}=1."
        )
        await rattler.install(records, prefix, cache_dir=archives, show_progress=False)

    progress.stage("installing CmdStan")
    archives = prefix / "downloads"
    asyncio.run(fetch(archives))
    shutil.rmtree(archives, ignore_errors=True)
