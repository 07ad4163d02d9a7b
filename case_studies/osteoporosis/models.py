"""The variants of chapter 10: heavier tails, curves in place of the line, and an outlier."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import bayesbio as bb
from bayesbio import dist, fn

VAGUE = dist.Normal(mean=0, sd=1000)
PRECISION = dist.Gamma(shape=1e-6, rate=1e-6)  # as in Crainiceanu et al. (2005), whose program the book adapts
KNOTS, SEGMENTS = 20, 10

type Columns = dict[str, Any]


def _start() -> tuple[bb.Model, fn.Term]:
    model = bb.Model("osteoporosis")
    tau = model.parameter("tau", PRECISION, description="residual precision")
    model.derive("sigma", tau**-0.5, description="residual SD", unit="kg")
    return model, model.data("bmi", description="body mass index", unit="kg/m²")


def _finish(model: bb.Model, curve: fn.Term) -> bb.Model:
    law = dist.Normal(mean=curve, precision=model["tau"])
    model.observe("tbbmc", law, description="total body bone mineral content", unit="kg")
    return model


def _penalised(model: bb.Model, columns: fn.Term) -> bb.Model:
    """A line, and departures from it that shrink to zero."""
    line = model.parameter("beta0", VAGUE, unit="kg") + model.parameter("beta1", VAGUE) * model["bmi"]
    precision = model.parameter("tau_b", PRECISION, description="precision of the departures")
    model.derive("lambda", precision / model["tau"], description="penalty")
    b = model.parameter("b", dist.Normal(mean=0, precision=precision), dims="bend", description="departure")
    return _finish(model, line + fn.sum(columns * b, "bend"))


def _b_splines(model: bb.Model, segments: int) -> fn.Term:
    """Cubic, on equal segments from `lowest` to `highest`."""
    lowest, highest = (model.data(name, dims=(), description="end of the splines") for name in ("lowest", "highest"))
    gap = abs((model["bmi"] - lowest) / (highest - lowest) * segments + 1 - model.dimension("spline", segments + 3))
    return (fn.maximum(2 - gap, 0) ** 3 - 4 * fn.maximum(1 - gap, 0) ** 3) / 6


def thin_plate() -> bb.Model:
    """The book writes truncated cubes, but its penalty and its results are those of absolute ones."""
    model, bmi = _start()
    model.dimension("place", KNOTS)
    model.dimension("bend", KNOTS)
    cubes = abs(bmi - model.data("knot", dims="place")) ** 3
    mixing = model.data("mixing", dims=("place", "bend"), description="inverse root of the penalty")
    return _penalised(model, fn.sum(cubes * mixing, "place"))


def b_spline() -> bb.Model:
    model, _ = _start()
    splines = _b_splines(model, 5)
    return _finish(model, fn.sum(splines * model.parameter("height", VAGUE, dims="spline", unit="kg"), "spline"))


def p_spline() -> bb.Model:
    """Each b is a second difference of the splines' heights."""
    model, _ = _start()
    splines = _b_splines(model, SEGMENTS)
    model.dimension("bend", SEGMENTS + 1)
    mixing = model.data("mixing", dims=("spline", "bend"), description="from second differences to heights")
    return _penalised(model, fn.sum(splines * mixing, "spline"))


def _with_knots(columns: Columns) -> Columns:
    knots = np.quantile(np.unique(columns["bmi"]), np.arange(1, KNOTS + 1) / (KNOTS + 1))
    values, vectors = np.linalg.eigh(abs(knots[:, None] - knots) ** 3)
    return columns | {"knot": knots, "mixing": vectors / np.sqrt(abs(values))}


def _with_ends(columns: Columns) -> Columns:
    margin = 0.01 * np.ptp(columns["bmi"])
    return columns | {"lowest": columns["bmi"].min() - margin, "highest": columns["bmi"].max() + margin}


def _with_differences(columns: Columns) -> Columns:
    return _with_ends(columns) | {"mixing": np.linalg.pinv(np.diff(np.eye(SEGMENTS + 3), 2, axis=0))}


