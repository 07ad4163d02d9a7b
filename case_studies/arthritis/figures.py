"""Lesaffre & Lawson (2012), Table 11.3 and Figure 11.6. The priors are on standardised columns, binary ones too."""

from ..selections import probabilities, row, sampled, selecting
from . import TERMS

BEST = [f"accp esr sym bcph {more}".strip() for more in ("", "sjc", "dc", "rf", "stiffness", "dc sjc", "rf sjc")]
JUMPS = selecting(method="spike-and-slab", slab=0.64**-0.5)

# The book prints no Monte Carlo errors. A jump changes one of 12 terms, so its 25,000 draws are worth about 1 in 24.
JUMPS_WORTH = 25_000 / 24
# A coefficient leaves a spike only when it strays to its edge, which takes longer the narrower the spike is.
NARROW_WORTH, WIDE_WORTH = 5000 / 20, 5000 / 5

FIGURES = [
    *probabilities("XI.4", "BIC", selecting(method="bic"), BEST[:5], "0.250 0.133 0.105 0.059 0.051", needs_data=True),
    *probabilities(
        "XI.6",
        "Occam's window",
        selecting(method="bic", window=20),
        BEST[:5],
        "0.316 0.168 0.133 0.075 0.065",
        needs_data=True,
    ),
    *probabilities(
        "XI.7",
        "spike and slab",
        JUMPS,
        BEST,
        "0.16984 0.1388 0.07436 0.04256 0.03616 0.07364 0.07044",
        JUMPS_WORTH,
        needs_data=True,
    ),
    *row(
        "XI.7",
        "inclusion of {}; spike and slab",
        TERMS,
        "1.0 0.0446 0.99668 0.30388 0.17468 0.27052 0.04212 1.0 0.4708 0.06724 0.99796 0.10688",
        lambda bench, term: sampled(JUMPS(bench).inclusion[term], JUMPS_WORTH),
        needs_data=True,
    ),
    *probabilities(
        "XI.8",
        "SSVS, setting 2",
        selecting(method="ssvs", slab=2.7**0.5, spike=0.00027**0.5),
        BEST[:5],
        "0.310 0.168 0.077 0.069 0.048",
        NARROW_WORTH,
        needs_data=True,
    ),
    *probabilities(
        "XI.8",
        "SSVS, setting 4",
        selecting(method="ssvs", slab=0.21**0.5, spike=0.0021**0.5),
        BEST[:5],
        "0.058 0.061 0.029 0.043 0.022",
        WIDE_WORTH,
        needs_data=True,
    ),
]
