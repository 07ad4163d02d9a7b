from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ..errors import InputError
from .options import Encoding, Results, notice, pairs


@Parameter(name="*", group="Your own chains")
@dataclass(frozen=True)
class Chains:
    burn_in: Annotated[int, Parameter(help="Draws to drop from the start of each chain (0).")] = 0
    thin: Annotated[int, Parameter(help="Keep one draw in this many (1).")] = 1
    rename: Annotated[list[str], Parameter(help="Their name and the model's, as b1=slope.")] = field(
        default_factory=list
    )


def command(
    file: Annotated[str, Parameter(help="A fit that --out saved, a CODA index file, or a table of draws.")],
    /,
    *more: Annotated[str, Parameter(help="Further fits or chains. CODA files of draws may follow their index.")],
    column: Annotated[list[str] | None, Parameter(help="Which column of --predict's file feeds a name.")] = None,
    encoding: Encoding = None,
    chains: Chains = Chains(),
    results: Results = Results(),
) -> int:
    """Show or compare saved fits and your own chains, without sampling."""
    from ..api.chains import read_chains
    from ..api.fit import Fit
    from ..inference.saving.storage import load
    from .presenting import Presenter

    inputs = [name for name in (file, *more) if name != results.out]  # a fit may be saved again under its own name
    presenter = Presenter(results, pairs("--column", column or []), inputs, encoding)
    paths = [Path(name).expanduser() for name in dict.fromkeys((file, *more))]
    saved = [load(path) for path in paths if _is_saved_fit(path)]
    like = next((Fit(fit) for fit in saved if not fit.problem.bare), None)
    if not (runs := _runs([path for path in paths if not _is_saved_fit(path)], encoding)) and chains != Chains():
        raise InputError("--burn-in, --thin and --rename are for your own chains, and these are saved fits.")
    for run in runs:
        rename = pairs("--rename", chains.rename)
        own = read_chains(run, like=like, rename=rename, burn_in=chains.burn_in, thin=chains.thin, encoding=encoding)
        if like and not set(own.names) & {name for fit in saved for name in fit.names}:
            notice(f"{run[0]} has no quantity of {like.problem.name}, so they are not compared. See --rename.")
        saved.append(own.posterior)
    presenter.check([fit.problem for fit in saved])
    level = presenter.level or saved[0].level
    monitors = [[name for name in presenter.monitor if not fit.problem.bare or name in fit.names] for fit in saved]
    return presenter.present(
        [replace(fit, level=level, monitor=(*fit.monitor, *own)) for fit, own in zip(saved, monitors, strict=True)]
    )


def _is_saved_fit(path: Path) -> bool:
    if path.suffix.lower() == ".nc" or not path.is_file():
        return True
    with path.open("rb") as file:
        return file.read(4) == b"\x89HDF"


def _runs(paths: list[Path], encoding: str | None) -> list[list[Path]]:
    """CODA files of draws go with the index before them or, if there is only one, anywhere. A table is a run."""
    from ..data import coda

    is_index, is_chain = partial(coda.is_index, encoding=encoding), partial(coda.is_chain, encoding=encoding)
    if sum(map(is_index, paths)) == 1:
        paths = sorted(paths, key=lambda path: (not is_index(path), not is_chain(path)))
    runs: list[list[Path]] = []
    for path in paths:
        if runs and is_chain(path):
            runs[-1].append(path)
        else:
            runs.append([path])
    return runs
