"""Compiled densities against SciPy, mpmath and the evaluator, in loops with and without lanes."""

import math

import mpmath
import numpy as np
import pytest
from helpers import plan_of
from reference_distributions import EVERY
from scipy import special

import bayesbio as bb
from bayesbio import dist, fn
from bayesbio.inference.starting.start import scattered
from bayesbio.model.builder.term import apply
from bayesbio.model.compilation.kernel import Coordinates, Kernel
from bayesbio.model.evaluation.run import run
from bayesbio.model.ir.expressions import ZERO, Call, Const, Index, Loop, Over, Ref
from bayesbio.model.lowering.program import Assign, Input, Program, Sample, Score
from bayesbio.model.tables.derivatives import DERIVATIVES
from bayesbio.model.tables.functions import COMPARISONS, FUNCTIONS, LOGICAL

I, J, K = map(Index, "ijk")  # noqa: E741


def loop(index, size):
    return Loop(index.name, ZERO, Const(size))


def program_of(shape, steps, shapes={}, **inputs):  # noqa: B006
    """Its one parameter is x."""
    loops = tuple(loop(index, size) for index, size in zip((I, J, K), shape, strict=False))
    return Program(
        {name: Input("real", tuple(map(Const, values.shape)), values) for name, values in inputs.items()},
        {name: tuple(map(Const, sizes)) for name, sizes in {"x": shape, **shapes}.items()},
        (Sample("x", loops, (), None, None, "", None), *steps),
    )


def elementwise(function, points, copies):
    """The function's value and derivatives at each row of arguments, as the mean over so many copies."""
    points = np.array(points, float).reshape(len(points), -1)
    count = points.shape[1]
    term = Call(function, tuple(Ref("x", (Const(position), J)) for position in range(count)))
    kernel = Kernel(program_of((count, copies), [Score("f", (loop(J, copies),), term / copies, None)]))
    values, gradients = kernel(np.repeat(points, copies, axis=1))
    return values, gradients[:, ::copies] * copies


WIDE_RANGE = np.r_[5e-324, 1e-310, np.geomspace(1e-300, 1e300, 41), np.linspace(0.01, 20, 81), 1 + 1e-12, 1 - 1e-12]
SIGNED = np.r_[np.linspace(-45, 45, 91) + 0.3, -700, -300, 300, 700, 1e-20, -1e-9, 0]
mp = mpmath.mp.clone()
mp.dps = 400
PRECISE = {
    "exp": (SIGNED, mp.exp),
    "log": (WIDE_RANGE, mp.log),
    "log1p": (np.r_[WIDE_RANGE[2:], -0.999, -0.5, -1e-17], mp.log1p),
    "softplus": (SIGNED, lambda x: mp.log1p(mp.exp(x))),
    "inv_logit": (SIGNED, mp.sigmoid),
    "log_phi": (SIGNED[SIGNED < 30], lambda x: mp.log(mp.ncdf(x))),
}


@pytest.mark.parametrize("copies", [1, 8], ids=["scalar", "lanes"])
@pytest.mark.parametrize("function", PRECISE)
def test_functions_keep_their_digits(function, copies):
    points, truth = PRECISE[function]
    expected = [float(truth(mp.mpf(x))) for x in points]
    # Rounding the argument of erfc costs a relative error of x squared in the last place.
    tolerance = 3e-13 if function == "log_phi" else 2e-15
    np.testing.assert_allclose(elementwise(function, points, copies)[0], expected, rtol=tolerance)


@pytest.mark.parametrize("copies", [1, 8], ids=["scalar", "lanes"])
def test_log_gamma_and_its_derivative(copies):
    values, slopes = elementwise("lgamma", WIDE_RANGE[2:], copies)
    np.testing.assert_allclose(values, special.gammaln(WIDE_RANGE[2:]), rtol=1e-14, atol=2e-14)
    np.testing.assert_allclose(slopes[:, 0], special.digamma(WIDE_RANGE[2:]), rtol=1e-13, atol=1e-14)


