import json
import subprocess
import sys

import pytest
from known_fits import stroke_fit
from scipy import stats

import bayesbio as bb
from bayesbio.cli import main

EXACT = ("--backend", "exact", "--seed", "1")


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        result, (out, err) = main(arguments), capsys.readouterr()
        assert result == status, err
        return json.loads(out) if "--json" in arguments and out else out if out else err

    return run


@pytest.fixture
def no_sampling(monkeypatch):
    monkeypatch.setattr("bayesbio.inference.comparison.fit", lambda *_: pytest.fail("sampling began"))


def test_compare_holds_an_engine_to_the_exact_answer(command):
    record = command("compare", "stroke", *EXACT, "--backend", "stan", "--prob", "theta > 0.2", "--json")
    exact, stan = record["fits"]
    truth = stats.beta(19, 133)
    assert (record["format"], record["agree"], record["agreement"][0]["reference"]) == (1, True, "exact")
    assert exact["probabilities"]["theta > 0.2"] == pytest.approx(truth.sf(0.2), rel=1e-5)
    assert exact["summary"]["theta"]["mcse_mean"] is None
    assert stan["summary"]["theta"]["mean"] == pytest.approx(0.125, abs=5 * stan["summary"]["theta"]["mcse_mean"])
    assert set(stan["criteria"].values()) == {None}


def test_too_few_draws_are_marked_and_exit_3(command):
    record = command("compare", "stroke", *EXACT, "--backend", "stan", "--draws", "20", "--json", status=3)
    assert record["agree"] is None
    assert [fit["converged"] for fit in record["fits"]] == [True, False]


def test_intervals_are_labelled_and_follow_the_level(command):
    text = command("run", "stroke", *EXACT, "--level", "0.9")
    assert "90% equal-tailed credible intervals" in text
    assert "{:.4f}  {:.4f}".format(*stats.beta(19, 133).ppf([0.05, 0.95])) in text
    assert "95% HPD credible intervals" in command("run", "stroke", *EXACT, "--hpd")


def test_several_priors_bring_the_sensitivity_checks(command):
    text = command("compare", "stroke", *EXACT, "--prior", "ecass2", "--prior", "flat", "--prior", "expert")
    assert max(map(len, text.splitlines())) <= 80
    assert "Sensitivity" in text
    assert f"{17.2 / 113.4:.4f}" in text
    (record,) = command("run", "osteoporosis", *EXACT, "--sensitivity", "--json")["priors"]
    assert record["improper"].keys() == {"beta0", "beta1", "sigma2"}
    assert record["prior_predictive"] == {}


def test_prediction_from_values_and_from_a_file(command, tmp_path):
    (fit,) = command("run", "stroke", *EXACT, "--predict", "n=50", "--json")["fits"]
    row = fit["prediction"]["events"]
    assert row["mean"] == pytest.approx(stats.betabinom(50, 19, 133).mean(), abs=5 * (row["mcse_mean"] or 1e-6))
    (tmp_path / "new.csv").write_text("bmi\n30\n")
    text = command("run", "osteoporosis", *EXACT, "--predict", "new.csv")
    title = "Prediction at new.csv, with 95% equal-tailed prediction intervals [surrogate data]"
    assert title in " ".join(text.split())


def test_saved_fits_report_what_the_run_did(command, tmp_path):
    outputs = ("--out", "fit.nc", "--plot", "fit.png", "--report", "fit.html")
    first = command("compare", "stroke", *EXACT, "--prior", "ecass2", "--prior", "flat", *outputs, "--json")
    assert {path.name for path in tmp_path.iterdir()} == {"fit-ecass2.nc", "fit-flat.nc", "fit.png", "fit.html"}
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    again = command("report", "fit-ecass2.nc", "fit-flat.nc", "--json")
    assert [fit["summary"] for fit in again["fits"]] == [fit["summary"] for fit in first["fits"]]
    assert "80% equal-tailed" in command("report", "fit-flat.nc", "--level", "0.8")


def test_disagreement_exits_3(command):
    stroke_fit("pymc").save("a.nc")
    stroke_fit("stan", seed=1, shift=0.0267 / 4).save("b.nc")
    record = command("report", "a.nc", "b.nc", "--json", status=3)
    assert record["agree"] is False
    assert all(fit["converged"] for fit in record["fits"])


@pytest.mark.usefixtures("no_sampling")
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--report", "absent/page.html"], "absent does not exist"),
        (["--report", "data.csv"], "must end in .html"),
        (["--out", "folder.nc"], "it is a folder"),
        (["--out", ""], "must end in .nc"),
        (["--plot", "figure.gif"], "must end in .png"),
        (["--plot", "x" * 300 + ".png"], "too long"),
        (["--plot", "a.png", "--plot-kind", "traces"], "Did you mean 'trace'"),
        (["--plot-kind", "trace"], "needs --plot"),
        (["--prob", "thetta > 1"], "Unknown quantity"),
        (["--level", "95"], "between 0 and 1"),
        (["--level", "0"], "between 0 and 1"),
        (["--predict", "absent.csv"], "absent.csv"),
        (["--predict", "m=50"], "'m'"),
        (["--predict", "n=-1"], "zero or more"),
    ],
)
def test_bad_options_are_refused_before_sampling(command, tmp_path, options, cause):
    (tmp_path / "folder.nc").mkdir()
    assert cause in command("run", "stroke", *options, status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["folder.nc"]


def test_an_output_that_fails_costs_neither_the_others_nor_an_older_file(command, tmp_path):
    (tmp_path / "old.png").write_text("older")
    text = command("run", "stroke", *EXACT, "--plot", "old.png", "--plot-kind", "trace", "--out", "fit.nc", status=2)
    assert "0.1250" in text
    assert bb.load("fit.nc").backend == "exact"
    assert (tmp_path / "old.png").read_text() == "older"


@pytest.mark.parametrize("case", [case.name for case in bb.cases()])
def test_show_fits_80_columns(command, case):
    text = command("show", case)
    assert max(map(len, text.splitlines())) <= 80
    assert f"Data ({bb.case(case).variant()[1].origin})" in text


def test_show_takes_a_bugs_file_without_its_data(command, tmp_path):
    (tmp_path / "m.bug").write_text("model { mu ~ dflat()\n for (i in 1:N) { y[i] ~ dnorm(mu, 4) } }")
    text = command("show", "m.bug")
    assert "mu ~ Flat()  [improper]" in text
    assert "so sd = 0.5  for i in 1:N" in text


def test_show_gives_latex_under_the_chosen_prior(command):
    text = command("show", "stroke", "--latex", "--prior", "theta ~ Beta(alpha=2, beta=8)")
    assert text.startswith("%")
    assert r"\theta & \sim \text{Beta}(2, 8)" in text


@pytest.mark.parametrize(
    ("arguments", "allowed"), [(["--help"], []), (["list"], ["numpy"]), (["run", "stroke", *EXACT], ["numpy"])]
)
def test_nothing_heavy_is_loaded_unless_it_is_needed(arguments, allowed):
    heavy = ["numpy", "pandas", "matplotlib", "arviz_stats", "xarray", "jinja2", "scipy.stats"]
    script = f"import sys, bayesbio.cli as c; c.main({arguments}); print([m for m in {heavy} if m in sys.modules])"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert result.stdout.splitlines()[-1] == str(allowed)
