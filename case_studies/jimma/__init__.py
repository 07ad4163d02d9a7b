"""The weight of infants in their first year: irregular visits, missing values and drop-out."""

from collections.abc import Callable
from functools import partial
from typing import Any

import bayesbio as bb

from . import data, models


def profiles(fit: "bb.Fit") -> Any:
    from bayesbio.fields import longitudinal

    return longitudinal.plot(fit, "month", by="girl")


def individual_profiles(fit: "bb.Fit") -> Any:
    from bayesbio.fields import longitudinal

    return longitudinal.plot_subjects(fit, "month")


def visits(fit: "bb.Fit") -> Any:
    from bayesbio.fields import longitudinal

    return longitudinal.plot_visits(fit, by="underweight")


def _simulated(values: Callable[[], Any], how: str, **book: Any) -> bb.Data:
    source = f"200 simulated infants, on the design of the Jimma study (Lesaffre et al. 1999). {how}"
    return bb.Data(values=values, origin="simulated", source=source, **book)


_LEAVING = _simulated(
    data.with_dropouts,
    "Those who are light and gain little leave.",
    book_file="jimma.txt",
    book_reader=partial(data.read_book_file, planned=True),
)

case = bb.Case(
    name="jimma",
    question="How do infants gain weight, if they are seen at irregular ages and some are lost?",
    answer=[
        bb.Estimand("beta_sqrt_month * sqrt(12)", "mean gain in weight in the first year", unit="kg"),
        bb.Estimand("beta_girl", "weight of girls less that of boys", null=0, unit="kg"),
    ],
    text=(
        "The book fits no model to this Ethiopian cohort. The variants show the methods of its Sections "
        "15.2 and 15.3 on simulated infants, who gain 1.45 kg for each unit of the square root of their age in months."
    ),
    model=models.growth,
    priors={"weak": {}},
    data=_simulated(
        data.irregular, "Visits stray by some days.", book_file="jimma.txt", book_reader=data.read_book_file
    ),
    variants={
        "growth": bb.Variant(description="A mixed model, at the ages at which the infants were seen."),
        "incomplete": bb.Variant(
            description="Missing weights are predicted, and the mother's age has a distribution.",
            model=models.incomplete,
            data=_simulated(data.incomplete, "Some weights and mothers' ages are missing at random."),
        ),
        "ignorable": bb.Variant(
            description="Drop-out depends on the last weight, and so is at random.",
            model=partial(models.selection, current=0),
            data=_LEAVING,
        ),
        "informative": bb.Variant(
            description="Drop-out also depends on the weight that was not seen.", model=models.selection, data=_LEAVING
        ),
        "clinic": bb.Variant(
            description="Visits that the parents choose, as a Poisson process with a rate for each infant.",
            model=models.clinic,
            data=_simulated(data.clinic_visits, "Underweight infants are brought to the clinic twice as often."),
            pictures={"Visits to the clinic, as fitted and as counted": visits},
            question="Are underweight infants brought to the clinic more often?",
            answer=[
                bb.Estimand(
                    "hazard_ratio_underweight",
                    "ratio of the rates of visits",
                    null=1,
                    above="underweight infants are brought more often",
                )
            ],
        ),
    },
    pictures={
        "Each infant's weight, and that of a typical one": profiles,
        "Twelve infants' own curves": individual_profiles,
    },
    examples={"15.2": "bayesbio run jimma/clinic"},
)
