"""The figures that Lesaffre & Lawson (2012) print for this case."""

from bayesbio import Computed, Erratum, Figure

from ..classical import by_likelihood

_NEITHER = "The printed interval is neither the t nor the normal one. Example III.4 has the normal one."

FIGURES: list[Figure | Computed] = [
    *by_likelihood("II.2", "mu", {"wald_lower": "284.3"}, erratum=Erratum("284.88", _NEITHER)),
    *by_likelihood("II.2", "mu", {"wald_upper": "351.9"}, erratum=Erratum("351.12", _NEITHER)),
    Computed(
        "II.2", "squared standard error of mu", "285.6", lambda b: b.fit().maximum_likelihood()["se"].iloc[0] ** 2
    ),
    Figure("II.2", "mean", "mu", "327.2"),
    Figure("II.2", "sd", "mu", "4.79"),
    Figure("II.2", "mean", "mu", "318.3", "vague"),
    Figure("II.2", "variance", "mu", "277.6", "vague", erratum=Erratum("277.674", "It was truncated, not rounded.")),
    Figure("III.3", "mean", "mu", "327.2"),
    Figure("III.3", "variance", "mu", "22.99"),
    Figure("III.3", "sd", "mu", "4.79"),
    Figure("III.4", "lower", "mu", "317.8"),
    Figure("III.4", "upper", "mu", "336.6"),
    Figure("III.4", "lower", "mu", "285.6", "vague"),
    Figure("III.4", "upper", "mu", "351.0", "vague", erratum=Erratum("350.94", "It starts from a rounded mean.")),
    *by_likelihood("III.4", "mu", {"wald_lower": "284.9", "wald_upper": "351.1"}),
]
