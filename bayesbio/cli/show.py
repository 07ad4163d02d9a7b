import json
from dataclasses import asdict

from .options import Data, Json, Model, Prior, print_json


def command(model: Model, /, *, prior: Prior = None, as_json: Json = False, data: Data = Data()) -> None:
    """Show a model in mathematical notation, with its priors and data."""
    from ..registry.resolve import DataOptions, subject_of
    from ..report.model import statement_lines, subject_text, varied_priors

    subject, options = subject_of(model), DataOptions(**data.arguments)
    has_data = subject.data or options.data or options.values or subject.model.attached_data()
    problem = subject.problem(prior, options) if has_data else None
    if not as_json:
        print(subject_text(subject, prior, problem))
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
