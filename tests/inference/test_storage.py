import errno
import os

import arviz as az
import h5py
import numpy as np
import pytest
from helpers import bugs
from scipy import stats

import bayesbio as bb
from bayesbio import dist
from bayesbio.inference.saving.files import atomically

NA = np.nan


def awkward():
    model = bb.Model("awkward <b>")
    site = model.index("site/ward")
    draw = model.parameter("draw", dist.Normal(mean=0, sd=2), dims="site/ward")
    model.observe("y", dist.Normal(mean=draw[site] + model.parameter("chain", dist.Normal(mean=0, sd=1)), sd=1))
    return bb.fit(model, data={"site/ward": ["é, 1", "[b]", "é, 1"], "y": [1, NA, 3]}, seed=0, draws=50)


def censored():
    program = "r ~ dgamma(2, 1); a[1] <- 1; a[2] <- r; for (i in 1:4) { t[i] ~ dexp(r) C(c[i], ) }"
    return bb.fit(bugs(program), data={"t": [1, NA, NA, 2], "c": [0, 3, NA, 0]}, seed=0, draws=50)


@pytest.mark.parametrize(
    "make",
    [awkward, censored, lambda: bb.fit("coal-mining", draws=50), lambda: bb.fit("stroke", backend="stan", draws=20)],
)
def test_a_fit_comes_back_whole(make, tmp_path):
    fit = make()
    again = bb.load(fit.save(tmp_path / "fit.nc"))
    assert again.table == fit.table
    assert repr(again) == repr(fit)
    assert (again.problem.declaration, again.settings, again.versions) == (
        fit.problem.declaration,
        fit.settings,
        fit.versions,
    )
    assert again.predict().table == fit.predict().table
    assert len(az.summary(az.from_netcdf(tmp_path / "fit.nc"))) == len(fit.table)


def test_arviz_sees_labels_and_only_real_observations():
    tree = (fit := awkward()).idata
    assert list(tree["posterior"]["site_ward"].values) == ["[b]", "é, 1"]
    centre = fit["draw[é, 1]"] + fit["chain"]
    np.testing.assert_allclose(tree["log_likelihood"]["y"], stats.norm(centre[..., None]).logpdf([1, 3]))
    assert list(tree["observed_data"]["y"].values) == [1, 3]
    assert az.loo(bb.fit("ibbens", seed=0).idata).n_data_points == 50


def test_a_file_says_what_must_be_known_of_it(tmp_path):
    attributes = az.from_netcdf(bb.fit("ibbens", backend="numpyro", draws=20).save(tmp_path / "fit.nc")).attrs
    assert attributes["converged"].startswith("NO")
    assert "Surrogate data" in attributes["data"]


def test_files_that_cannot_be_loaded(tmp_path):
    path = bb.fit("stroke", draws=10).save(tmp_path / "fit.nc")
    (tmp_path / "cut.nc").write_bytes(path.read_bytes()[:3000])
    az.from_dict({"posterior": {"x": np.zeros((2, 5))}}).to_netcdf(tmp_path / "other.nc", engine="h5netcdf")
    with h5py.File(path, "r+") as file:
        file.attrs["bayesbio_format"] = 99
    for name, message in {
        "cut": "damaged",
        "other": "not saved by bayesbio",
        "fit": "newer bayesbio",
        "no": "not exist",
    }.items():
        with pytest.raises(bb.InputError, match=message):
            bb.load(tmp_path / f"{name}.nc")


def test_a_failed_write_loses_nothing(tmp_path):
    (path := tmp_path / "fit.nc").write_text("precious")
    with pytest.raises(bb.EngineError, match="No space"), atomically(path) as temporary:
        temporary.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("fit.nc", "precious")]


def test_a_file_that_was_replaced_gives_the_new_fit_while_arviz_holds_the_old_one(tmp_path):
    path = bb.fit("stroke", draws=10).save(tmp_path / "fit.nc")
    with az.from_netcdf(path):
        bb.fit("stroke", prior="flat", draws=10).save(path)
        assert bb.load(path).table["theta"]["mean"] == pytest.approx(11 / 52)


def test_numpy_numbers_and_the_home_folder(tmp_path, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    bb.fit("stroke", seed=np.int64(3), level=np.float32(0.5), draws=10).save("~/fit.nc")
    again = bb.load("~/fit.nc")
    assert (again.settings.seed, again.level) == (3, 0.5)


@pytest.mark.skipif(os.name != "posix", reason="permission bits")
def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "fit.nc").touch(mode=0o600)
    with atomically(path) as temporary:
        temporary.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_paths_of_the_wrong_kind(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(bb.EngineError, match="Cannot write"), atomically(tmp_path / "file" / "fit.nc") as temporary:
        temporary.write_text("new")
    with pytest.raises(bb.InputError, match="Cannot read"):
        bb.load(tmp_path)
