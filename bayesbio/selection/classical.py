"""The classical selections of a normal regression, to set beside the Bayesian ones."""

from typing import Unpack

import numpy as np

from ..api.arguments import DataKeywords, DataLike, expand_keywords
from ..errors import InputError
from ..registry.resolve import DataOptions, ModelLike
from .design import Design, design_of
from .evidence import ALIASED, PERFECT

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
    data, columns, values, book_data, family, link, encoding, distinct
        The data and how to read them, as for `bayesbio.fit`.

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
    x = design.x / (root := np.sqrt(len(design.y) - 1))
    gram, products, b = x.T @ x + ridge * np.eye(x.shape[1]), design.y @ x, np.zeros(x.shape[1])
    if not lasso:
        if np.linalg.matrix_rank(gram) < len(gram):
            raise InputError("The columns repeat each other, so least squares needs a penalty.")
        return dict(zip(design.columns, (np.linalg.solve(gram, products) / root).tolist(), strict=True))
    for _ in range(MOST_SWEEPS):  # coordinate descent
        before = b.copy()
        for at, row in enumerate(gram):
            pull = products[at] - row @ b + row[at] * b[at]
            b[at] = np.sign(pull) * max(abs(pull) - lasso, 0) / row[at]
        if abs(b - before).max() <= 1e-10 * abs(products).max():
            return dict(zip(design.columns, (b / root + 0.0).tolist(), strict=True))
    raise InputError("The lasso did not settle. Give it a larger penalty.")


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
    data, columns, values, book_data, family, link, encoding, distinct
        The data and how to read them, as for `bayesbio.fit`.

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
    reduced = np.linalg.qr(np.column_stack([design.x, design.y - design.y.mean()]), "r")
    columns, y, flips = reduced[:, :-1], reduced[:, -1], np.eye(len(design.terms), dtype=bool)

    def fitted(terms: np.ndarray) -> tuple[float, int]:
        b, _, rank, _ = np.linalg.lstsq(x := columns[:, terms[design.term_of]], y, rcond=ALIASED)
        return float(max(((y - x @ b) ** 2).sum(), y @ y * PERFECT)), len(design.y) - 1 - int(rank)

    def test(terms: np.ndarray, at: int) -> tuple[float, float]:
        """The p-value, and minus F to order those that round to 0."""
        (small, more), (large, df) = fitted(terms & ~flips[at]), fitted(terms | flips[at])
        if not more > df > 0:
            return 1.0, 0.0
        ratio = max(small - large, 0) / (more - df) / (large / df)
        return float(fdtrc(more - df, df, ratio)), -ratio

    terms, seen = np.zeros(len(flips), bool), set()
    while terms.tobytes() not in seen:
        seen.add(terms.tobytes())
        leaving = {at: test(terms, at) for at in np.flatnonzero(terms & ~(terms @ design.within)).tolist()}
        if leaving and max(leaving.values())[0] > alpha:
            terms[max(leaving, key=leaving.__getitem__)] = False
            continue
        entering = {at: test(terms, at) for at in np.flatnonzero(~terms & ~(design.within @ ~terms)).tolist()}
        if entering and min(entering.values())[0] <= alpha:
            terms[min(entering, key=entering.__getitem__)] = True
    return design.named(terms)
