import json
from dataclasses import replace

import pytest
from scipy import stats

import bayesbio as bb
from bayesbio import fn
from bayesbio.cli import main
from bayesbio.registry.case import now

QUICK = ["stroke", "coal-mining", "side-effect"]


def statuses(case, *figures):
    return [check.status for check in bb.verify(replace(bb.case(case), figures=figures))]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bb.Figure("a", "mean", "theta", 0.12), "in quotes"),
        (lambda: bb.Figure("a", "mean", "theta", "0,12"), "in quotes"),
        (lambda: bb.Erratum(0.12, "why"), "in quotes"),
        (lambda: bb.Figure("a", "meen", "theta", "0.12"), "Did you mean 'mean'"),
        (lambda: statuses("stroke", bb.Figure("a", "mean", "teta", "0.12")), "Did you mean 'theta'"),
        (lambda: statuses("stroke", bb.Figure("a", "mode", "theta", "0.9")), "Only an integer quantity"),
    ],
)
def test_a_figure_that_cannot_be_checked_is_refused(make, message):
    with pytest.raises(bb.InputError, match=message):
        make()


def test_only_the_mode_passes_for_the_mode():
    figures = [bb.Figure("a", "mode", "change_year", year) for year in ("1891", "1890", "1891.5")]
    assert statuses("coal-mining", *figures) == ["match", "differs", "differs"]


@pytest.mark.parametrize(
    ("options", "truth"),
    [
        ({"of": "theta", "level": 0.5}, stats.beta(19, 133).ppf(0.75)),
        ({"of": "theta", "values": {"events": 20}}, stats.beta(29, 123).ppf(0.975)),
        ({"of": "root", "derived": lambda model: fn.sqrt(model["theta"])}, stats.beta(19, 133).ppf(0.975) ** 0.5),
    ],
)
def test_other_levels_data_and_quantities(options, truth):
    figures = [bb.Figure("a", "upper", published=f"{value:.3f}", **options) for value in (truth, truth + 0.01)]
    assert statuses("stroke", *figures) == ["match", "differs"]


def test_the_command_prints_every_figure_within_80_columns(capsys):
    assert main(["verify", *QUICK, "--json"]) == 0
    checks = json.loads(capsys.readouterr().out)["checks"]
    assert len(checks) == sum(len(now(bb.case(name).figures)) for name in QUICK)
    assert checks[0].keys() >= {"case", "example", "figure", "published", "ours", "status"}
    assert main(["verify", *QUICK]) == 0
    assert max(map(len, capsys.readouterr().out.splitlines())) <= 80


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_the_command_exits_with_3_on_a_wrong_model(options, capsys, monkeypatch):
    ibbens = bb.case("ibbens")
    wrong = ibbens.model.with_likelihood(cholesterol=bb.dist.Normal(mean=ibbens.model["mu"], variance=119.5))
    monkeypatch.setattr("bayesbio.api.calls.case", lambda _: replace(ibbens, model=wrong))
    assert main(["verify", "ibbens", *options]) == 3
    assert "differs" in capsys.readouterr().out


def test_no_figure_stands_under_the_heading_of_another_fit(capsys):
    main(["verify", "stroke"])
    default = capsys.readouterr().out.partition("\n(")[0]
    assert "P(theta > 0.2)" in default
