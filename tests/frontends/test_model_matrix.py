"""Random formulas span the same columns as R's `model.matrix`. BAYESBIO_FORMULAS sets how many are tried."""

import os
import random
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import bayesbio as bb
from bayesbio.api.calls import plan
from bayesbio.inference.quantities import Draws, random_elements

pytestmark = pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")

COUNT, ROWS = int(os.environ.get("BAYESBIO_FORMULAS", "120")), 400
# A formula takes at most one spelling of each column, so that no columns repeat each other by accident.
SPELLINGS = (
    ("a", "factor(a)", "I(a == 'low')"),
    ("b", "as.factor(b)", "I(b != 'f')"),
    ("factor(dose)", "dose", "I(dose == 10)", "poly(dose, 2)"),
    ("smoker", "smoker", "I(smoker)", "factor(smoker)", "I(smoker == FALSE)", "I(2 * smoker)"),
    ("x", "scale(x)", "I(x^2 / 100)", "(x > 50)", "factor(x > 50)", "ns(x, df=2)", "bs(x, knots=c(50), degree=1)"),
    ("z", "log(z)", "pmax(z - 1, 0)", "poly(z, 2)", "ns(z, 3)", "bs(z, degree=2)", "bs(z, df=4)", "I(z < 1 | z > 2.5)"),
)
R_PROGRAM = """
library(splines)
d <- read.csv("table.csv")
out <- file("matrices", "wb")
for (right in readLines("formulas")) {
  x <- model.matrix(as.formula(paste("y ~", right)), d)
  writeBin(as.double(c(ncol(x), x)), out)
}
close(out)
"""


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    levels = {"a": ["high", "low", "placebo"], "b": ["f", "m"], "dose": [5, 10, 20], "smoker": [False, True]}
    cells = pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)
    frame = cells.iloc[np.arange(ROWS) % len(cells)].reset_index(drop=True)
    return frame.assign(x=rng.normal(50, 10, ROWS), z=rng.uniform(0.1, 3, ROWS), y=rng.normal(size=ROWS), g="one")


def random_terms(rng, variables, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice(variables)
    operator = rng.choice(["+", "+", "+", ":", ":", ":", "*", "*", "/", "%in%", "^", "-"])
    left, right = (random_terms(rng, variables, depth - 1) for _ in range(2))
    if operator == "^":
        return f"({' + '.join([left, *rng.sample(variables, 2)])})^{rng.choice([2, 2, 3])}"
    if operator == "-":  # something is left, since a sum of nothing cannot interact
        return f"(({left}) * ({right}) - {rng.choice(variables)} + {rng.choice(variables)})"
    return f"({left} {operator} {right})" if rng.random() < 0.5 else f"{left} {operator} {right}"


def random_formula(rng):
    variables = [rng.choice(spellings) for spellings in rng.sample(SPELLINGS, rng.choice([2, 3, 3, 4]))]
    terms = random_terms(rng, variables, rng.choice([1, 2, 2, 3]))
    return rng.choice(["{}", "{}", "1 + {}", "0 + {}", "{} - 1", "-1 + {}", "{} + 0", "0 + {} + 1"]).format(terms)


def model_matrices(formulas, table, folder):
    table.assign(smoker=np.where(table.smoker, "TRUE", "FALSE")).to_csv(folder / "table.csv", index=False)
    (folder / "formulas").write_text("\n".join(formulas) + "\n")
    (folder / "program.R").write_text(R_PROGRAM)
    subprocess.run(["Rscript", "program.R"], cwd=folder, check=True)
    with (folder / "matrices").open("rb") as numbers:
        for _ in formulas:
            width = int(np.fromfile(numbers, count=1)[0])
            yield np.fromfile(numbers, count=width * ROWS).reshape(width, ROWS).T


def design(text, table, prefixes):
    """The mean of each row when one coefficient is 1 and the others 0."""
    bound = plan(bb.formula(text), None, False, {"data": table}).problem.bound
    sizes = {name: len(elements) for name, elements in random_elements(bound).items() if name.startswith(prefixes)}
    parts = np.split(np.eye(sum(sizes.values())), np.cumsum(list(sizes.values()))[:-1], axis=1)
    state = {name: np.full((len(parts[0]), len(elements)), 0.5) for name, elements in random_elements(bound).items()}
    return Draws(bound, state | dict(zip(sizes, parts, strict=True)), len(parts[0])).shown("mu").T


def rank(*matrices):
    joined = np.hstack(matrices)
    return np.linalg.matrix_rank(joined / np.maximum(np.linalg.norm(joined, axis=0), 1e-6), tol=1e-8)


def test_fixed_effects_span_the_columns_of_r(table, tmp_path):
    rng = random.Random(1)
    formulas, wrong, refused = [random_formula(rng) for _ in range(COUNT)], [], []
    for right, theirs in zip(formulas, model_matrices(formulas, table, tmp_path), strict=True):
        try:
            ours = design(f"y ~ {right}", table, ("intercept", "beta_"))
        except bb.InputError as error:  # a few cells hold too few rows for their curves
            assert "cannot tell" in str(error) and rank(theirs) < theirs.shape[1], right
            refused.append(right)
            continue
        wrong += [right] * (not ours.shape[1] == rank(ours) == rank(theirs) == rank(ours, theirs))
    assert wrong == []
    assert len(refused) <= COUNT / 50, refused


def test_random_effects_span_the_columns_of_r(table, tmp_path):
    rng = random.Random(2)
    formulas, wrong = [random_formula(rng) for _ in range(COUNT // 2)], []
    for left, theirs in zip(formulas, model_matrices(formulas, table, tmp_path), strict=True):
        if theirs.shape[1] <= 20:
            ours = design(f"y ~ 0 + ({left} {'|' if theirs.shape[1] <= 5 else '||'} g)", table, "b_")
            wrong += [left] * (not rank(ours) == rank(theirs) == rank(ours, theirs))
    assert wrong == []
