"""`bayesbio report`: saved fits and the user's chains."""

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
    burn_in: Annotated[int, Parameter(help="Draws to discard from the start of each chain (0).")] = 0
    thin: Annotated[int, Parameter(help="Keep one draw in this many (1).")] = 1
    rename: Annotated[list[str], Parameter(help="A quantity's name in the chains and in the model, as b1=slope.")] = (
        field(default_factory=list)
    )


def command(
    file: Annotated[str, Parameter(help="A fit that --out saved, a CODA index file, or a table of draws.")],
    /,
    *more: Annotated[str, Parameter(help="Further fits or chains. CODA files of draws may follow their index.")],
    column: Annotated[list[str] | None, Parameter(help="A variable's column in --predict's file, as bmi=BMI.")] = None,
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
    posteriors = [load(path) for path in paths if _is_saved_fit(path)]
    like = next((Fit(posterior) for posterior in posteriors if not posterior.problem.bare), None)
    if (
        not (runs := _files_by_run([path for path in paths if not _is_saved_fit(path)], encoding))
        and chains != Chains()
    ):
        raise InputError("--burn-in, --thin and --rename are for your own chains, and these are saved fits.")
    for run in runs:
        rename = pairs("--rename", chains.rename)
        imported = read_chains(
            run, like=like, rename=rename, burn_in=chains.burn_in, thin=chains.thin, encoding=encoding
        )
        if like and not set(imported.names) & {name for posterior in posteriors for name in posterior.names}:
            notice(f"{run[0]} has no quantity of {like.problem.name}, so they are not compared. See --rename.")
        posteriors.append(imported.posterior)
    presenter.check([posterior.problem for posterior in posteriors])
    level = presenter.level or posteriors[0].level
    monitors = [presenter.monitored_in(posterior.problem) for posterior in posteriors]
    return presenter.present(
        [
            replace(posterior, level=level, monitor=(*posterior.monitor, *monitor))
            for posterior, monitor in zip(posteriors, monitors, strict=True)
        ]
    )


def _is_saved_fit(path: Path) -> bool:
    if path.suffix.lower() == ".nc" or not path.is_file():
        return True
    with path.open("rb") as file:
        return file.read(4) == b"\x89HDF"


def _files_by_run(paths: list[Path], encoding: str | None) -> list[list[Path]]:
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
