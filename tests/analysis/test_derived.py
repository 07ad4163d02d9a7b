"""Quantities that are added after the fit, and the groups that ArviZ reads. The data are simulated."""

import json

import numpy as np
import pytest
from given_draws import fit_with
from known_fits import stroke_fit
from scipy import stats

import bayesbio as bb
from bayesbio.cli import main

RNG = np.random.default_rng(0)
DATA = {"y": RNG.normal(size=12), "arm": list("abc") * 4, "g": np.repeat(["p", "q"], 6)}
BETA, EFFECTS = RNG.normal(size=(50, 2)), RNG.normal(size=(50, 2))


def mixed():
    return fit_with("y ~ arm + (1 | g)", DATA, intercept=1, beta_arm=BETA, sd_g=1, b_g=EFFECTS, sigma=1)


def bugs():
    text = "model { for (i in 1:2) { b[i] ~ dnorm(0, 1); y[i] ~ dnorm(b[i], 1) } }"
    return fit_with(bb.parse_bugs(text), {"y": [1, 2]}, b=BETA)


@pytest.mark.parametrize(
    ("make", "text", "expected"),
    [
        (mixed, "d = beta_arm[c] - beta_arm[b]", BETA[:, 1] - BETA[:, 0]),
        (mixed, "d <- exp(beta_arm + intercept)", np.exp(BETA + 1)),
        (mixed, "e = b_g - mean(b_g); d = max(e)", EFFECTS.max(axis=1) - EFFECTS.mean(axis=1)),
        (mixed, "d = max(b_g[p], 0) * (beta_arm[b] > 0)", EFFECTS[:, 0].clip(0) * (BETA[:, 0] > 0)),
        (mixed, "d = mu[2] - mean(y)", 1 + BETA[:, 0] + EFFECTS[:, 0] - DATA["y"].mean()),
        (bugs, "d = b[2] / b[1]", BETA[:, 1] / BETA[:, 0]),
        (bugs, "d = y - b + sum(b)", [1, 2] - BETA + BETA.sum(axis=1, keepdims=True)),
    ],
)
def test_the_draws_are_those_of_numpy_and_are_saved(make, text, expected, tmp_path):
    fit = make()
    assert fit.derive(text) is fit
    for each in (fit, bb.load(fit.save(tmp_path / "fit.nc"))):
        assert each["d"][0] == pytest.approx(expected)
        assert each.summary().loc[each.keys("d"), "median"].tolist() == pytest.approx(
            np.ravel(np.median(expected, axis=0))
        )
        assert each.idata.posterior["d"].shape == each["d"].shape


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("beta_arm[b] * 2", 'a plain name, "=" and an expression'),
        ("sigma = 2 * sd_g", "already uses the name sigma"),
        ("d = beta_armm[b]", "Did you mean 'beta_arm'"),
        ("d = beta_arm[z]", "Unknown element"),
        ("d = beta_arm + b_g", "do not have the same elements"),
        ("d = mean(sigma)", "a single number"),
        ("d = 2", "at least one"),
        ("d = sigma; d = 2 * d", "from itself"),
        ("d = Normal(mean=sigma, sd=1)", "a number that the fit gives"),
        ("d = sigma +", "ends too soon"),
    ],
)
def test_a_bad_definition_is_refused_and_changes_nothing(text, message):
    fit = mixed()
    with pytest.raises(bb.InputError, match=message):
        fit.derive(text)
    assert "d" not in fit.names


def test_a_name_may_be_defined_again_and_new_data_need_not_have_its_elements():
    fit = mixed().derive("d = mu[12]", "e = 2 * d").derive("d = b_g[q] + mu[12] - mu[12]")
    assert fit["e"][0] == pytest.approx(2 * EFFECTS[:, 1])
    assert fit.predict({"arm": ["a"], "g": ["new"]})["y"].shape == (50, 1)


def test_in_a_comparison_it_is_judged_and_plotted():
    fits = [bb.fit("stroke", seed=0, progress=False), stroke_fit()]
    comparison = bb.Comparison(fits)
    assert comparison.agree
    fits[0].derive("odds = theta / (1 - theta)")
    assert comparison.agree and "odds" in repr(comparison)
    comparison.derive("odds = theta / (1 - theta)")
    assert comparison.agree
    assert comparison.summary("odds")["mean"].tolist() == pytest.approx([19 / 132] * 2, abs=0.003)
    assert fits[1].prob("odds > 0.15") == pytest.approx(stats.betaprime(19, 133).sf(0.15), abs=0.035)
    assert any("odds" in axes.get_xlabel() + axes.get_title("left") for axes in comparison.plot().axes)


def test_from_the_command_line(tmp_path, capsys):
    options = ["--derive", "odds = theta / (1 - theta)", "--prob", "odds > 0.15", "--monitor", "odds", "--json"]
    saved = str(stroke_fit().save(tmp_path / "fit.nc"))
    for command in (["run", "stroke", "--seed", "1"], ["report", saved]):
        assert main([*command, *options]) == 0
        (record,) = json.loads(capsys.readouterr().out)["fits"]
        odds = record["summary"]["odds"]
        assert odds["mean"] == pytest.approx(19 / 132, abs=4 * odds["mcse_mean"])
        assert 0 < record["probabilities"]["odds > 0.15"] < 1


def test_arviz_checks_a_fit(tmp_path):
    import arviz as az

    y = np.r_[RNG.normal(2, 1, 20), np.nan]
    model = bb.Model()
    model.observe("y", bb.dist.Normal(mean=model.parameter("mu", bb.dist.Normal(mean=0, sd=0.5)), sd=1))
    fit = bb.fit(model, data={"y": y}, seed=0, progress=False)
    # Without y[i], mu has the precision 4 + 19.
    expected = stats.norm.cdf(y[:-1], (np.nansum(y) - y[:-1]) / 23, np.sqrt(1 + 1 / 23))
    assert az.loo_pit(fit.idata)["y"].values == pytest.approx(expected, abs=0.04)
    sensitivity = az.psense_summary(fit.idata, var_names=["mu"]).loc["mu", ["prior", "likelihood"]].tolist()
    assert sensitivity == pytest.approx(fit.sensitivity().iloc[0, :2].tolist(), abs=0.01)
    with az.from_netcdf(fit.save(tmp_path / "fit.nc")) as tree:
        assert az.plot_ppc_dist(tree, backend="none").viz["observed_dist"]
