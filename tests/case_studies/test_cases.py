import json
from dataclasses import replace

import numpy as np
import pytest

import bayesbio as bb
from bayesbio import dist

HEADLINE = ["stroke", "ibbens", "caries", "osteoporosis", "coal-mining"]
WITH_FIGURES = [case.name for case in bb.cases() if case.figures]
WITH_BOOK_DATA = [
    name
    for name in WITH_FIGURES
    for case in [bb.case(name)]
    if any(each.data.book_file for each in (case, *case.variants.values()) if isinstance(each.data, bb.Data))
]


def differing(checks):
    assert checks
    return [check for check in checks if check.status == "differs"]


@pytest.mark.parametrize("case", ["stroke", "coal-mining", "kaldor", "side-effect"])
def test_the_published_figures_of_some_quick_cases(case):
    assert differing(bb.verify(case, progress=False)) == []


@pytest.mark.slow
@pytest.mark.parametrize("case", WITH_FIGURES)
def test_the_published_figures(case):
    assert differing(bb.verify(case, seed=0, progress=False)) == []


@pytest.mark.slow
@pytest.mark.parametrize("case", WITH_BOOK_DATA)
def test_the_published_figures_on_the_real_data(case, book_data):
    checks = bb.verify(case, book_data=book_data, seed=0, progress=False)
    assert differing(checks) == []
    assert "real" in {check.data for check in checks}


@pytest.mark.slow
@pytest.mark.parametrize("case", ["stroke", "coal-mining"])
def test_every_engine_gives_the_figures(case, engine):
    assert differing(bb.verify(case, backends=engine, seed=0)) == []


@pytest.mark.slow
@pytest.mark.parametrize(("case", "prior"), [(name, prior) for name in HEADLINE for prior in bb.case(name).priors])
def test_the_translation_of_every_headline_prior(case, prior, engine):
    checks = bb.check_translation(case, prior=prior, backends=engine)
    assert checks
    assert all(check.equal and check.points == 10 for check in checks)


@pytest.mark.parametrize("backend", ["exact", "stan"])
def test_verify_passes_for_any_seed_and_fails_on_a_wrong_prior(backend):
    stroke = bb.case("stroke")
    for seed in range(3):
        assert differing(bb.verify(stroke, backends=backend, seed=seed)) == []
    wrong = replace(stroke, model=stroke.model.with_priors(theta=dist.Beta(alpha=8, beta=92)))
    assert "mean of theta" in [check.figure for check in differing(bb.verify(wrong, backends=backend, seed=0))]


def test_an_erratum_must_hold_and_missing_data_are_said_to_be_missing():
    figures = [
        bb.Figure("a", "mean", "theta", "2.3", erratum=bb.Erratum("2.2429", "9761 / 4352")),
        bb.Figure("b", "mean", "theta", "2.3", erratum=bb.Erratum("2.25", "a wrong correction")),
        bb.Figure("c", "mean", "theta", "2.24", needs_data=True),
    ]
    checks = bb.verify(replace(bb.case("caries"), figures=figures))
    assert [check.status for check in checks] == ["erratum", "differs", "needs-data"]


def test_the_surrogates_have_the_printed_statistics():
    intake, counts, bones = (bb.case(name).data.values() for name in ("ibbens", "caries", "osteoporosis"))
    assert (len(x := intake["cholesterol"]), x.mean(), x.std(ddof=1)) == pytest.approx((50, 318, 119.5), rel=1e-12)
    assert (len(x := counts["dmft"]), x.sum(), round(x.var(ddof=1), 2)) == (4351, 9758, 7.93)
    line, squares = np.polyfit(bones["bmi"], bones["tbbmc"], 1, full=True)[:2]
    assert (len(bones["bmi"]), *line, squares[0] / 232) == pytest.approx((234, 0.0404, 0.813, 0.0830), rel=1e-10)


def test_a_surrogate_is_only_simulated_data_under_another_model():
    case = bb.case("osteoporosis")
    line = case.model["beta0"] + case.model["beta1"] * case.model["bmi"]
    robust = case.model.with_likelihood(tbbmc=dist.StudentT(df=4, location=line, scale=case.model["sigma2"] ** 0.5))
    assert case.data.origin_under(robust.declaration) == "simulated"
    assert bb.fit("osteoporosis", prior="vague").problem.data.origin == "surrogate"
    assert "Simulated data" in repr(bb.fit("caries/negative-binomial"))


def test_the_coal_counts_are_those_of_the_dates_in_boot():
    counts = json.loads(bb.case("coal-mining").data.values.read_text())
    by_year = dict(zip(counts["year"], counts["disasters"], strict=True))
    assert (list(by_year), sum(by_year.values())) == (list(range(1851, 1963)), 191)
    assert (sum(counts["disasters"][:41]), by_year[1941], by_year[1942]) == (127, 3, 3)


def test_the_real_files_load_as_they_are(book_data):
    bones = bb.fit("osteoporosis", data=book_data / "osteop.txt")
    assert [round(bones.table["beta0"]["mean"], 3), round(bones.table["beta1"]["mean"], 4)] == [0.813, 0.0404]
    teeth = bb.fit("caries", data=book_data / "dmft.txt", columns={"dmft": "Y"})
    assert teeth.table["theta"]["mean"] == pytest.approx(9761 / 4352)
    assert not teeth.problem.data.caveat


def test_a_folder_without_the_file_is_an_error(tmp_path):
    with pytest.raises(bb.InputError, match=r"needs osteop\.txt"):
        bb.fit("osteoporosis", book_data=tmp_path)
