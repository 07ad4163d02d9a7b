"""Activation in one slice of a functional MRI scan."""

from collections.abc import Callable
from typing import Any

import numpy as np

import bayesbio as bb

SIDE, SCANS = 16, 2


def activation() -> Any:
    """The truth: a bright patch, a fainter one, and nothing elsewhere."""
    row, column = np.divmod(np.arange(SIDE**2), SIDE)
    return 3.0 * (np.hypot(row - 4, column - 11) < 2.5) + 1.5 * (np.hypot(row - 11, column - 4) < 3)


def simulated() -> dict[str, Any]:
    signal = activation().repeat(SCANS) + np.random.default_rng(16).normal(0, 1.2, SIDE**2 * SCANS)
    return {"voxel": np.arange(1, SIDE**2 + 1).repeat(SCANS), "signal": signal.round(3)}


def slice_of_voxels() -> dict[str, Any]:
    from bayesbio.fields.spatial import lattice

    return lattice(SIDE, SIDE)


def smoothed(terms: str) -> Callable[[], bb.Model]:
    return lambda: bb.formula(f"signal ~ {terms}", name="fmri")


case = bb.Case(
    name="fmri",
    question="Which voxels of the slice respond to tapping a finger?",
    answer=[bb.Estimand("intercept + b_icar", "mean signal", null=0, element="voxel {}")],
    text=(
        "The signal is the contrast between task and rest, in two scans of each voxel. A prior on squared differences "
        "between neighbours smooths everything alike, and one on absolute differences keeps edges sharper."
    ),
    model=smoothed("icar(voxel)"),
    data=bb.Data(
        values=simulated,
        map=slice_of_voxels,
        origin="simulated",
        source="A made-up slice of 16 x 16 voxels with two active patches, after Lesaffre & Lawson (2012), 16.3.1.",
    ),
    variants={
        "smooth": bb.Variant(description="An intrinsic CAR prior."),
        "edges": bb.Variant(
            description="A prior on absolute differences.",
            model=smoothed("l1(voxel)"),
            answer=[bb.Estimand("intercept + b_l1", "mean signal", null=0, element="voxel {}")],
        ),
    },
    pictures={"Each voxel's activation, less the mean of the slice": lambda fit: fit.plot("map")},
    examples={"16.3.1.1": "bayesbio compare fmri/smooth fmri/edges --backend native --plot slice.png --plot-kind map"},
    omitted={"16.3.1.2": "The four voxels' series are not published, and neither are the limits of the priors."},
)
