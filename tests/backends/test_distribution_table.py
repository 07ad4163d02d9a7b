# ruff: noqa: E501  (the tables read best with one case on each line)
"""Every row of the table against SciPy, on the evaluator and on every engine.

Each engine compiles one model that holds all the rows. Each row has its own parameter, and these are moved one at
a time, so a failure names its row.
"""

import mpmath
import numpy as np
import pytest
from helpers import assert_moments, log_density, plan_of
from reference_distributions import CONTINUOUS, COUNTS, EVERY, MULTIVARIATE, reference_density
from scipy import special, stats

import bayesbio as bb
from bayesbio import dist, fn
from bayesbio.model.builder.term import apply
from bayesbio.model.tables.densities import FAMILIES, SPELLINGS, spelling_of
from bayesbio.model.tables.functions import COMPARISONS, FUNCTIONS

BACKENDS = ["evaluator", "native", "pymc", "numpyro", "stan"]


def check_rows(rows, backend):
    """`rows` maps a name to a function that declares its term and returns its data, and to its true log density."""
    model, data = bb.Model("table"), {}
    scales = model.parameter("s", dist.Flat(lower=0), dims=len(rows))
    model.factor("keeps_all", 0 * scales)
    for number, (name, (declare, _)) in enumerate(rows.items()):
        data[name] = declare(model, name, scales[number])
    points = 1.1 + 0.13 * np.vstack([np.zeros(len(rows)), np.eye(len(rows))])
    result = log_density(plan_of(model, data), {"s": points}, backend)
    base, moved = ({name: truth(s) for name, (_, truth) in rows.items()} for s in (1.1, 1.1 + 0.13))
    changes = dict(zip(rows, result[1:] - result[0], strict=True))
    assert changes == pytest.approx({name: moved[name] - base[name] for name in rows}, rel=1e-9, abs=1e-9)
    assert result[0] == pytest.approx(sum(base.values()), rel=1e-11)


def observed(make, x, **options):
    def declare(model, name, s):
        model.observe(name, make(s), dims=np.shape(x), **options)
        return x

    return declare


def test_every_spelling_has_a_reference():
    covered = {id(spelling_of(ours(bb.Model().parameter("s", dist.Flat())).outline)) for ours, _, _ in EVERY.values()}
    proper = {id(s): name for name, options in SPELLINGS.items() for s in options if s.family.draw is not None}
    assert [name for key, name in proper.items() if key not in covered] == []


@pytest.mark.parametrize("backend", BACKENDS)
def test_densities(backend):
    check_rows(
        {
            name: (observed(ours, x), lambda s, ref=ref, x=x: reference_density(ref(s), x))
            for name, (ours, ref, x) in EVERY.items()
        },
        backend,
    )


# name: (the arguments, as multiples of s, and the function itself)
FUNCTIONS_OF_NUMBERS = {
    **{
        name: ((0.4,), getattr(np, name))
        for name in [
            "exp",
            "log",
            "log1p",
            "expm1",
            "sqrt",
            "sin",
            "cos",
            "tan",
            "arcsin",
            "arccos",
            "arctan",
            "sinh",
            "cosh",
            "tanh",
        ]
    },
    **{name: ((-4.4,), getattr(np, name)) for name in ("negative", "abs", "floor", "round", "trunc")},
    **{
        name: ((0.4, 1.7), getattr(np, name))
        for name in ["add", "subtract", "multiply", "divide", "power", "minimum", "maximum", "logaddexp"]
    },
    **{name: ((0.4, 1.7), getattr(np, name)) for name in COMPARISONS},
    **{name: ((0.4, 0), getattr(np, f"logical_{name}")) for name in ("and", "or")},
    "not": ((0,), np.logical_not),
    "where": ((0, 0.4, 1.7), np.where),
    "lgamma": ((0.4,), special.gammaln),
    "inv_logit": ((0.4,), special.expit),
    "logit": ((0.4,), special.logit),
    "softplus": ((0.4,), special.softplus),
    "phi": ((0.4,), special.ndtr),
    "log_phi": ((0.4,), special.log_ndtr),
    "probit": ((0.4,), special.ndtri),
    "cloglog": ((0.4,), stats.gumbel_l.ppf),
    "inv_cloglog": ((0.4,), stats.gumbel_l.cdf),
    "gamma_p": ((2.5, 1.7), special.gammainc),
    "gamma_q": ((2.5, 1.7), special.gammaincc),
    "inc_beta": ((2.5, 1.7, 0.4), special.betainc),
}
REDUCTIONS = {"sum": np.sum, "prod": np.prod, "max": np.max, "min": np.min, "logsumexp": special.logsumexp}


