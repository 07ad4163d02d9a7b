"""The growth of young rats, with and without a treatment."""

from functools import partial
from typing import Any

import bayesbio as bb

from . import data
from .models import growth


def figures() -> list[bb.Figure | bb.Computed]:
    from .figures import FIGURES

    return FIGURES


def picture(fit: "bb.Fit") -> Any:
    from bayesbio.fields import longitudinal

    return longitudinal.plot(fit, "age", by="group")


def _variant(description: str, **options: Any) -> bb.Variant:
    return bb.Variant(description=description, model=partial(growth, **options))


case = bb.Case(
    name="rats",
    question="How much does the treatment slow the growth of young rats?",
    answer=[
        bb.Estimand(
            "delta[36]",
            "weight of treated rats less that of controls on day 36",
            null=0,
            below="the treatment slows growth",
            unit="g",
        ),
        bb.Estimand("delta", "weight of treated rats less that of controls", null=0, unit="g", element="day {}"),
    ],
    text=(
        "Thirty control and 30 treated rats, weighed weekly from day 8 to day 36. Each rat departs from its group's "
        "curve by a line of its own. The variants are the book's eight models, of which it chose the last."
    ),
    model=partial(growth, curved="both", correlated=False),
    priors={"vague": {}},
    data=bb.Data(
        values=data.simulated,
        origin="simulated",
        source="Simulated from Table 15.1 of Lesaffre & Lawson (2012), for the design of Gelfand et al. (1990).",
        book_file="rats.csv",
        book_reader=data.read_book_file,
    ),
    variants={
        "m8": bb.Variant(description="A cubic and an SD of the errors for each group, with uncorrelated effects."),
        "m1": _variant("A line for each group, correlated effects, and one SD of the errors.", sd_by_group=False),
        "m2": _variant("As m1, with a covariance of the effects for each group.", sd_by_group=False, apart=True),
        "m3": _variant("As m1, with an SD of the errors for each group."),
        "m4": _variant("As m3, with AR(1) errors.", errors="ar1"),
        "m5": _variant("As m3, with equally correlated errors.", errors="equal"),
        "m6": _variant("As m3, with a cubic for each group.", curved="both"),
        "m7": _variant("As m3, with a cubic for the treated rats only.", curved="treated"),
        "ar1": _variant("As m4, with uncorrelated effects.", errors="ar1", correlated=False),
    },
    figures=figures,
    pictures={"Each rat's weight, and the fitted curve of each group": picture},
    examples={
        "15.1.2a": "bayesbio compare rats/m1 rats/m2 rats/m3 rats/m6 rats/m7 rats/m8 --criteria --backend native",
        "15.1.2b": "bayesbio run rats",
    },
)
