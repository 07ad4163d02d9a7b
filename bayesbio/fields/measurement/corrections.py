"""Models that correct a formula for error. Further keywords, such as `family`, are those of `bayesbio.formula`."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from ...errors import InputError, unknown
from ...frontends.formulas import FormulaModel, formula
from ...frontends.formulas.defaults import SD_WIDTH, round_up
from ...model.builder import dist, fn
from ...model.builder.dist import Dist
from ...model.builder.model import Model
from ...model.builder.term import Term, as_term
from ...model.inputs import Inputs
from .. import outcomes
from ..composing import renamed, untyped_columns
from ..grouping import is_count_of
from .latent import ACTUAL, APPARENT, TRUE, other_terms, truth_model, with_latent

type ErrorSd = float | str | Dist  # known; a column with a value for each row; or a prior
type Accuracy = float | tuple[int, int] | Dist  # known; (correct, total) in a validation study; or a prior

TRUE_VALUE_FAMILIES = ("normal", "student-t", "lognormal", "gamma")


def _error_sd(model: Model, given: ErrorSd) -> Term:
    description = "SD of the measurement error"
    if isinstance(given, Dist):
        return model.parameter("error_sd", given, description=description)
    if isinstance(given, str):
        return model.data(given, description=description)
    if not (isinstance(given, Real) and 0 < given < np.inf):
        raise InputError(f"error_sd is a positive number, the name of a column or a prior; not {given!r}.")
    return as_term(given)


def classical(
    text: str,
    covariate: str,
    *,
    error_sd: ErrorSd | None = None,
    repeats: Sequence[str] = (),
    truth: str = "normal",
    given: str | None = None,
    **options: Any,
) -> Model:
    """Return a regression model in which a covariate has classical measurement error.

    The measured value is the true value plus normal noise. Give `error_sd`, `repeats` or both.

    Parameters
    ----------
    text : str
        The formula of the response, written as if the covariate had no error.
    covariate : str
        The column that is measured with error.
    error_sd : float, str or Dist, optional
        The standard deviation of the error: a known number, a column with a value for each row, or a prior.
    repeats : sequence of str, optional
        Columns with replicate measurements of the covariate. They may be missing in most rows.
    truth : {"normal", "student-t", "lognormal", "gamma"}
        The distribution of the true values.
    given : str, optional
        The terms on which the true values depend, such as "age + sex". The default is the other fixed effects.
    **options
        Further arguments of `bayesbio.formula`, such as `family`, `link`, `priors` and `coefficients`.

    Returns
    -------
    Model
        The true values of a covariate `x` are the parameter `true_x`.

    Examples
    --------
    >>> from bayesbio.fields import measurement
    >>> model = measurement.classical("hdl ~ ldl", "ldl", repeats=["ldl2"])
    >>> [v.name for v in model.declaration.variables if v.role == "parameter"]
    ['true_ldl_intercept', 'true_ldl_sigma', 'true_ldl', 'error_sd', 'intercept', 'beta_ldl', 'sigma']
    """
    repeats = [repeats] if isinstance(repeats, str) else repeats
    if error_sd is None and not repeats:
        raise InputError(
            f"One measurement of {covariate} cannot show how large its error is. Give error_sd or repeats."
        )
    if truth not in TRUE_VALUE_FAMILIES:
        raise unknown("distribution of the true values", truth, TRUE_VALUE_FAMILIES)

    def measurement(inputs: Inputs | None) -> Model:
        if inputs and truth in ("lognormal", "gamma"):  # noise can take the measure of a positive quantity below 0
            values = inputs.values[covariate]
            inputs = replace(inputs, values={**inputs.values, covariate: np.where(values > 0, values, np.nan)})
        model = truth_model(
            given or other_terms(text, covariate), truth, covariate, inputs, vague=options.get("vague", False)
        )
        observed_sd = float(np.nanstd(inputs.values[covariate])) if inputs else 1
        if inputs and isinstance(error_sd, Real) and not repeats and error_sd >= observed_sd and truth == "normal":
            raise InputError(f"error_sd is {error_sd:g}, but {covariate} itself has an SD of only {observed_sd:.3g}.")
        sd = _error_sd(
            model, dist.HalfNormal(sd=round_up(SD_WIDTH * (observed_sd or 1))) if error_sd is None else error_sd
        )
        if truth == "normal" and not sd.dims:
            variance = model[f"{TRUE}{covariate}_sigma"] ** 2
            model.derive(
                "reliability", variance / (variance + sd**2), description="proportion of the variance that is not error"
            )
        for name in (covariate, *repeats):
            model.observe(name, dist.Normal(mean=model[TRUE + covariate], sd=sd), description="as measured")
        return model

    return with_latent(text, covariate, options, measurement)


def berkson(text: str, covariate: str, *, error_sd: ErrorSd, **options: Any) -> Model:
    """Return a regression model in which a covariate has Berkson error.

    The true value is the recorded value plus normal noise, as when a dose is assigned but not measured.

    Parameters
    ----------
    text : str
        The formula of the response, written as if the covariate had no error.
    covariate : str
        The column with the assigned values.
    error_sd : float, str or Dist
        The standard deviation of the error: a known number, a column with a value for each row, or a prior.
    **options
        Further arguments of `bayesbio.formula`, such as `family`, `link`, `priors` and `coefficients`.

    Returns
    -------
    Model
        The true values of a covariate `x` are the parameter `true_x`.

    Examples
    --------
    >>> from bayesbio.fields import measurement
    >>> model = measurement.berkson("response ~ dose", "dose", error_sd=0.5)
    >>> [v.name for v in model.declaration.variables if v.role == "parameter"]
    ['true_dose', 'intercept', 'beta_dose', 'sigma']
    """

    def measurement(_: Inputs | None) -> Model:
        model = Model()
        true_value = dist.Normal(mean=model.data(covariate, description="as assigned"), sd=_error_sd(model, error_sd))
        model.parameter(TRUE + covariate, true_value, description="true value")
        return model

    return with_latent(text, covariate, options, measurement)


def _accuracy(model: Model, name: str, given: Any, true_value: int) -> tuple[Term, float]:
    """The sensitivity or specificity as a term, and a point estimate of it, which is NaN if only a prior is given."""
    description = f"probability that a true {true_value} is classified correctly"
    if isinstance(given, Dist):
        return model.parameter(name, given, description=description), np.nan
    numbers = np.ravel(given).tolist()
    if all(isinstance(number, int | float) for number in numbers):
        if len(numbers) == 1 and 0 < numbers[0] <= 1:
            return as_term(numbers[0]), numbers[0]
        if len(numbers) == 2 and is_count_of(*numbers) and numbers[1]:
            correct, total = numbers
            prior = dist.Beta(alpha=1 + correct, beta=1 + total - correct)
            return model.parameter(name, prior, description=description), correct / total
    raise InputError(f"The {name} is a probability, counts such as (428, 574), or a prior; not {given!r}.")


def _accuracies(
    model: Model, sensitivity: Accuracy | None, specificity: Accuracy | None, validated: str | None
) -> tuple[Term, Term]:
    accuracies = []
    for name, given, true_value in (("sensitivity", sensitivity, 1), ("specificity", specificity, 0)):
        if given is None and validated is None:
            raise InputError(
                f"The {name} cannot be learnt from the classifications alone. Give it, or a validated column."
            )
        accuracies.append(_accuracy(model, name, dist.Beta(alpha=1, beta=1) if given is None else given, true_value))
    if sum(estimate for _, estimate in accuracies) <= 1:
        raise InputError(
            "The sensitivity and specificity add up to 1 or less, so the classification is no better than chance."
        )
    return accuracies[0][0], accuracies[1][0]


def _check_coding(validated: str, classified: str, inputs: Inputs | None) -> None:
    """Labels are coded in the order of each column's levels, so with other labels a 1 could mean the opposite."""
    if inputs and inputs.labels.get(validated) != inputs.labels.get(classified):
        raise InputError(f"{validated} and {classified} must be coded alike.")


