"""The figures that Lesaffre & Lawson (2012) print for this case."""

from bayesbio import Figure

FIGURES = [
    Figure("VI.4", "mode", "change_year", "1891"),
    Figure("VI.4", "mean", "ratio", "3.42", draws=1000),
    Figure("VI.4", "lower", "ratio", "2.48", draws=1000),
    Figure("VI.4", "upper", "ratio", "4.59", draws=1000),
]
