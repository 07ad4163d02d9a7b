"""`bayesbio show`: a model, its priors and its data."""

import json
from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from ..errors import InputError
from .options import Data, Json, Model, Prior, notice, print_json


def command(
    model: Model,
    /,
    *,
    prior: Prior = None,
    as_json: Json = False,
    latex: Annotated[bool, Parameter(help="Print only the model, as LaTeX.")] = False,
    plot: Annotated[str | None, Parameter(help="Draw the model's directed graph in FILE.png, .svg or .pdf.")] = None,
    data: Data = Data(),
) -> None:
    """Show a model in mathematical notation, with its priors and data."""
    from ..registry.resolve import DataOptions, subject_of
    from ..report.model import statement_lines, subject_text, varied_priors, with_any_data

    if latex and as_json:
        raise InputError("Give --latex or --json, not both.")
    subject, problem = with_any_data(subject_of(model, data.encoding), prior, DataOptions(**data.arguments))
    if plot is not None:
        from ..report.figures.graph import draw_graph

        draw_graph(subject.name, subject.with_prior(prior)[1].declaration, problem, plot)
        notice(f"Wrote {plot}")
    if latex:
        print(subject.with_prior(prior)[1].to_latex(), end="")
        return
    if not as_json:
        print(subject_text(subject, prior, problem))
        if subject.formula and not problem:
            from ..frontends.formulas import PROVISIONAL

            print(f"\n{PROVISIONAL}")
        return
    case = subject.case
    prior_name, model_with_prior = subject.with_prior(prior)
    print_json(
        {
            "model": subject.name,
            "question": case.question if case else None,
            "prior": prior_name,
            "statements": statement_lines(model_with_prior.declaration),
            "priors": varied_priors(subject),
            "variants": {name: getattr(variant, "description", "") for name, variant in case.variants.items()}
            if case
            else {},
            "data": asdict(problem.data) if problem else None,
            "declaration": json.loads(model_with_prior.to_json()),
        }
    )
