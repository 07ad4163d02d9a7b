"""Nine successes and three failures of a new operation, under two stopping rules."""

from __future__ import annotations

import bayesbio as bb
from bayesbio import dist


def _model(stops_at_failure: bool) -> bb.Model:
    model = bb.Model("surgery")
    theta = model.parameter("theta", dist.Beta(alpha=1, beta=1), description="chance of success")
    if stops_at_failure:
        failures = model.data("failures", dims=(), description="the failure at which the surgeon stops")
        likelihood = dist.NegativeBinomial(size=failures, p=1 - theta)
    else:
        likelihood = dist.Binomial(n=model.data("n", dims=(), description="operations"), p=theta)
    model.observe("successes", likelihood, dims=())
    return model


def figures() -> list[bb.Figure | bb.Computed]:
    from scipy import stats

    from ..classical import by_likelihood

    def fixed_size(bench: bb.Workbench) -> float:
        return float(stats.binom.sf(bench.data()["successes"] - 1, bench.data()["n"], 0.5))

    def third_failure(bench: bb.Workbench) -> float:
        data = bench.data("negative-binomial")
        return float(stats.nbinom.sf(data["successes"] - 1, data["failures"], 0.5))

    def ratio(variant: str) -> bb.Computed:
        title = f"likelihood of theta = 0.5 over the greatest; variant {variant}"
        return bb.Computed("I.7", title, "0.21", lambda bench: bench.fit(variant).likelihood_ratio("theta = 0.5"))

    slip = bb.Erratum("0.032715", "The tail is 67/2048.")
    return [
        *by_likelihood("I.7", "theta", {"estimate": "0.75", "wald_lower": "0.505", "wald_upper": "0.995"}),
        ratio("binomial"),
        ratio("negative-binomial"),
        bb.Computed("I.8", "one-sided P-value with 12 operations planned", "0.0730", fixed_size),
        bb.Computed("I.8", "one-sided P-value on stopping at the third failure", "0.0337", third_failure, erratum=slip),
    ]


case = bb.Case(
    name="surgery",
    question="Does a new operation succeed more often than not, and does it matter why the surgeon stopped?",
    answer=[bb.Estimand("theta", "chance of success", null=0.5, above="the operation succeeds more often than not")],
    text=(
        "One surgeon planned 12 operations and another stopped at the third failure. Both saw 9 successes. Their "
        "P-values fall on either side of 0.05, but their likelihoods are proportional and their posteriors the same."
    ),
    model=_model(False),
    priors={"flat": {}},
    data=bb.Data(
        values={"successes": 9, "n": 12, "failures": 3},
        origin="fictive",
        source="Lesaffre & Lawson (2012), Examples I.7 and I.8, after Cornfield (1966).",
    ),
    variants={
        "binomial": bb.Variant(description="The number of operations is fixed."),
        "negative-binomial": bb.Variant(description="The number of failures is fixed.", model=lambda: _model(True)),
    },
    figures=figures,
    examples={
        "I.7": "bayesbio run surgery --mode",
        "I.8": 'bayesbio compare surgery surgery/negative-binomial --backend exact --prob "theta < 0.5"',
    },
    omitted={
        "I.3": "Pocock's boundary corrects P-values for interim looks. A posterior needs no such correction: see I.8.",
        "I.9": "It illustrates prior and posterior in words, with no model and no data.",
    },
)
