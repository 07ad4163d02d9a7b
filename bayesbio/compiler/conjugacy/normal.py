"""Integrates out the coefficients of normal linear models.

A normal prior and a normal observation are the same thing here: a residual that is linear in the coefficients, with
an SD. Residuals that share parameters form a block. It has a closed form if its SDs are all known, or all multiples
of one unknown; least squares then leaves a gamma kernel for that unknown.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...model.ir.expressions import Over, call, element, indexes_of
from ...model.ir.statements import Draw
from ...model.tables.continuous import LOG_ROOT_TWO_PI
from ...model.tables.densities import family_of
from ...numerics.arrays import Array
from ..structure.pointwise import Linear, Monomial, Reader
from ..structure.statistics import MAX_TERMS, require
from .kernels import Kernels

MAX_COEFFICIENTS = 500  # in one block
ROUNDING = 1e-14  # relative sizes below this are zero
WELL_POSED = 1e-10  # the least ratio of singular values that leaves six digits

type Residuals = tuple[Linear, Monomial]  # and their SDs


class Unidentified(Exception):
    """The density is constant along a line, on which the element `args[0]` changes."""


@dataclass(frozen=True, eq=False)
class Regression:
    """The coefficients are `centre + root @ noise`, with the noise standard normal times `scale ** power`."""

    coefficients: Array
    centre: Array
    root: Array
    scale: int  # the parameter in the SDs, or -1
    power: float


def is_normal(draw: Draw, observed: bool) -> bool:
    key = family_of(draw.distribution).key
    families = ("normal", "multivariate_normal", "multivariate_normal_precision", *["log_normal"] * observed)
    return key in families and not draw.distribution.truncated


def residuals(draw: Draw, reader: Reader, kernels: Kernels) -> Residuals:
    """The draw as independent residuals. The rest of its density goes to `kernels`."""
    points, key = reader.points(draw.loops), family_of(draw.distribution).key
    (mean, spread), value = draw.distribution.arguments.values(), draw.value
    if key == "log_normal":
        value = call("log", value)
        kernels.add(value, points, -np.ones(reader.bound.count(draw)))
    if not isinstance(spread, Over):
        sd = reader.monomial(spread, points)
        return reader.linear(value - mean, points), sd
    (size,), sign = reader.bound.constants.shape(draw.event), -1 if "precision" in draw.distribution.arguments else 1
    matrix = reader.monomial(spread.body, reader.within(spread.loops, points)[0])
    factor, parameter, power = (part.reshape(-1, size * size) for part in matrix)
    require((factor == 0) | ((parameter == parameter[:, :1]) & (power == power[:, :1])))
    matrices = factor.reshape(-1, size, size)
    require(np.isfinite(matrices))
    require(np.linalg.eigvalsh(matrices) > 0)
    root = np.linalg.cholesky(matrices)
    whitening = np.linalg.inv(root) if sign > 0 else root.mT
    diagonal = np.diagonal(whitening, axis1=1, axis2=2)
    whitening = whitening / diagonal[..., None]  # a unit diagonal, so that the SDs carry the whole determinant
    gap = reader.linear(draw.target - element(mean, *indexes_of(draw.event)), reader.within(draw.event, points)[0])
    require(len(gap.row) * size <= MAX_TERMS)
    point, component = np.divmod(gap.row, size)
    whitened = Linear(
        (whitening @ gap.offset.reshape(-1, size, 1)).ravel(),
        (point[:, None] * size + np.arange(size)).ravel(),
        np.repeat(gap.parameter, size),
        (whitening[point, :, component] * gap.slope[:, None]).ravel(),
    )
    sd = Monomial(1 / diagonal.ravel(), np.repeat(parameter[:, 0], size), np.repeat(sign * power[:, 0] / 2, size))
    return whitened, sd


def integrate(parts: list[Residuals], real: Array, flat: Array, kernels: Kernels) -> tuple[list[Regression], float]:
    """The blocks, and the log constant that they leave. The masks mark the coefficients, and the flat ones."""
    starts = np.cumsum([0, *(len(gap.offset) for gap, _ in parts)])
    moved = [gap._replace(row=gap.row + start) for (gap, _), start in zip(parts, starts, strict=False)]
    gap = Linear(*map(np.concatenate, zip(Linear(np.zeros(0)), *moved, strict=True)))
    empty = Monomial(np.zeros(0), np.zeros(0, int), np.zeros(0))
    sd = Monomial(*map(np.concatenate, zip(empty, *(sd for _, sd in parts), strict=True)))
    require(real[gap.parameter])
    require(sd.factor > 0)
    kernels.add_log(sd, -np.ones(len(sd.factor)))
    used = gap.slope != 0
    gap = Linear(gap.offset, gap.row[used], gap.parameter[used], gap.slope[used]).scaled(1 / sd.factor)
    require(np.isfinite(gap.offset).all() and np.isfinite(gap.slope).all())
    label, row_label = _labels(gap, len(real))
    alone = row_label == len(real)
    kernels.add_power(Monomial(gap.offset**2, sd.parameter, -2 * sd.power), -0.5 * alone)
    for part in sd[1:]:
        shared = np.zeros(len(real) + 1)
        shared[row_label] = part
        require(alone | (shared[row_label] == part))
    blocks, constant = [], -len(alone) * LOG_ROOT_TWO_PI
    names = np.flatnonzero(real & (label == np.arange(len(real))))
    for columns, rows, entries in zip(
        *(_members(x, names) for x in (label, row_label, label[gap.parameter])), strict=True
    ):
        require(len(columns) <= MAX_COEFFICIENTS and len(columns) * len(rows) <= MAX_TERMS)
        cells = np.searchsorted(rows, gap.row[entries]) * len(columns) + np.searchsorted(
            columns, gap.parameter[entries]
        )
        design = np.bincount(cells, gap.slope[entries], len(rows) * len(columns)).reshape(len(rows), len(columns))
        centre, root, squares = _least_squares(design, -gap.offset[rows], columns, flat[columns])
        scale = Monomial(np.ones(1), sd.parameter[rows[:1]], sd.power[rows[:1]])
        kernels.add_log(scale, np.array([len(columns)]))
        kernels.add_power(scale.raised(-2.0), np.array([-0.5 * squares]))
        constant += len(columns) * LOG_ROOT_TWO_PI + np.linalg.slogdet(root)[1]
        blocks.append(Regression(columns, centre, root, int(scale.parameter[0]), float(scale.power[0])))
    return blocks, constant


def _labels(gap: Linear, size: int) -> tuple[Array, Array]:
    """The least coefficient that each coefficient, and each residual, is joined to. `size` stands for none."""
    label = np.arange(size)
    while True:
        row_label, joined = np.full(len(gap.offset), size), label.copy()
        np.minimum.at(row_label, gap.row, label[gap.parameter])
        np.minimum.at(joined, label[gap.parameter], row_label[gap.row])
        if np.array_equal(joined := joined[joined], label):
            return label, row_label
        label = joined


def _members(labels: Array, names: Array) -> Iterator[Array]:
    order = np.argsort(labels, kind="stable")
    starts, stops = np.searchsorted(labels[order], [names, names + 1])
    return (order[start:stop] for start, stop in zip(starts, stops, strict=True))


def _least_squares(design: Array, target: Array, columns: Array, flat: Array) -> tuple[Array, Array, float]:
    """The solution, a root of the inverse of the normal matrix, and the residual sum of squares."""
    size, noise = len(columns), ROUNDING * math.sqrt(len(target))
    norms = np.linalg.norm(design, axis=0)
    norms[norms == 0] = 1
    triangle = np.linalg.qr(np.vstack([np.column_stack([design / norms, target]), np.zeros((size + 1, size + 1))]), "r")
    left, values, right = np.linalg.svd(triangle[:size, :size])
    if values[-1] <= WELL_POSED * values[0] and flat.any():
        _, singular_values, directions = np.linalg.svd(triangle[:size, :size][:, flat])
        if singular_values[-1] <= noise:
            raise Unidentified(int(columns[flat][abs(directions[-1]).argmax()]))
    require(values[-1] > WELL_POSED * values[0])
    root, residual = right.T / values / norms[:, None], abs(triangle[size, size])
    perfect = residual <= noise * np.linalg.norm(target)
    return root @ (left.T @ triangle[:size, size]), root, 0.0 if perfect else float(residual**2)