def misclassified_predictor(
    text: str,
    covariate: str,
    *,
    sensitivity: Accuracy | None = None,
    specificity: Accuracy | None = None,
    validated: str | None = None,
    given: str | None = None,
    **options: Any,
) -> Model:
    """Return a regression model in which a binary covariate is sometimes misclassified.

    Parameters
    ----------
    text : str
        The formula of the response, written as if the covariate had no error.
    covariate : str
        The binary column that is sometimes wrong.
    sensitivity, specificity : float, pair of int or Dist, optional
        A known probability, counts such as `(428, 574)` for 428 right of 574 in a validation study, or a prior. Both
        are required unless `validated` is given.
    validated : str, optional
        A column with the true value where it was checked, and with missing values elsewhere.
    given : str, optional
        The terms on which the true values depend, such as "age + sex". The default is the other fixed effects.
    **options
        Further arguments of `bayesbio.formula`, such as `family`, `link`, `priors` and `coefficients`.

    Returns
    -------
    Model
        The true values of a covariate `x` are called `true_x`.

    Examples
    --------
    >>> from bayesbio.fields import measurement
    >>> model = measurement.misclassified_predictor("sbp ~ diet", "diet", sensitivity=(45, 50), specificity=0.95)
    >>> [v.name for v in model.declaration.variables if v.role == "parameter"]
    ['true_diet_intercept', 'true_diet', 'sensitivity', 'intercept', 'beta_diet', 'sigma']
    """

    def measurement(inputs: Inputs | None) -> Model:
        model = truth_model(
            given or other_terms(text, covariate), "binomial", covariate, inputs, vague=options.get("vague", False)
        )
        true_name = TRUE + covariate
        if validated:
            _check_coding(validated, covariate, inputs)
            declaration = renamed(model.declaration, {true_name: validated}, targets=True)
            variables = (replace(v, role="observed") if v.name == validated else v for v in declaration.variables)
            model = Model.of(replace(declaration, variables=tuple(variables)))
            model.derive(true_name, model[validated], reported=False)
        true_positive_rate, true_negative_rate = _accuracies(model, sensitivity, specificity, validated)
        model.observe(
            covariate,
            dist.Bernoulli(p=fn.where(model[true_name] == 1, true_positive_rate, 1 - true_negative_rate)),
            description="as classified",
        )
        return model

    return with_latent(text, covariate, options, measurement)


