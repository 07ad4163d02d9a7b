"""Priors as R, brms, rstanarm and BUGS spell them, such as `normal(0, 1)`, and how each is written here.

They are not accepted, because the meaning of the second argument differs between those languages.
"""

import re

from ..model.ir.statements import Declaration, Draw

MOST_LISTED = 12

# Each distribution's keywords, in the order of Stan and brms, and then its other names.
_SPELLINGS = {
    "Normal": ("mean sd", "gaussian dnorm n"),
    "HalfNormal": ("sd", ""),
    "LogNormal": ("meanlog sdlog", "dlnorm"),
    "StudentT": ("df location scale", "student t"),
    "Cauchy": ("location scale", "dcauchy"),
    "HalfCauchy": ("scale", ""),
    "Laplace": ("location scale", "doubleexponential"),
    "Logistic": ("location scale", ""),
    "Gamma": ("shape rate", "dgamma"),
    "InverseGamma": ("shape scale", "invgamma"),
    "Exponential": ("rate", "dexp"),
    "ChiSquared": ("df", "chisquare dchisq dchisqr"),
    "Weibull": ("shape scale", "dweibull"),
    "Beta": ("alpha beta", "dbeta"),
    "Uniform": ("lower upper", "dunif"),
    "Poisson": ("mean", "dpois"),
    "Bernoulli": ("p", "dbern"),
    "Binomial": ("n p", "dbinom"),
    "Dirichlet": ("alpha", "ddirch ddirich"),
    "LKJ": ("eta", "lkjcorr lkjcorrcholesky"),
    "Flat": ("", "dflat"),
}
_FAMILIES = {name: family for family, (_, others) in _SPELLINGS.items() for name in (family.lower(), *others.split())}
_KEYWORDS = {"location": "mean", "scale": "sd", "mu": "mean", "sigma": "sd"}  # of a normal, in rstanarm and Stan
_ON_THE_WHOLE_LINE = ("Normal", "StudentT", "Cauchy", "Laplace", "Logistic")
_CALL = re.compile(r"\b([A-Za-z_]+)\s*\(((?:[^()]|\([^()]*\))*)\)")


def respelt(text: str, declaration: Declaration) -> str | None:
    """Advice on the first such prior in the text, if there is one. An SD's prior is truncated, as it is in brms."""
    drawn = {statement.target.name for statement in declaration.statements if isinstance(statement, Draw)}
    parameters = [v.name for v in declaration.variables if v.name in drawn and v.role in ("parameter", "node")]
    positive = [v.name for v in declaration.variables if v.annotation and v.annotation.role == "scale"]
    for statement in text.split(";"):
        name, _, prior = (part.strip() for part in statement.rpartition("~"))
        prior = re.sub(r"""^(?:set_)?prior\(["']?""", "", prior)
        for call in _CALL.finditer(prior):
            if advice := _advice(call, name if name in parameters else "", name in positive):
                choices = ", ".join(parameters[:MOST_LISTED]) + ", ..." * (len(parameters) > MOST_LISTED)
                return advice if name in parameters else f"{advice} PARAMETER is one of: {choices}."
    return None


def _advice(call: re.Match[str], name: str, is_positive: bool) -> str | None:
    if (family := _FAMILIES.get(call[1].lower().replace("_", ""))) is None:
        return None
    arguments = [argument.strip() for argument in re.split(r",(?![^(\[]*[)\]])", call[2]) if argument.strip()]
    given = [argument.rpartition("=")[::2] for argument in arguments]
    keywords = _SPELLINGS[family][0].split()
    if (call[1] == family and all(keyword for keyword, _ in given)) or len(given) > len(keywords):
        return None
    other_names = _KEYWORDS if family == "Normal" else {}
    named = {other_names.get(keyword.strip(), keyword.strip()): value.strip() for keyword, value in given if keyword}
    positional = iter(value for keyword, value in given if not keyword)
    values = {keyword: named.get(keyword) or next(positional, "...") for keyword in keywords}
    if is_positive and family in ("Normal", "Cauchy") and values[keywords[0]] == "0":
        family, values = f"Half{family}", {keywords[1]: values[keywords[1]]}
    values = {"size": "...", **values} if family == "LKJ" else values
    spelt = f"{family}({', '.join(f'{keyword}={value}' for keyword, value in values.items())})"
    spelt += ".truncated(lower=0)" * (is_positive and family in _ON_THE_WHOLE_LINE)
    advice = f'Write {call[0]} as "{name or "PARAMETER"} ~ {spelt}": each argument of a distribution has a keyword.'
    if call[1] in ("dnorm", "dlnorm"):
        advice += " In BUGS the second argument is a precision: for that, write precision= in place of the SD."
    if family == "LKJ":
        advice += " The correlation of two effects is one number, for which eta=1 is Uniform(lower=-1, upper=1)."
    return advice