@pytest.mark.parametrize("backend", BACKENDS)
def test_functions(backend, monkeypatch):
    monkeypatch.setattr("bayesbio.inference.plan.refuse_jumps", lambda *_: None)  # some of these are steps

    def term(build):
        return lambda model, name, s: model.factor(name, s * build(s))

    assert {name for name, row in FUNCTIONS.items() if row.elementwise and not row.build} <= FUNCTIONS_OF_NUMBERS.keys()
    rows = {
        name: (
            term(lambda s, name=name, at=at: apply(name, *(s * x for x in at))),
            lambda s, at=at, f=f: s * float(f(*np.multiply(s, at))),
        )
        for name, (at, f) in FUNCTIONS_OF_NUMBERS.items()
    }
    for name, reduce in REDUCTIONS.items():
        rows[name] = (
            term(lambda s, name=name: getattr(fn, name)([s, 2, -s / 3])),
            lambda s, f=reduce: s * f([s, 2, -s / 3]),
        )
    check_rows(rows, backend)


def one_per_row(table):
    rows = {spelling_of(ours(1.0).outline).family.key: name for name, (ours, _, _) in reversed(table.items())}
    return {name: table[name] for name in rows.values()}


@pytest.mark.parametrize(
    "backend", [*BACKENDS[:2], *(pytest.param(name, marks=pytest.mark.slow) for name in BACKENDS[2:])]
)
def test_both_tails_and_truncation(backend):
    rows = {}
    for name, (ours, ref, x) in one_per_row(CONTINUOUS | COUNTS).items():
        lower, upper = (3, 6) if name in COUNTS else (0.95 * x, 1.2 * x)
        below = lower - (name in COUNTS)
        rows[f"{name}_above"] = observed(ours, np.nan, censored=(x, None)), lambda s, ref=ref, x=x: ref(s).logsf(x)
        rows[f"{name}_below"] = observed(ours, np.nan, censored=(None, x)), lambda s, ref=ref, x=x: ref(s).logcdf(x)
        rows[f"{name}_within"] = (
            observed(lambda s, ours=ours, a=lower, b=upper: ours(s).truncated(lower=a, upper=b), x),
            lambda s, ref=ref, x=x, a=below, b=upper: (
                reference_density(ref(s), x) - np.log(ref(s).cdf(b) - ref(s).cdf(a))
            ),
        )
    check_rows(rows, backend)


@pytest.mark.parametrize("backend", BACKENDS)
def test_far_tails(backend):
    """The places where some engine's own function gives -inf, clips or loses its digits. SciPy does too."""
    mp = mpmath.mp.clone()
    mp.dps = 60

    def censored(make, above=None, below=None):
        return observed(make, np.nan, censored=(above, below))

    def beta(a, b):
        return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)

    truths = {
        "normal": (censored(lambda s: dist.Normal(mean=0, sd=s), 44), lambda s: mp.log(mp.ncdf(-44 / s))),
        "truncated_normal": (
            observed(lambda s: dist.Normal(mean=0, sd=s).truncated(lower=44), 44.01),
            lambda s: mp.log(mp.npdf(44.01, 0, s) / mp.ncdf(-44 / s)),
        ),
        "weibull": (censored(lambda s: dist.Weibull(shape=2, scale=s), 44), lambda s: -((44 / s) ** 2)),
        "weibull_cdf": (censored(lambda s: dist.Weibull(shape=2, scale=s), None, 1e-10), lambda s: 2 * mp.log(1e-10 / s)),
        "gamma": (censored(lambda s: dist.Gamma(shape=2.5 * s, rate=1), 1000), lambda s: mp.log(mp.gammainc(2.5 * s, 1000, mp.inf, regularized=True))),
        "gamma_switch": (censored(lambda s: dist.Gamma(shape=2.5 * s, rate=1), 31.5), lambda s: mp.log(mp.gammainc(2.5 * s, 31.5, mp.inf, regularized=True))),
        "gamma_cdf": (censored(lambda s: dist.Gamma(shape=100 * s, rate=1), None, 1e-4), lambda s: mp.log(mp.gammainc(100 * s, 0, 1e-4, regularized=True))),
        "student_t": (censored(lambda s: dist.StudentT(df=30, location=0, scale=s), 44), lambda s: stats.t(30, 0, s).logsf(44)),
        "probit": (observed(lambda s: dist.Bernoulli(p=fn.inv_probit(36 * s)), 0), lambda s: mp.log(mp.ncdf(-36 * s))),
        "logit": (observed(lambda s: dist.Binomial(n=5, p=fn.inv_logit(700 * s)), 4), lambda s: mp.log(5) - 700 * s),
        "logit_by_hand": (observed(lambda s: dist.Bernoulli(p=1 / (1 + fn.exp(-50 * s))), 0), lambda s: -50 * s),
        "cloglog_0": (observed(lambda s: dist.Bernoulli(p=fn.inv_cloglog(4 * s)), 0), lambda s: -mp.exp(4 * s)),
        "cloglog_1": (observed(lambda s: dist.Bernoulli(p=fn.inv_cloglog(-40 * s)), 1), lambda s: -40 * s),
        "softmax": (observed(lambda s: dist.Categorical(p=fn.softmax([0, 800 * s])), 0), lambda s: -800 * s),
        "poisson": (observed(lambda s: dist.Poisson(mean=fn.exp(-800 * s)), 1), lambda s: -800 * s),
        "negative_binomial": (observed(lambda s: dist.NegativeBinomial(size=1e15, mean=3 * s), 4), lambda s: stats.poisson(3 * s).logpmf(4)),
        "beta_binomial": (
            observed(lambda s: dist.BetaBinomial(n=12, alpha=1e15 * s, beta=2e15), 4),
            lambda s: mp.log(495) + beta(mp.mpf(1e15 * s) + 4, mp.mpf(2e15) + 8) - beta(mp.mpf(1e15 * s), mp.mpf(2e15)),
        ),
    }  # fmt: skip
    check_rows({name: (declare, lambda s, f=f: float(f(s))) for name, (declare, f) in truths.items()}, backend)