@pytest.mark.parametrize("copies", [1, 8], ids=["scalar", "lanes"])
@pytest.mark.parametrize(
    ("function", "reference"),
    [
        ("exp", np.exp),
        ("log", np.log),
        ("log1p", np.log1p),
        ("lgamma", lambda x: abs(x) if np.isinf(x) else special.gammaln(x)),
        ("inv_logit", special.expit),
        ("softplus", special.softplus),
        ("log_phi", special.log_ndtr),
        ("power", np.power),
        ("logaddexp", np.logaddexp),
        ("maximum", np.maximum),
    ],
)
def test_the_ends_of_a_range(function, reference, copies):
    ends = [-np.inf, -1e4, -2.5, -1, 0, 3, 1e4, np.inf, np.nan]
    points = [(x, y) for x in ends for y in (-np.inf, -3, 2.5)] if len(FUNCTIONS[function].ranks) == 2 else ends
    with np.errstate(all="ignore"):
        expected = [reference(*np.atleast_1d(np.float64(point))) for point in points]
    np.testing.assert_allclose(elementwise(function, points, copies)[0], expected, rtol=1e-13)


def test_every_smooth_primitive_has_a_derivative():
    primitives = {name for name, row in FUNCTIONS.items() if row.elementwise and not row.build}
    assert primitives - DERIVATIVES.keys() == {"where", "floor", *COMPARISONS, *LOGICAL}


def central_differences(program, point, step=1e-5):
    """Of the NumPy evaluator, by the five-point rule."""
    moves = step * np.eye(len(point))

    def density(points):
        result = run(program, free=points)
        return result.log_density + result.log_jacobian

    near, far = (density(point + k * moves) - density(point - k * moves) for k in (1, 2))
    return density(point[None])[0], (8 * near - far) / (12 * step)


def assert_like_the_evaluator(program, point):
    (value,), (gradient,) = Kernel(program)(point[None])
    expected, slopes = central_differences(program, point, 1e-4)
    assert value == pytest.approx(expected, rel=1e-12)
    np.testing.assert_allclose(gradient, slopes, rtol=1e-7, atol=1e-10 * (1 + abs(expected)))


@pytest.mark.parametrize("function", DERIVATIVES)
def test_derivatives(function):
    count = len(FUNCTIONS[function].ranks)
    term = Call(function, tuple(Ref("x", (Const(position), J)) for position in range(count)))
    program = program_of((count, 11), [Score("f", (loop(J, 11),), term, None)])
    assert_like_the_evaluator(program, np.random.default_rng(0).uniform(0.1, 0.9, 11 * count))


@pytest.mark.parametrize("rows", [1, 3, 19])
@pytest.mark.parametrize("length", [1, 4, 29])
@pytest.mark.parametrize("function", ["cumsum", "softmax", "sort", "running_logsumexp", "prod", "max", "logsumexp"])
def test_functions_of_vectors(function, length, rows):
    rng = np.random.default_rng(0)
    inner = (loop(J, length),)
    extra = (Over(inner, Ref("continues", (J,))),) * (function == "running_logsumexp")
    event = inner * FUNCTIONS[function].result_rank
    steps = [
        Assign("y", (loop(I, rows),), Call(function, (Over(inner, Ref("x", (I, J))), *extra)), event),
        Score("f", (loop(I, rows), *inner), Ref("w", (I, J)) * Ref("y", (I, J)[: 1 + len(event)]) ** 2, None),
    ]
    inputs = {"w": rng.normal(size=(rows, length)), "continues": 1.0 * (rng.random(length) < 0.8)}
    program = program_of((rows, length), steps, {"y": (rows, length)[: 1 + len(event)]}, **inputs)
    assert_like_the_evaluator(program, rng.permutation(np.linspace(-1.5, 1.7, rows * length)))


