"""The references are dense normal distributions, written out from the definitions."""

import json

import numpy as np
import pytest
from helpers import assert_moments, bugs, log_density, plan_of
from scipy import linalg, stats

import bayesbio as bb
from bayesbio import dist
from bayesbio.data import read
from bayesbio.data.dataset import Wanted
from bayesbio.fields import spatial
from bayesbio.model.evaluation.neighbours import map_scales
from bayesbio.model.evaluation.run import run

# A path of four with a chord, a pair, and an island.
LISTS = [[2, 3], [1, 3], [1, 2, 4], [3], [6], [5], []]
MAP = {"adj": [other for each in LISTS for other in each], "num": list(map(len, LISTS))}
W = np.array([[float(j + 1 in each) for j in range(7)] for each in LISTS])
Q = np.diag(W.sum(axis=1)) - W
ISLAND = np.diag([0, 0, 0, 0, 0, 0, 1.0])
Y = np.array([1.0, 0.2, -0.7, -1.5, 2.4, 1.1, -0.9])
INTRINSIC = "b[1:N] ~ car.normal(adj[], weights[], num[], tau); tau ~ dflat()T(0,)"


def test_the_power_of_tau_is_half_the_rank():
    path = {"adj": [2, 1, 3, 2], "num": [1, 2, 1], "weights": [1] * 4, "N": 3, "b": [-1, 0, 1]}
    low, high = log_density(plan_of(INTRINSIC, path), {"tau": [1, 4]})
    assert high - low == pytest.approx(-1.613706, abs=1e-6)
    pairs = {"adj": [2, 1, 4, 3], "num": [1] * 4, "weights": [1] * 4, "N": 4, "b": [1, 1, -1, -1]}
    low, high = log_density(plan_of(INTRINSIC, pairs), {"tau": [1, 4]})
    assert high - low == pytest.approx(np.log(4))


def test_the_proper_density_and_its_bounds():
    adjacent, num = W[:6, :6], W[:6, :6].sum(axis=1)
    data = {"adj": MAP["adj"], "num": num, "M": 1 / num, "C": np.repeat(1 / num, MAP["num"][:6]), "b": Y[:6]}
    program = """b[1:6] ~ car.proper(mu[], C[], adj[], num[], M[], tau, gamma); for (i in 1:6) { mu[i] <- 0.3 }
        tau ~ dunif(0, 9); gamma ~ dunif(low, high)
        low <- min.bound(C[], adj[], num[], M[]); high <- max.bound(C[], adj[], num[], M[])"""
    plan, points = plan_of(program, data), {"tau": [1, 4, 0.5], "gamma": [0, 0.9, -0.6]}
    expected = [
        stats.multivariate_normal.logpdf(Y[:6], np.full(6, 0.3), np.linalg.inv(tau * (np.diag(num) - gamma * adjacent)))
        for tau, gamma in zip(*points.values(), strict=True)
    ]
    assert np.diff(log_density(plan, points)) == pytest.approx(np.diff(expected))
    assert [plan.problem.bound.constants.arrays[name] for name in ("low", "high")] == pytest.approx([-1, 1])


def test_each_part_is_scaled_to_a_typical_variance_of_one():
    variances = np.diag(np.linalg.pinv(Q))
    expected = [*[stats.gmean(variances[:4]) ** 0.5] * 4, *[stats.gmean(variances[4:6]) ** 0.5] * 2, 1]
    assert map_scales(*(np.array(each, float) for each in MAP.values())) == pytest.approx(expected)


def covariance(kind, share):
    if kind == "car":
        return np.linalg.inv(np.diag(np.maximum(W.sum(axis=1), 1)) - share * W)
    intrinsic = np.linalg.pinv(Q)
    if kind == "icar":
        return intrinsic + ISLAND
    parts = (intrinsic[at, at] / stats.gmean(np.diag(intrinsic)[at]) for at in (slice(4), slice(4, 6)))
    return share * linalg.block_diag(*parts, 1) + (1 - share) * np.eye(7)


@pytest.mark.parametrize("kind", ["icar", "bym2", "car"])
def test_the_prior_of_each_term(kind):
    """Both the log density and the effect are simple in the sampled field, so its covariance follows exactly."""
    plan = plan_of(bb.formula(f"y ~ 0 + {kind}(row)", priors={"sigma": dist.Flat(lower=0)}), {"y": Y, **MAP})
    fields = [step.name for step in plan.program.parameters if step.name.startswith("b_")]
    size = 7 * len(fields)

    def at(points):
        fixed = {name: np.full(len(points), value) for name, value in (("sigma", 1e9), (f"sd_{kind}", 2.0))}
        return (
            fixed
            | {f"rho_{kind}": np.full(len(points), 0.6)}
            | dict(zip(fields, np.hsplit(points, len(fields)), strict=True))
        )

    eye = np.eye(size)
    sums = (eye[:, None] + eye).reshape(-1, size)
    both, single, none = (log_density(plan, at(points)) for points in (sums, eye, 0 * eye))
    precision = single[:, None] + single - both.reshape(size, size) - none
    effects = run(plan.program, {p.name: at(eye)[p.name] for p in plan.program.parameters}).variables[f"b_{kind}"]
    assert effects.T @ np.linalg.inv(precision) @ effects == pytest.approx(4 * covariance(kind, 0.6), abs=1e-6)


