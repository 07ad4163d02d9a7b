"""`bayesbio code`: the source that an engine runs."""

from typing import Annotated

from cyclopts import Parameter

from .options import Data, Json, Model, Prior, notice, print_json


def command(
    model: Model,
    /,
    *,
    backend: Annotated[str, Parameter(help="pymc, numpyro or stan.")],
    prior: Prior = None,
    rewrite: Annotated[bool, Parameter(help="Show the model as rewritten for speed.")] = False,
    export: Annotated[str | None, Parameter(help="Write a program that runs without bayesbio to this folder.")] = None,
    as_json: Json = False,
    data: Data = Data(),
) -> None:
    """Print the source that an engine runs."""
    from ..api import calls

    source = calls.code(model, backend, prior=prior, rewrite=rewrite, **data.arguments)
    written = calls.export(model, backend, export, prior=prior, rewrite=rewrite, **data.arguments) if export else []
    if as_json:
        print_json({"model": model, "backend": backend, "source": source, "files": list(map(str, written))})
    elif export:
        notice(f"Wrote {', '.join(path.name for path in written)} to {export}. Run it with: python {export}/run.py")
    else:
        print(source, end="")