@pytest.mark.parametrize("size", [1, 2, 5, 18])
def test_the_inverse_of_a_matrix_that_needs_pivoting(size):
    rng = np.random.default_rng(size)
    matrices = rng.normal(size=(2, size, size)) + 4 * np.eye(size)[::-1]
    matrices[:, 0] *= np.sign(np.linalg.det(matrices))[:, None]
    core = (loop(J, size), loop(K, size))
    matrix = Over(core, Ref("x", (I, J, K)))
    steps = [
        Assign("y", (loop(I, 2),), Call("inverse", (matrix,)), core),
        Score("f", (loop(I, 2), *core), Ref("w", (J, K)) * Ref("y", (I, J, K)), None),
        Score("g", (loop(I, 2),), Call("logdet", (matrix,)), None),
    ]
    program = program_of(matrices.shape, steps, {"y": matrices.shape}, w=rng.normal(size=(size, size)))
    assert_like_the_evaluator(program, matrices.ravel())
    matrices[0, 0] *= -1
    assert np.isnan(Kernel(program)(matrices.reshape(1, -1))[0])


def test_a_product_with_a_zero_has_a_gradient():
    program = program_of((3,), [Score("f", (), Call("prod", (Over((loop(I, 3),), Ref("x", (I,))),)), None)])
    assert Kernel(program)(np.array([[2.0, 0, 5], [0, 0, 5]]))[1].tolist() == [[0, 10, 0], [0, 0, 0]]


def test_an_impossible_state_does_not_spoil_the_gradient():
    terms = Over((loop(I, 2),), Call("log", (Ref("x", (Const(0),)) * Ref("p", (I,)),)))
    program = program_of((1,), [Score("f", (), Call("logsumexp", (terms,)), None)], p=np.array([0, 0.5]))
    assert Kernel(program)(np.array([[4.0]])) == pytest.approx((math.log(2), 0.25))


def test_the_slope_of_a_logistic_likelihood_at_zero():
    model = bb.Model()
    model.observe("y", dist.Binomial(n=20, p=fn.inv_logit(model.parameter("a", dist.Flat()))))
    assert Kernel(plan_of(model, {"y": 7}).program)(np.zeros((1, 1)))[1] == pytest.approx(-3)


def test_the_gradient_of_every_distribution_and_constraint():
    model = bb.Model()
    data = {}
    scales = model.parameter("s", dist.Uniform(lower=1, upper=1.3), dims=len(EVERY))
    for number, (name, (ours, _, x)) in enumerate(EVERY.items()):
        model.observe(name, ours(scales[number]), dims=np.shape(x))
        data[name] = x
    for name, prior in {
        "simplex": dist.Dirichlet(alpha=[1, 2, 3.5]),
        "covariance": dist.Wishart(df=5, scale=np.eye(3)),
        "correlation": dist.LKJ(size=4, eta=2),
        "below": dist.Normal(mean=0, sd=1).truncated(upper=scales[0]),
    }.items():
        model.factor(f"uses_{name}", apply("sin", model.parameter(name, prior)))
    program = plan_of(model, data).program
    assert_like_the_evaluator(program, scattered(program, 1, np.random.default_rng(0), 0.5)[0])


def test_a_change_of_coordinates():
    rng = np.random.default_rng(0)
    centre, root, z = rng.normal(size=9), np.tril(rng.normal(size=(9, 9))), rng.normal(size=(2, 9))
    program = program_of((9,), [Score("f", (loop(I, 9),), Call("sin", (Ref("x", (I,)),)), None)])
    values, gradients = Kernel(program, coordinates=Coordinates(centre, root))(z)
    np.testing.assert_allclose(values, np.sin(centre + z @ root.T).sum(axis=1))
    np.testing.assert_allclose(gradients, np.cos(centre + z @ root.T) @ root)


def test_a_long_recurrence_has_its_closed_form():
    """x[t] = a x[t-1] from 1, so that the density is a^n."""
    text = "a ~ dflat(); x[1] <- 1; for (t in 2:n) { x[t] <- a * x[t-1] }; y ~ dnorm(x[n], 1)"
    (value,), ((slope,),) = Kernel(plan_of(text, {"n": 20_001, "y": 0}).program)(np.array([[1.0001]]))
    last = 1.0001**20_000
    assert value == pytest.approx(-(last**2) / 2 - math.log(2 * math.pi) / 2, rel=1e-9)
    assert slope == pytest.approx(-20_000 * last**2 / 1.0001, rel=1e-9)
