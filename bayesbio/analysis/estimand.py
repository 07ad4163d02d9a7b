"""`Estimand`: a quantity that answers a case's question."""

from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class Estimand:
    """A quantity that answers a case's question. The report opens with it, in a sentence, a table and a figure.

    Parameters
    ----------
    of : str
        A quantity, an element or an expression of them, such as "exp(beta)". A vector is ranked by its medians.
    label : str
        What it is, in words that can stand in a sentence after "the".
    null : float, optional
        Its value under no effect. With 1 it is a ratio, and is drawn on a logarithmic axis.
    above, below : str, optional
        What it means if the quantity is above, or below, `null`, such as "the drug works". Give at most one.
    unit : str, optional
        The unit of measurement.
    element : str, optional
        How to name an element of a vector, such as "day {}".
    measure : str, optional
        "difference", "ratio" or "odds_ratio". With one, `of` is a term for `Fit.effect`, such as "age=60,70".

    Examples
    --------
    >>> from dataclasses import replace
    >>> risk = bb.Estimand("theta", "risk of haemorrhage", null=0.1, above="the risk exceeds 10%")
    >>> replace(bb.case("stroke"), answer=[risk]).answer[0].null
    0.1
    """

    of: str
    label: str
    _: KW_ONLY
    null: float | None = None
    above: str = ""
    below: str = ""
    unit: str = ""
    element: str = "{}"
    measure: str = ""