def misclassified_response(
    model: str | Model,
    *,
    sensitivity: Accuracy | None = None,
    specificity: Accuracy | None = None,
    validated: str | None = None,
    **options: Any,
) -> Model:
    """Return a model in which a binary or binomial response is sometimes misclassified.

    Parameters
    ----------
    model : str or Model
        A formula or a model of the true response.
    sensitivity, specificity : float, pair of int or Dist, optional
        A known probability, counts such as `(428, 574)` for 428 right of 574 in a validation study, or a prior. Both
        are required unless `validated` is given.
    validated : str, optional
        A column with the true value where it was checked, and with missing values elsewhere.
    **options
        Further arguments of `bayesbio.formula`, such as `family`, `link`, `priors` and `coefficients`.
        They go only with a formula.

    Returns
    -------
    Model
        Its coefficients describe the true response. `p_apparent` is the probability that a 1 is recorded.

    Examples
    --------
    The counts are made up. Their crude log odds ratio is 1.2, and the corrected one is larger.

    >>> from bayesbio.fields import measurement
    >>> tests = {"exposed": [0, 1], "n": [200, 200], "positive": [40, 90]}
    >>> model = measurement.misclassified_response("positive | trials(n) ~ exposed", sensitivity=0.9, specificity=0.9)
    >>> fit = bb.fit(model, data=tests, seed=1, progress=False)
    >>> print(fit.summary().loc["beta_exposed", "median"].round(1))
    1.7
    """
    if isinstance(model, str):
        options.setdefault("family", "binomial")
        model = formula(model, **options)
    elif options:
        raise InputError(f"{next(iter(options))}= goes with a formula, and not with a model.")
    if validated and outcomes.response(model.declaration).distribution.family != "Bernoulli":
        raise InputError("A validated column needs a binary response, with one subject in each row.")

    def apparent(extended: Model, p: Term) -> Term:
        sn, sp = _accuracies(extended, sensitivity, specificity, validated)
        p_true = extended.derive(ACTUAL, p, description="probability of a true 1", reported=False)
        if validated:
            p_true = extended.observe(validated, dist.Bernoulli(p=p_true), description="true value")
        return extended.derive(
            APPARENT, 1 - sp + (sn + sp - 1) * p_true, description="probability of being classified as 1"
        )

    corrected = outcomes.with_probability(model.copy(f"{model.name}, corrected"), apparent)
    if not validated:
        return corrected

    def checked(inputs: Inputs) -> Model:
        _check_coding(validated, outcomes.response(corrected.declaration).target.name, inputs)
        return corrected.suited_to(inputs)

    return FormulaModel.until_data(corrected, checked, untyped_columns(corrected))