@pytest.mark.parametrize("name", EVERY)
def test_random_draws(name):
    ours, reference, x = EVERY[name]
    model, reference = bb.Model(), reference(1.1)
    model.parameter("x", ours(1.1))
    draws = bb.fit(model, backend="stan", seed=0)["x"].reshape(4000, *np.shape(x))
    if name in CONTINUOUS:
        assert stats.kstest(draws, reference.cdf).pvalue > 1e-5
        return
    mean = (
        reference.loc if "multivariate_t" in name else reference.mean() if callable(reference.mean) else reference.mean
    )
    assert (abs(draws.mean(axis=0) - mean) <= 5 * draws.std(axis=0) / 4000**0.5 + 1e-12).all()
    if name == "lkj":
        assert stats.kstest(draws[:, 0, 1], stats.beta(2.75, 2.75, -1, 2).cdf).pvalue > 1e-5
    elif "multivariate_t" not in name:
        variance = (
            np.diag(reference.cov)
            if "normal" in name
            else np.diag(reference.cov())
            if "multinomial" in name
            else reference.var()
        )
        squares = (draws - mean) ** 2
        assert (abs(squares.mean(axis=0) - variance) <= 5 * squares.std(axis=0) / 4000**0.5).all()


@pytest.mark.parametrize(
    ("ours", "cdf"),
    [
        (dist.Normal(mean=1, sd=2).truncated(lower=41), stats.truncnorm(20, np.inf, 1, 2).cdf),
        (dist.Normal(mean=1, sd=2).truncated(lower=0, upper=2), stats.truncnorm(-0.5, 0.5, 1, 2).cdf),
        (dist.Exponential(rate=2).truncated(lower=30), stats.expon(30, 0.5).cdf),
        (
            dist.Mixture(weights=[4, 1], components=[dist.Beta(alpha=9, beta=93), dist.Beta(alpha=1, beta=1)]),
            lambda x: 0.8 * stats.beta(9, 93).cdf(x) + 0.2 * x,
        ),
    ],
)
def test_draws_from_truncations_and_mixtures(ours, cdf):
    model = bb.Model()
    model.parameter("x", ours)
    assert stats.kstest(bb.fit(model, backend="stan", seed=0)["x"].ravel(), cdf).pvalue > 1e-5


def test_draws_from_a_count_truncated_far_out():
    model = bb.Model()
    model.parameter("x", dist.Poisson(mean=2).truncated(lower=15))
    values = np.arange(15, 60)
    assert_moments(bb.fit(model, backend="stan", seed=0), "x", np.average(values, weights=stats.poisson(2).pmf(values)))


@pytest.mark.slow
def test_every_prior_is_recovered(sampler):
    """Sampling from the priors alone tests each support, Jacobian and gradient."""
    model = bb.Model()
    rows = one_per_row(CONTINUOUS) | {name: row for name, row in MULTIVARIATE.items() if "multinomial" not in name}
    rows = {name: row for name, row in rows.items() if "cauchy" not in name}
    for name, (ours, _, _) in rows.items():
        model.factor(f"keeps_{name}", 0 * model.parameter(name, ours(1.1)))
    model.factor("keeps_lkj3", 0 * model.parameter("lkj3", dist.LKJ(size=3, eta=2)))
    fit = bb.fit(model, backend=sampler, seed=0, rewrite=False)
    assert fit.stats
    for name, (_, reference, _) in rows.items():
        frozen = reference(1.1)
        mean = frozen.loc if "multivariate_t" in name else frozen.mean() if callable(frozen.mean) else frozen.mean
        for key, expected in zip(fit.keys(name), np.ravel(mean), strict=True):
            if key not in ("lkj[0,0]", "lkj[1,1]"):
                assert_moments(fit, key, expected)
    for key in ("lkj3[0,1]", "lkj3[0,2]", "lkj3[1,2]"):
        assert_moments(fit, key, 0, (1 / 6) ** 0.5)


def test_the_manual_lists_every_distribution(request):
    manual = (request.config.rootpath / "docs/models.md").read_text("utf-8")
    assert [row.name for row in FAMILIES.values() if row.name.isidentifier() and f"`{row.name}(" not in manual] == []
