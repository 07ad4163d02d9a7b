import io

import numpy as np
import pandas as pd
import pytest
from given_draws import fit_with
from matplotlib.text import Text
from scipy import special

import bayesbio as bb
from bayesbio import dist
from bayesbio.cli import main
from bayesbio.fields import survival
from bayesbio.report.figures import fonts

TRIAL = {"arm": list("abab"), "sex": list("FFMM"), "cured": [300, 450, 300, 320], "n": [1000] * 4}


@pytest.fixture(scope="module")
def trial():
    return bb.fit("cured | trials(n) ~ arm * sex", TRIAL, seed=1, progress=False)


def texts_of(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


def medians_of(axes):
    """The marked value of each labelled line of a forest plot."""
    labels = {tick.get_position()[1]: " ".join(tick.get_text().split()) for tick in axes.get_yticklabels()}
    return {labels[line.get_ydata()[0]]: line.get_xdata()[0] for line in axes.lines if line.get_marker() in "os"}


def test_coefficients_are_odds_ratios_on_a_log_axis_with_labels_in_words(trial):
    figure = trial.plot("forest")
    axes = figure.axes[0]
    assert (axes.get_xscale(), axes.get_xlabel()) == ("log", "Odds ratio (log scale)")
    assert medians_of(axes)["arm (b vs a)"] == pytest.approx((450 / 550) / (300 / 700), rel=0.03)
    assert "beta_" not in texts_of(figure)


def test_a_subgroup_plot_has_the_whole_sample_and_each_subgroup(trial):
    (axes,) = trial.effect("arm", by="sex").plot().axes
    expected = {"All rows (n = 4,000)": 770 / 600, "F (n = 2,000)": 1.5, "M (n = 2,000)": 320 / 300}
    assert medians_of(axes) == pytest.approx(expected, rel=0.02)
    (axes,) = trial.effect("arm", by="sex").plot(measure="difference").axes
    assert axes.get_xscale() == "linear"
    with pytest.raises(bb.InputError, match="measure"):
        trial.effect("arm").plot(measure="nnt")


def test_a_comparison_has_a_line_for_each_prior(trial):
    sceptical = bb.fit(trial.problem.name, TRIAL, prior="beta_arm ~ Normal(mean=0, sd=0.01)", seed=1, progress=False)
    (axes,) = bb.Comparison([trial, sceptical]).effect("arm", at={"sex": "F"}).plot(measure="ratio").axes
    assert list(medians_of(axes).values()) == pytest.approx([1.5, 1], abs=0.04)


def test_means_are_drawn_over_the_observed_proportions(trial):
    (axes,) = trial.means("arm", by="sex").plot().axes
    observed = [line.get_ydata().tolist() for line in axes.lines if line.get_marker() == "x"]
    fitted = [line.get_ydata() for line in axes.lines if line.get_marker() == "o"]
    np.testing.assert_allclose(observed, [[0.3, 0.45], [0.3, 0.32]])
    np.testing.assert_allclose(fitted, observed, atol=0.005)


def test_a_curve_is_the_models_mean():
    model = bb.Model()
    a, b = (model.parameter(name, dist.Normal(mean=0, sd=9)) for name in "ab")
    model.observe("y", dist.Bernoulli(logit=a + b * model.data("dose", description="dose given", unit="mg")))
    fit = fit_with(model, {"dose": np.arange(40), "y": np.arange(40) % 2}, a=-2, b=0.1)
    (axes,) = fit.plot("effects").axes
    x, y = axes.lines[-1].get_data()
    np.testing.assert_allclose(y, special.expit(-2 + 0.1 * x))
    assert (x.min(), x.max(), axes.get_xlabel()) == (0, 39, "dose given (mg)")


def test_survival_curves_are_drawn_over_kaplan_meier():
    data = {"time": [1, 2, 3, 4], "death": [1, 0, 1, 0], "arm": list("aabb")}
    fit = fit_with(survival.model("Surv(time, death) ~ arm", family="exponential"), data, intercept=-1, beta_arm=0)
    steps, curve = fit.effect("arm").plot("effects").axes[0].lines[:2]
    np.testing.assert_allclose(steps.get_data(), [[0, 1, 2], [1, 0.5, 0.5]])
    np.testing.assert_allclose(curve.get_ydata(), np.exp(-np.exp(-1) * curve.get_xdata()))


def test_the_command_writes_the_effect_everywhere(trial, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trial.save("fit.nc")
    outputs = ["--table", "t.csv", "--methods", "m.md", "--plot", "p.svg", "--plot-kind", "effects"]
    assert main(["report", "fit.nc", "--effect", "arm", "--by", "sex", *outputs]) == 0
    differences = pd.read_csv("t.csv").query("quantity == 'risk difference'")
    assert differences["median"].tolist() == pytest.approx([0.085, 0.15, 0.02], abs=0.005)
    assert (differences["2.5%"] < differences["median"]).all()
    assert "standardisation" in (tmp_path / "m.md").read_text()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("has_fonts", [True, False])
def test_labels_in_any_script_are_drawn_without_warnings(has_fonts, tmp_path, monkeypatch, caplog):
    if not has_fonts:
        monkeypatch.setattr(fonts, "_family_with", lambda _: fonts._LAST_RESORT)
    labels = ["治疗组", "العلاج", "उपचार", "θεραπεία"]
    model = bb.Model("試験")
    mean = model.parameter("mean", dist.Normal(mean=0, sd=1), dims="arm")[model.index("arm")]
    model.observe("y", dist.Normal(mean=mean, sd=1))
    fit = fit_with(model, {"arm": labels, "y": [1, 2, 3, 4]}, mean=np.random.default_rng(0).normal(size=(200, 4)))
    for kind, suffix in (("forest", "png"), ("effects", "pdf"), ("caterpillar", "svg")):
        figure = fit.plot(kind, path=tmp_path / f"plot.{suffix}")
        figure.savefig(io.BytesIO())
        assert all(label in texts_of(figure) for label in labels)
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
    if not has_fonts:
        assert "No font here" in texts_of(figure)
        assert labels[0] in (tmp_path / "plot.svg").read_text("utf-8")
