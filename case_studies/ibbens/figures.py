"""The figures that Lesaffre & Lawson (2012) print for this case."""

from bayesbio import Erratum, Figure

FIGURES = [
    Figure("II.2", "mean", "mu", "327.2"),
    Figure("II.2", "sd", "mu", "4.79"),
    Figure("II.2", "mean", "mu", "318.3", "vague"),
    Figure("II.2", "variance", "mu", "277.6", "vague", erratum=Erratum("277.674", "It was cut short, not rounded.")),
    Figure("III.3", "mean", "mu", "327.2"),
    Figure("III.3", "variance", "mu", "22.99"),
    Figure("III.3", "sd", "mu", "4.79"),
    Figure("III.4", "lower", "mu", "317.8"),
    Figure("III.4", "upper", "mu", "336.6"),
    Figure("III.4", "lower", "mu", "285.6", "vague"),
    Figure("III.4", "upper", "mu", "351.0", "vague", erratum=Erratum("350.94", "It starts from a rounded mean.")),
]