@pytest.mark.slow
def test_a_geobugs_program_on_a_map_in_parts(engine):
    program = """b[1:7] ~ car.normal(adj[], weights[], num[], tau); tau ~ dgamma(3, 2)
        for (k in 1:10) { weights[k] <- 1 }; for (i in 1:7) { y[i] ~ dnorm(b[i], 1) }"""
    fit = bb.fit(bugs(program), data={"y": Y, **MAP}, backend=engine, seed=0, progress=False)
    basis, taus = linalg.null_space(np.ones((1, 6))), np.linspace(0.002, 20, 4000)
    precisions, score = taus[:, None, None] * (basis.T @ Q[:6, :6] @ basis) + np.eye(5), basis.T @ Y[:6]
    means = np.linalg.inv(precisions) @ score
    logs = stats.gamma.logpdf(taus, 3, scale=0.5) + 2 * np.log(taus) - np.linalg.slogdet(precisions)[1] / 2
    weights = np.exp(logs + means @ score / 2)
    assert fit.converged
    assert_moments(fit, "tau", np.average(taus, weights=weights))
    assert_moments(fit, "b[5]", np.average(means @ basis[4], weights=weights))
    assert not fit["b[7]"].any()


def test_labels_find_their_areas_and_a_saved_fit_keeps_its_map(tmp_path):
    order = [3, 0, 6, 5, 1, 2]  # one area has no data
    model = bb.formula(
        "y ~ 0 + icar(area)", priors=dict.fromkeys(("sigma", "sd_icar"), dist.Uniform(lower=0.999, upper=1))
    )
    fit = bb.fit(model, data=[{"y": Y[order], "area": np.add(order, 1)}, MAP], seed=0, progress=False)
    prior = covariance("icar", 1)
    gain = prior[:, order] @ np.linalg.inv(prior[np.ix_(order, order)] + np.eye(6))
    means, sds = gain @ Y[order], np.diag(prior - gain @ prior[order]) ** 0.5
    fit = bb.load(fit.save(tmp_path / "fit.nc"))
    assert spatial.exceedance(fit, 0, "b_icar").to_numpy() == pytest.approx(stats.norm.sf(0, means, sds), abs=0.04)
    at_the_mean = stats.norm.logpdf(Y[order], fit["b_icar"].mean(axis=(0, 1))[order], fit["sigma"].mean())
    assert fit.criteria()["d_hat"] == pytest.approx(-2 * at_the_mean.sum(), rel=1e-9)
    assert "b_icar_raw" not in repr(fit).partition("Convergence")[0]
    assert len(fit.plot("map").axes) == 4
    with pytest.raises(bb.InputError, match="does not match the map"):
        bb.fit(model, data=[{"y": [1, 2], "area": [1, 9]}, MAP])


def test_every_format_gives_the_same_map(tmp_path):
    squares = [[(x, 0), (x + 1, 0), (x + 1, 1), (x, 1)] for x in (0, 1, 2, 5)]
    features = [{"properties": {}, "geometry": {"type": "Polygon", "coordinates": [each]}} for each in squares]
    outlines = "".join(
        f"a{k}\t{x}\t{y}\n" + "NA NA NA\n" * ((x, y) == each[-1]) for k, each in enumerate(squares) for x, y in each
    )
    texts = {
        "map.txt": "list(num = c(1, 2, 1, 0), adj = c(2, 1, 3, 2))",
        "map.gal": "0 4 name id\r\n4 0\r\n\r\n2 2\r\n3 1\r\n1 1\r\n2\r\n3 1\r\n2\r\n",
        "edges.csv": "To,From,Remark\n2,3,\n2,1,a bridge\n1,2,\n,4,\n",
        "map.geojson": json.dumps({"features": features}),
        "polygons.txt": f"map:4\nXscale:1000\n1 a0\n2 a1\n3 a2\n4 a3\n{outlines}END\n",
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text, newline="")
        result = read(tmp_path / name, Wanted(frozenset({"adj", "num"})))
        assert [result[key].cells.tolist() for key in ("adj", "num")] == [[2, 1, 3, 2], [1, 2, 1, 0]], name
    assert len(read(bb.case("sids").data.map)["adj"].cells) == 2 * 245  # as libpysal's queen contiguity has


@pytest.mark.parametrize(
    ("adj", "num", "cause"),
    [
        ([2, 3, 2], [1, 1, 1], "Area 1 of the map has the neighbour 2, which does not"),
        ([2, 1, 4, 2], [1, 2, 1], "holds 4"),
        ([2, 1, 3, 2], [1, 1, 1], "adds up to 3, not 4"),
        ([2, 1, 2, 3], [1, 2, 1], "its own neighbour"),
        ([2, 1], [1, 1], "3 rows, but the map has 2"),
    ],
)
def test_a_faulty_map(adj, num, cause):
    with pytest.raises(bb.InputError, match=cause):
        bb.fit("y ~ icar(row)", data={"y": [1, 2, 4], "adj": adj, "num": num})


def test_a_case_lends_its_map_to_data_that_have_none():
    scotland, counts = bb.case("scotland"), {"observed": [1, 5, 2], "expected": [2, 3, 2], "aff": [0, 1, 0.5]}
    with pytest.raises(bb.InputError, match="the map has 56 areas"):
        bb.code(scotland, "stan", data=counts)
    assert plan_of(scotland, counts | spatial.lattice(1, 3)).problem.bound.shapes["b_bym2"] == (3,)
