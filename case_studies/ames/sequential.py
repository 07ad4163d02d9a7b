"""The figures that Lesaffre & Lawson (2012) print for the assay of quinoline."""

from bayesbio import Figure

from . import REPLICATES

FIGURES = [Figure("V.1", "mean", "theta", "21.653", values={"count": REPLICATES[0]})]
