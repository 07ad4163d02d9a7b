"""`bayesbio list`: the case studies."""

import textwrap

from .options import Json, print_json


def command(*, as_json: Json = False) -> None:
    """List the case studies."""
    from ..registry.catalogue import case_names, find_case

    records = [
        {
            "name": case.name,
            "question": case.question,
            "priors": list(case.priors),
            "variants": list(case.variants),
            "data": case.data.origin,
        }
        for case in map(find_case, case_names())
    ]
    if as_json:
        print_json({"cases": records})
        return
    indent = " " * (max(len(record["name"]) for record in records) + 2)
    for record in records:
        facts = [
            f"{record['data']} data",
            *(f"{key}: {', '.join(record[key])}" for key in ("priors", "variants") if record[key]),
        ]
        for heading, text in ((record["name"], record["question"]), ("", f"({'; '.join(facts)})")):
            print(
                textwrap.fill(
                    str(text),
                    80,
                    initial_indent=str(heading).ljust(len(indent)),
                    subsequent_indent=indent,
                    break_on_hyphens=False,
                )
            )
