"""The figures that Lesaffre & Lawson (2012) print for this case."""

from functools import partial

from bayesbio import Computed, Figure, Workbench

from ..tables import table

_table = partial(table, "13.2.3.1b", "mean sd lower upper", needs_data=True, draws=100)


def _share(right: str, total: str, bench: Workbench) -> float:
    return float(bench.data()[right] / bench.data()[total])


FIGURES: list[Figure | Computed] = [
    Computed("13.2.3.1a", "sensitivity in the calibration", "0.75", partial(_share, "found", "carious")),
    Computed("13.2.3.1a", "specificity in the calibration", "0.98", partial(_share, "cleared", "sound")),
    *_table(
        {
            "intercept": "-5.973 0.558 -7.250 -5.112",
            "beta_girl": "-0.043 0.476 -1.024 0.851",
            "beta_age": "0.370 0.273 -0.161 0.879",
            "beta_permanent": "-2.550 0.308 -3.151 -1.969",
            "beta_surface[distal]": "0.407 0.299 -0.162 0.997",
            "beta_surface[mesial]": "0.847 0.291 0.299 1.435",
            "beta_surface[lingual]": "0.294 0.297 -0.265 0.868",
            "beta_surface[occlusal]": "3.755 0.286 3.224 4.322",
            "var_mouth": "4.946 1.530 2.810 8.747",
            "var_tooth": "4.450 0.730 3.226 6.114",
        },
        variant="uncorrected",
    ),
    *_table(
        {
            "intercept": "-9.378 1.205 -11.592 -6.894",
            "beta_girl": "-0.266 0.885 -1.951 1.374",
            "beta_age": "0.600 0.571 -0.536 1.790",
            "beta_permanent": "-4.273 0.610 -5.588 -3.169",
            "beta_surface[distal]": "1.107 0.626 -0.027 2.440",
            "beta_surface[mesial]": "2.153 0.618 1.062 3.517",
            "beta_surface[lingual]": "1.093 0.617 -0.041 2.429",
            "beta_surface[occlusal]": "6.806 0.837 5.313 8.505",
            "var_mouth": "16.836 5.632 8.275 30.907",
            "var_tooth": "11.540 2.646 7.194 16.879",
        },
        variant="corrected",
    ),
]
