import json
from dataclasses import asdict

from .options import Data, Json, Model, Prior, print_json


def command(model: Model, /, *, prior: Prior = None, as_json: Json = False, data: Data = Data()) -> None:
    """Show a model in mathematical notation, with its priors and data."""
    from ..model.ir.notation import describe_model
    from ..registry.resolve import DataOptions, subject_of
    from ..report.terminal import paragraph

    subject, options = subject_of(model), DataOptions(**data.arguments)
    prior_name, chosen = subject.with_prior(prior)
    case, lines = subject.case, describe_model(chosen.declaration)
    provenance = subject.problem(prior, options).data if subject.data or options.data or options.values else None
    priors = {}
    for name in case.priors if case else ():
        own = subject.with_prior(name)[1].declaration
        varied = {parameter for changes in case.priors.values() for parameter in changes} if case else set()
        priors[name] = [
            text for s, (text, _) in zip(own.statements, describe_model(own), strict=True) if s.target.name in varied
        ]
    variants = {name: getattr(variant, "description", "") for name, variant in case.variants.items()} if case else {}
    if as_json:
        print_json(
            {
                "model": subject.name,
                "question": case.question if case else None,
                "prior": prior_name,
                "statements": [f"{text} {loops}".strip() for text, loops in lines],
                "priors": priors,
                "variants": variants,
                "data": asdict(provenance) if provenance else None,
                "declaration": json.loads(chosen.to_json()),
            }
        )
        return
    described = [v for v in chosen.declaration.variables if v.description]
    sections = {
        subject.name: [case.question, case.text] if case else [],
        f"Model, under the prior {prior_name}" if case else "Model": [f"{text}   {loops}" for text, loops in lines],
        "Where": [f"{v.name}: {v.description}" + (f" ({v.unit})" if v.unit else "") for v in described],
        "Priors": [f"{name}: {'; '.join(texts)}" for name, texts in priors.items() if texts],
        "Variants": [f"{case.name}/{name}" + (f": {text}" if text else "") for name, text in variants.items()]
        if case
        else [],
        f"Data ({provenance.origin})" if provenance else "": [
            provenance.source,
            provenance.caveat,
            provenance.read,
            *provenance.notes,
        ]
        if provenance
        else [],
    }
    print(
        "\n\n".join(
            "\n".join([title, *(paragraph(text, "  ") for text in texts if text)])
            for title, texts in sections.items()
            if texts or title == subject.name
        )
    )
