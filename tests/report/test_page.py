import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from known_fits import fit_of, grouped_fits, problem_of, stroke_fit
from matplotlib.text import Text

import bayesbio as bb
from bayesbio import dist
from bayesbio.report.figures import KINDS
from bayesbio.report.labels import colour

HOSTILE = '<script>alert("x")</script> & $\\frac{$ {{ 7 * 7 }}'


class Page(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.addresses, self.words = set(), [], []
        self.feed(markup)
        self.text = " ".join("".join(self.words).split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.words.append(data)

    @property
    def pictures(self):
        """The text of each figure."""
        sources = (base64.b64decode(each.partition(",")[2]) for each in self.addresses if each.startswith("data:"))
        return [" ".join(" ".join(ElementTree.fromstring(source).itertext()).split()) for source in sources]


def page_of(shown, tmp_path, **options):
    return Page(shown.report(tmp_path / "page.html", **options).read_text("utf-8"))


def texts_of(figure):
    return " ".join(" ".join(text.get_text() for text in figure.findobj(Text)).split())


def test_the_page_is_whole_and_needs_no_network(tmp_path):
    fits = [
        stroke_fit(backend, prior, seed)
        for prior in ("ecass2", "flat")
        for seed, backend in enumerate(["pymc", "stan"])
    ]
    page = page_of(bb.Comparison(fits), tmp_path, prob=["theta > 0.2"])
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    assert "math" in page.tags
    assert not page.tags & {"script", "link"}
    assert len(page.pictures) == 8
    for expected in (
        "How likely is a brain",
        "Example II.1",
        "P(theta > 0.2)",
        "pymc and stan agree",
        "Seed: 7",
        "HPD",
    ):
        assert expected in page.text
    for engine in ("pymc", "numpyro", "stan"):
        assert " ".join(bb.code("stroke", engine).split()) in page.text


def test_users_text_stays_text(tmp_path):
    model, rng = bb.Model(HOSTILE), np.random.default_rng(0)
    group = model.index("<b>group")
    effect = model.parameter("<i>$a", dist.Normal(mean=0, sd=1), dims="<b>group", description=HOSTILE, unit="$ per $")
    model.observe("y", dist.Normal(mean=effect[group], sd=1), description=HOSTILE)
    data = bb.Data(values={"<b>group": ["<img src=x>", "$_$"], "y": [0, 1]}, origin="simulated", source=HOSTILE)
    fit = fit_of(problem_of(model, data=data), {"<i>$a": rng.normal(size=(4, 500, 2))})
    case = bb.Case(name="c", question=HOSTILE, text=HOSTILE, model=model, data=data)
    page = page_of(fit, tmp_path)
    for each in (page, *(Page(shown._repr_html_()) for shown in (fit, model, case, bb.Comparison([fit])))):
        assert not each.tags & {"script", "i"}
        assert "x" not in each.addresses
        assert HOSTILE in each.text
    assert any("<i>$a[$_$]" in picture for picture in page.pictures)


def test_every_figure_carries_the_caveat_and_the_failure():
    draws = np.random.default_rng(0).gamma(29, 1 / 11, (4, 200, 1))
    fit = fit_of(problem_of("caries/first-ten"), {"theta": draws}, diverging=5)
    for kind in KINDS.keys() - {"cross-correlation", "path", "caterpillar", "shrinkage", "map", "effects"}:
        text = texts_of(fit.plot(kind))
        assert "Surrogate data" in text, kind
        assert "NOT CONVERGED" in text, kind


def test_a_flat_prior_breaks_nothing(tmp_path):
    model = bb.parse_bugs("model { mu ~ dflat(); for (i in 1:2) { y[i] ~ dnorm(mu, 1) } }")
    fit = fit_of(problem_of(model, data={"y": [1, 3]}), {"mu": np.random.default_rng(0).normal(2, 0.7, (4, 500, 1))})
    page = page_of(fit, tmp_path)
    assert "The prior of mu is improper." in page.text
    assert "fori=1,\u2026,2" in "".join(page.text.split())
    assert any("improper prior" in picture for picture in page.pictures)
    with pytest.raises(bb.InputError, match="no prior predictive draws"):
        fit.plot("prior-predictive")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "draws",
    [
        lambda rng: np.exp(100 + 40 * rng.normal(size=(4, 100, 1))),
        lambda rng: np.ones((4, 100, 1)) * rng.normal(size=(4, 1, 1)),
        lambda rng: np.full((2, 50, 1), np.nan),
        lambda rng: rng.normal(size=(1, 4, 1)),
    ],
    ids=["runaway", "stuck", "undefined", "four draws"],
)
def test_a_fit_that_went_wrong_can_still_be_looked_at(draws, tmp_path):
    model = bb.Model()
    x = model.parameter("x", dist.Normal(mean=0, sd=1))
    model.derive("sometimes_infinite", 1 / (x > 0))
    fit = fit_of(problem_of(model), {"x": draws(np.random.default_rng(0))}, diverging=1)
    assert max(map(len, repr(fit).splitlines())) <= 80
    assert "Do not rely on this fit" in page_of(fit, tmp_path).text


def test_a_page_does_not_grow_with_the_number_of_groups(tmp_path):
    page = bb.Comparison(grouped_fits(groups=300, draws=250)).report(tmp_path / "page.html")
    assert page.stat().st_size < 2_000_000
    assert len(re.findall(r"effect\[centre", page.read_text("utf-8"))) < 20


def test_each_backend_keeps_its_colour_and_axes_have_units():
    draws = np.random.default_rng(0).normal(327, 5, (4, 500, 1))
    for backends in (["stan"], ["numpyro", "pymc", "stan"]):
        (axes,) = bb.Comparison([fit_of(problem_of("ibbens"), {"mu": draws}, each) for each in backends]).plot().axes
        assert [line.get_color() for line in axes.lines[: len(backends)]] == list(map(colour, backends))
        assert axes.get_xlabel() == "mu: mean cholesterol intake (mg/day)"


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("a <- (x + y) * z", "a=(x+y)z"),
        ("a <- x - (y - z)", "a=x\u2212(y\u2212z)"),
        ("a <- pow(-x, 2)", "a=(\u2212x)2"),
        ("a <- -pow(x + y, 2)", "a=\u2212(x+y)2"),
        ("beta0 ~ dnorm(0, tau) T(0,)", "\u03b20\u223cNormal(mean=0,precision=\u03c4)within(0,\u221e)"),
        ("a <- 2.5E-7 + pow(1.0E-6, 2)", "a=2.5\u00d710\u22127+(10\u22126)2"),
        ("b[1, 1:2] ~ dmnorm(m[], R[,])", "b1,1:2\u223cMultivariateNormal(mean=m,precision=R)"),
        ("for (i in 2:N) { b[i] <- b[i - 1] }", "bi=bi\u22121fori=2,\u2026,N"),
    ],
)
def test_the_mathematics_keeps_its_meaning(statement, expected):
    markup = bb.parse_bugs(f"model {{ {statement} }}")._repr_html_()
    equations = ElementTree.fromstring(re.search("<div.*</div>", markup)[0])
    assert "".join("".join(equations.itertext()).split()) == expected


@pytest.mark.parametrize("case", bb.cases(), ids=lambda case: case.name)
def test_every_case_displays_as_well_formed_markup(case):
    shown = ElementTree.fromstring(f"<div>{case._repr_html_()}</div>")
    assert len(shown.findall(".//math")) >= 2 * len(case.variant()[0].declaration.statements)