def _with_outlier(columns: Columns) -> Columns:
    return columns | {"tbbmc": columns["tbbmc"] + 2 * (np.arange(len(columns["bmi"])) == 196)}


def _data(change: Callable[[Columns], Columns], source: str) -> bb.Data:
    def made_up() -> Columns:
        from . import surrogate

        return change(surrogate())

    def real(path: Path) -> Columns:
        table = np.genfromtxt(path, names=True)
        return change({name: table[name] for name in ("bmi", "tbbmc")})

    return bb.Data(values=made_up, origin="simulated", source=source, book_file="osteop.txt", book_reader=real)


_STRAIGHT = "234 pairs about the straight line of Lesaffre & Lawson (2012), Example IV.7"
_VAGUE = bb.Variant(priors={"vague": {}})
_DEFAULT = bb.Variant(priors={"weak": {}})

RISE = [
    bb.Estimand(
        "bmi=20,30",
        "rise from a BMI of 20 to one of 30",
        null=0,
        above="bone mineral content rises with BMI",
        unit="kg",
        measure="difference",
    )
]

VARIANTS: dict[str, bb.Variant] = {
    "t-errors": replace(
        _DEFAULT,
        description="A line with t errors, whose degrees of freedom are estimated.",
        model=lambda: bb.formula("tbbmc ~ bmi", family="student-t", name="osteoporosis"),
        answer=[
            bb.Estimand(
                "beta_bmi", "rise for each unit of BMI", null=0, above="bone mineral content rises with BMI", unit="kg"
            )
        ],
    ),
    "smooth": replace(
        _DEFAULT,
        description="A smoothing spline, whose knots follow any data.",
        model=lambda: bb.formula("tbbmc ~ s(bmi)", name="osteoporosis"),
        answer=RISE,
    ),
    "thin-plate": replace(
        _VAGUE,
        description="A penalised spline of absolute cubes, with 20 knots.",
        model=thin_plate,
        data=_data(_with_knots, f"{_STRAIGHT}."),
        answer=RISE,
    ),
    "b-spline": replace(
        _VAGUE,
        description="Eight cubic B-splines, with no penalty.",
        model=b_spline,
        data=_data(_with_ends, f"{_STRAIGHT}."),
        answer=RISE,
    ),
    "p-spline": replace(
        _VAGUE,
        description="13 cubic B-splines, with a penalty on second differences.",
        model=p_spline,
        data=_data(_with_differences, f"{_STRAIGHT}."),
        answer=RISE,
    ),
    "outlier": bb.Variant(
        description="The line, with 2 kg added in row 197 to show its influence.",
        data=_data(_with_outlier, f"{_STRAIGHT}, with one outlier."),
    ),
    "no-slope": replace(
        _DEFAULT,
        description="One normal distribution for all the women, to check its shape.",
        model=lambda: bb.formula("tbbmc ~ 1", name="osteoporosis"),
        question="How is total body bone mineral content distributed in elderly women?",
        answer=[
            bb.Estimand("intercept", "mean bone mineral content", unit="kg"),
            bb.Estimand("sigma", "SD between women", unit="kg"),
        ],
    ),
}
EXAMPLES = {
    "X.4": "bayesbio run osteoporosis --criteria",
    "X.7": 'bb.fit("osteoporosis").criteria(plug_in={"sigma2": -1})',
    "X.13": 'bb.fit("osteoporosis").residuals()',
    "X.14": "bayesbio run osteoporosis --influence",
    "X.17": "bayesbio run osteoporosis/outlier --influence",
    "X.19": "bayesbio run osteoporosis/no-slope --predictive-check",
    "X.25": "bayesbio run osteoporosis/thin-plate --criteria",
    "X.26": "bayesbio compare osteoporosis/b-spline osteoporosis/p-spline --criteria --backend native",
}
OMITTED = {"X.12": "Five of its regressors are in none of the book's files, and its response is not that of X.7."}


def figures() -> list[bb.Figure | bb.Computed]:
    from .model_figures import FIGURES

    return FIGURES
