import json
from dataclasses import asdict, replace

from .options import Data, Json, Model, Prior, print_json


def command(model: Model, /, *, prior: Prior = None, as_json: Json = False, data: Data = Data()) -> None:
    """Show a model in mathematical notation, with its priors and data."""
    from ..registry.resolve import DataOptions, subject_of
    from ..report.model import statement_lines, subject_text, varied_priors

    options = DataOptions(**data.arguments)
    named = subject_of(model)
    subject = named.read_as(options)
    has_data = subject.data or options.data or options.values or subject.model.attached_data()
    problem = named.problem(prior, options) if has_data else None
    if problem:
        subject = replace(subject, model=subject.model.suited_to(problem.inputs))
    if not as_json:
        print(subject_text(subject, prior, problem))
        if subject.formula and not problem:
            from ..readers.formulas import PROVISIONAL

            print(f"\n{PROVISIONAL}")
        return
    case, (prior_name, chosen) = subject.case, subject.with_prior(prior)
    print_json(
        {
            "model": subject.name,
            "question": case.question if case else None,
            "prior": prior_name,
            "statements": statement_lines(chosen.declaration),
            "priors": varied_priors(subject),
            "variants": {name: getattr(own, "description", "") for name, own in case.variants.items()} if case else {},
            "data": asdict(problem.data) if problem else None,
            "declaration": json.loads(chosen.to_json()),
        }
    )
