"""A student's own chains, read as a fit."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import bayesbio as bb
from bayesbio import dist
from bayesbio.cli import main

CODA = Path(__file__).parent / "analysis" / "coda"
DRAWS = np.random.default_rng(0).normal(size=(2, 50, 2)).round(6)


@pytest.fixture(scope="module")
def arms():
    model = bb.Model("arms")
    model.dimension("arm", ["placebo", "drug"])
    p = model.parameter("p", dist.Beta(alpha=1, beta=1), dims="arm")
    model.observe("y", dist.Binomial(n=20, p=p), dims="arm")
    model.derive("gain", p["drug"] - p["placebo"])
    return bb.fit(model, values={"y": [5, 12]}, backend="exact", seed=1, progress=False)


def rates(events=(5, 12)):
    return np.random.default_rng(1).beta(np.add(events, 1), np.subtract(21, events), (4, 1000, 2))


def write_coda(folder, draws, index="CODAindex.txt", chain="CODAchain{}.txt", end="\n"):
    length = draws.shape[1]
    (folder / index).write_text(f"p[1]\t1\t{length}{end}p[2]\t{length + 1}\t{2 * length}{end}", newline="")
    for number, each in enumerate(draws, 1):
        lines = (f"{at}\t{value:.9E}{end}" for column in each.T for at, value in enumerate(column, 501))
        (folder / chain.format(number)).write_text("".join(lines), newline="")
    return folder / index


def test_every_form_gives_the_same_draws(tmp_path):
    frames = [pd.DataFrame(each, columns=["p[1]", "p[2]"]) for each in DRAWS]
    long = pd.concat([frame.assign(chain=n, draw=range(50)) for n, frame in enumerate(frames)]).sort_values(["draw"])
    long.to_csv(tmp_path / "draws.csv")
    winbugs = write_coda(tmp_path, DRAWS, "run.ind", "run{}.out", "\r\n")
    sources = [{"p": DRAWS}, [{"p": each[None]} for each in DRAWS], frames, long, tmp_path / "draws.csv", winbugs]
    sources += [write_coda(tmp_path, DRAWS), [tmp_path / "run1.out", winbugs, tmp_path / "run2.out"]]
    for source in sources:
        assert_array_equal(bb.read_chains(source)["p"], DRAWS)
    assert_array_equal(bb.read_chains(DRAWS, names=["a", "b"], burn_in=10, thin=3)["b"], DRAWS[:, 10::3, 1])
    assert_array_equal(bb.read_chains(DRAWS[0], names=["a", "b"], rename={"b": "c"})["c"], DRAWS[:1, :, 1])
    assert_array_equal(bb.read_chains(DRAWS[..., 0], names="a")["a"], DRAWS[..., 0])


def test_matrices_keep_their_subscripts_in_any_order():
    keys = ["m[1,1]", "m[2,1]", "m[1,2]", "m[2,2]", "part[1,2]", "part[3,1]"]
    fit = bb.read_chains({key: DRAWS[..., 0] + place for place, key in enumerate(keys)})
    assert_array_equal(fit["m"][..., 1, 0], DRAWS[..., 0] + 1)
    assert_array_equal(fit["part[3,1]"], DRAWS[..., 0] + 5)


def test_columns_sorted_as_text_give_a_vector_in_its_own_order():
    draws = np.random.default_rng(0).normal(size=(20, 11))
    table = pd.DataFrame(draws, columns=[f"b[{at}]" for at in range(1, 12)]).sort_index(axis=1)
    assert_array_equal(bb.read_chains(table)["b"][0], draws)


def test_a_corner_constraint_is_no_stuck_chain():
    assert bb.read_chains({"b": rates() * [0, 1]}).converged
    assert "did not move" in bb.read_chains({"a": rates()[..., 0], "b": np.ones((4, 1000))}).verdict.problems[0]


def test_right_chains_agree_with_ours_and_wrong_ones_do_not(arms, tmp_path):
    right = bb.Comparison([bb.read_chains({"p": rates()}, like=arms), arms])
    assert right.agree is True
    assert bb.Comparison([arms, bb.read_chains({"p": rates((6, 12))}, like=arms)]).agree is False
    assert bb.Comparison([arms, bb.read_chains({"p[2]": rates()[..., 0]}, like=arms)]).agree is False
    assert "own agrees with the exact answer" in right.report(tmp_path / "page.html").read_text()
    with pytest.raises(bb.InputError, match="like=fit"):
        repr(bb.Comparison([arms, bb.read_chains({"p": rates()})]))


def test_no_model_is_made_up_for_them(tmp_path):
    loaded = bb.load(bb.read_chains({"p": rates(), "k": (rates()[..., 0] * 9).round()}).save(tmp_path / "own.nc"))
    assert_array_equal(loaded["p"], rates())
    text = repr(loaded) + loaded.report(tmp_path / "page.html").read_text()
    assert [word for word in ("Flat", "DiscreteUniform", "The prior", "Seed") if word in text] == []


def test_report_compares_and_diagnoses(arms, tmp_path, capsys):
    ours, index = str(arms.save(tmp_path / "ours.nc")), str(write_coda(tmp_path, rates()))
    assert main(["report", index, ours, "--diagnostics", "--json", "--monitor", "gain"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert (record["agree"], record["fits"][0]["diagnostics"]) == (True, None)
    assert record["fits"][1]["diagnostics"]["gelman_rubin"]["p[drug]"]["psrf"] == pytest.approx(1, abs=0.005)
    write_coda(tmp_path, rates((12, 5)))
    assert main(["report", ours, index, "--diagnostics"]) == 3
    assert "THE FITS DISAGREE" in capsys.readouterr().out
    assert main(["report", str(CODA / "CODAindex.txt"), "--diagnostics"]) == 3
    assert "1.260        1.757               1.090" in capsys.readouterr().out


@pytest.mark.skipif(not shutil.which("jags"), reason="needs JAGS")
def test_the_files_that_jags_writes(arms, tmp_path):
    (tmp_path / "m.bug").write_text(
        "model { for (i in 1:2) { y[i] ~ dbin(p[i], 20); p[i] ~ dbeta(1, 1) } gain <- p[2] - p[1] }"
    )
    (tmp_path / "d.R").write_text("y <- c(5, 12)\n")
    for chain in (1, 2):
        (tmp_path / f"{chain}.R").write_text(f'.RNG.name <- "base::Mersenne-Twister"\n.RNG.seed <- {chain}\n')
    script = (
        "model in m.bug\ndata in d.R\ncompile, nchains(2)\nparameters in 1.R, chain(1)\nparameters in 2.R, chain(2)\n"
    )
    script += "initialize\nupdate 500\nmonitor p\nupdate 100\nmonitor gain\nupdate 4000\ncoda *\nexit\n"
    (tmp_path / "run.cmd").write_text(script)
    subprocess.run(["jags", "run.cmd"], cwd=tmp_path, check=True, capture_output=True)
    fit = bb.read_chains(tmp_path / "CODAindex.txt", like=arms)
    assert fit["gain"] == pytest.approx(fit["p[drug]"] - fit["p[placebo]"], abs=1e-5)
    assert "601 to 4600" in fit.algorithm
    assert bb.Comparison([arms, fit]).agree is True


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (DRAWS, {}, "needs names="),
        ({"a": DRAWS[0]}, {}, "50 chains of 2 draws"),
        ({"a": DRAWS[0, :, 0], "b": DRAWS[0, 1:, 0]}, {}, "as many draws"),
        ({"a": [1, 2, np.nan, 4, 5]}, {}, "draw 3 of chain 1"),
        ({"a": DRAWS}, {"burn_in": 50}, "at least 4 draws"),
        ({"a": DRAWS}, {"rename": {"b": "c"}}, "Unknown quantity"),
        (CODA / "CODAchain1.txt", {}, "index file too"),
        (CODA / "absent.txt", {}, "Cannot read"),
    ],
)
def test_bad_chains_are_refused(source, options, message):
    with pytest.raises(bb.InputError, match=message):
        bb.read_chains(source, **options)


def test_damaged_coda_files_are_refused(tmp_path):
    index, chain = write_coda(tmp_path, DRAWS), tmp_path / "CODAchain2.txt"
    lines = chain.read_text().splitlines()
    for changed, message in ((lines[:-1], "has 99 draws"), ([*lines[:7], "508 0,5", *lines[8:]], "line 8")):
        chain.write_text("\n".join(changed))
        with pytest.raises(bb.InputError, match=message):
            bb.read_chains(index)


@pytest.mark.parametrize(
    "method", ["laplace", "maximum_likelihood", "marginal_likelihood", "as_prior", "update", "predict", "residuals"]
)
def test_what_needs_the_model_says_so(method):
    with pytest.raises(bb.InputError, match="without their model"):
        getattr(bb.read_chains({"p": rates()}), method)()


def test_chains_cost_the_fit_beside_them_none_of_its_results(arms, tmp_path, capsys):
    ours, index = str(arms.save(tmp_path / "ours.nc")), str(write_coda(tmp_path, rates()))
    assert main(["report", ours, index, "--influence", "--json"]) == 0
    fit, chains = json.loads(capsys.readouterr().out)["fits"]
    assert fit["influence"]["y[drug]"]["fitted"] == pytest.approx(20 * 13 / 22, rel=0.02)
    assert chains["influence"] == {"refused": "The chains came without their model."}
    assert main(["report", ours, index, "--rename", "p=q", "--json"]) == 0
    assert main(["report", ours, index, "--rename", "p=q", "--criteria"]) == 0
    assert "No table for --criteria: The chains came" in capsys.readouterr().out
    assert main(["report", index, "--criteria"]) == 2


def test_a_summary_takes_elements(arms):
    assert arms.summary("gain", "p['drug']")["mean"].to_dict() == pytest.approx(
        {"gain": 7 / 22, "p[drug]": 13 / 22}, abs=0.01
    )
    with pytest.raises(bb.InputError, match="argument of its own"):
        arms.summary(["gain"])
