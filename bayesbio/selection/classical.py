"""The classical selections of a normal regression, to set beside the Bayesian ones."""

from typing import Unpack

import numpy as np

from ..api.arguments import DataKeywords, DataLike, expand_keywords
from ..errors import InputError
from ..registry.resolve import DataOptions, ModelLike
from .design import Design, design_of
from .marginal_likelihood import ALIASED, PERFECT

MOST_SWEEPS = 100_000


def _normal_design(model: ModelLike, options: DataOptions) -> Design:
    if not (design := design_of(model, options)).normal:
        raise InputError("Stepwise selection and penalised least squares are for a normal or lognormal outcome.")
    return design


@expand_keywords(DataKeywords)
def penalised(
    model: ModelLike, data: DataLike = None, *, lasso: float = 0, ridge: float = 0, **keywords: Unpack[DataKeywords]
) -> dict[str, float]:
    """Fit a normal regression by penalised least squares: the lasso, ridge regression or the elastic net.

    The coefficients b minimise `RSS / 2 + lasso * sum(|b|) + ridge * sum(b^2) / 2`. The penalties apply to columns of
    unit length, so `ridge` is the number that is added to the diagonal of their correlation matrix.

    Parameters
    ----------
    model : str or Model
        A formula with a normal or lognormal outcome, or a case that has one.
    lasso : float, default 0
        The L1 penalty, on the absolute values of the coefficients.
    ridge : float, default 0
        The L2 penalty, on their squares.

    Returns
    -------
    dict of str to float
        The coefficient of each column, for one SD of that column.

    Examples
    --------
    >>> from bayesbio.selection import penalised
    >>> coefficients = penalised("diabetes", lasso=100)
    >>> [name for name, value in coefficients.items() if value != 0]
    ['sex', 'bmi', 'bp', 's3', 's5']
    """
    if not (lasso >= 0 and ridge >= 0):
        raise InputError("A penalty must be a number that is not negative.")
    design = _normal_design(model, DataOptions(data, **keywords))
    x = design.x / (column_length := np.sqrt(len(design.y) - 1))
    gram = x.T @ x + ridge * np.eye(x.shape[1])
    xty = design.y @ x
    beta = np.zeros(x.shape[1])
    if not lasso:
        if np.linalg.matrix_rank(gram) < len(gram):
            raise InputError("The columns are collinear, so least squares needs a penalty.")
        return dict(zip(design.columns, (np.linalg.solve(gram, xty) / column_length).tolist(), strict=True))
    for _ in range(MOST_SWEEPS):  # coordinate descent
        previous = beta.copy()
        for column, row in enumerate(gram):
            partial_fit = xty[column] - row @ beta + row[column] * beta[column]
            beta[column] = np.sign(partial_fit) * max(abs(partial_fit) - lasso, 0) / row[column]
        if abs(beta - previous).max() <= 1e-10 * abs(xty).max():
            return dict(zip(design.columns, (beta / column_length + 0.0).tolist(), strict=True))
    raise InputError("The lasso did not converge. Give it a larger penalty.")


@expand_keywords(DataKeywords)
def stepwise(
    model: ModelLike, data: DataLike = None, *, alpha: float = 0.15, **keywords: Unpack[DataKeywords]
) -> tuple[str, ...]:
    """Choose the terms of a normal regression by stepwise selection with F-tests, starting from the intercept alone.

    Parameters
    ----------
    model : str or Model
        A formula with a normal or lognormal outcome, or a case that has one.
    alpha : float, default 0.15
        The significance level at which a term enters the model, and above which it leaves.

    Returns
    -------
    tuple of str
        The terms of the final model.

    Examples
    --------
    >>> from bayesbio.selection import stepwise
    >>> stepwise("diabetes")
    ('sex', 'bmi', 'bp', 's1', 's2', 's5')
    """
    from scipy.special import fdtrc

    if not 0 < alpha < 1:
        raise InputError(f"alpha must lie between 0 and 1; {alpha!r} does not.")
    design = _normal_design(model, DataOptions(data, **keywords))
    # The triangular factor has the sums of squares of the data, in no more rows than there are columns.
    triangular = np.linalg.qr(np.column_stack([design.x, design.y - design.y.mean()]), "r")
    columns = triangular[:, :-1]
    y = triangular[:, -1]
    single_term = np.eye(len(design.terms), dtype=bool)

    def residual_squares_and_df(included: np.ndarray) -> tuple[float, int]:
        beta, _, rank, _ = np.linalg.lstsq(x := columns[:, included[design.term_of]], y, rcond=ALIASED)
        return float(max(((y - x @ beta) ** 2).sum(), y @ y * PERFECT)), len(design.y) - 1 - int(rank)

    def f_test(included: np.ndarray, term: int) -> tuple[float, float]:
        """The p-value of one term, and minus its F statistic, which orders p-values that round to 0."""
        rss_without, df_without = residual_squares_and_df(included & ~single_term[term])
        rss_with, df_with = residual_squares_and_df(included | single_term[term])
        if not df_without > df_with > 0:
            return 1.0, 0.0
        f_statistic = max(rss_without - rss_with, 0) / (df_without - df_with) / (rss_with / df_with)
        return float(fdtrc(df_without - df_with, df_with, f_statistic)), -f_statistic

    included = np.zeros(len(single_term), bool)
    seen = set()
    while included.tobytes() not in seen:
        seen.add(included.tobytes())
        leaving = {
            term: f_test(included, term) for term in np.flatnonzero(included & ~(included @ design.within)).tolist()
        }
        if leaving and max(leaving.values())[0] > alpha:
            included[max(leaving, key=leaving.__getitem__)] = False
            continue
        entering = {
            term: f_test(included, term) for term in np.flatnonzero(~included & ~(design.within @ ~included)).tolist()
        }
        if entering and min(entering.values())[0] <= alpha:
            included[min(entering, key=entering.__getitem__)] = True
    return design.named(included)
