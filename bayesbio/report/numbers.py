"""Numbers as text, with no more digits than are known."""

import math
from collections.abc import Sequence

from ..analysis.monte_carlo import Probability
from ..inference.summary import Row, never_varied, unreliable_moments

UNDEFINED = "-"
UNRELIABLE = "?"


def decimals_for(error: float) -> int:
    """The last digit is worth at least half the error, so it is also the leading digit of an interval limit's."""
    return math.floor(-math.log10(error / 2))


def decimals_of(row: Row) -> int | None:
    """A row without Monte Carlo error gets three digits of its spread. None is for a constant."""
    lower, upper = row["lower"], row["upper"]
    error = row["mcse_mean"]
    width = 0 if lower is None or upper is None else upper - lower
    # A long tail makes the mean far less certain than the quantiles, which would otherwise be rounded away.
    if not error and (ess := row.get("ess_bulk")):  # no mean exists: use the error of a normal of that width
        error = width / 4 / math.sqrt(ess)
    if error and (errors := [candidate for candidate in (error, width / 20) if candidate]):
        return decimals_for(min(errors))
    spread = min(filter(None, (row["sd"], width)), default=None)
    return None if spread is None else 2 - math.floor(math.log10(spread))


def fixed(value: float | None, decimals: int | None) -> str:
    if value is None or math.isnan(value):
        return UNDEFINED
    if isinstance(value, int):
        return str(value)
    if decimals is None or math.isinf(value):
        return f"{value + 0.0:.6g}"
    rounded = round(value, decimals) + 0.0  # and so never -0
    if abs(rounded) < 1e9 and decimals <= 7:
        return f"{rounded:.{max(decimals, 0)}f}"
    return f"{rounded:.{min(max(math.floor(math.log10(abs(rounded))) + decimals, 0), 14)}e}" if rounded else "0"


def significant(value: float | None, digits: int = 2) -> str:
    if not value or not math.isfinite(value):
        return fixed(value, None)
    return fixed(float(value), digits - 1 - math.floor(math.log10(abs(float(f"{value:.{digits}g}")))))


def estimates(row: Row, names: Sequence[str]) -> list[str]:
    """The named columns of a summary row. The mean and SD get fewer digits if they are less precise."""
    decimals = decimals_of(row)
    error = row["mcse_mean"]
    texts = []
    excludes_zero = (row["lower"] or 0) > 0 or (row["upper"] or 0) < 0
    if never_varied(row):
        mean = row["mean"] or 0
        moments = {"mean": probability(Probability(mean, error)) if mean in (0, 1) else fixed(mean, None), "sd": ""}
        return [moments.get(name, fixed(row[name], None)) for name in names]
    moment_decimals = decimals_for(error) if error else decimals
    if not error and (sd := row["sd"]) and decimals is not None:  # an exact SD may dwarf the interval
        moment_decimals = min(decimals, 4 - math.floor(math.log10(sd)))
    for name in names:
        text = fixed(row[name], moment_decimals if name in ("mean", "sd") else decimals)
        # A quantity that spans many orders of magnitude must not seem to reach zero.
        texts.append(significant(row[name], 1) if excludes_zero and not text.strip("0.") else text)
        texts[-1] += UNRELIABLE * (name in unreliable_moments(row))
    return texts


def ratio(value: float | None, log_precision: float) -> str:
    """The exponential of a number that is known to `log_precision`. It has at least two significant digits."""
    if not value:
        return fixed(value, None)
    return fixed(value, max(math.ceil(-math.log10(value * log_precision) - 0.5), 1 - math.floor(math.log10(value))))


def r_hat(value: float | None) -> str:
    return "" if value is None else fixed(value, 3) if value < 100 else significant(value)


def probability(p: Probability) -> str:
    """A proportion of the draws is never shown as 0 or 1, which draws cannot establish."""
    if p.mcse is None:
        if p.value in (0, 1) or 0 < 1 - p.value < 1e-6:
            return f"{p.value:g}" if p.value in (0, 1) else ">0.999999"
        return significant(p.value, 3) if p.value < 0.5 else fixed(p.value, max(3, decimals_for(1 - p.value) + 1))
    decimals = max(decimals_for(p.mcse), 1)
    if (rounded := round(p.value, decimals)) in (0, 1):
        bound = 10.0 ** -max(decimals - 1, 1)
        return (
            f"<{fixed(bound, max(decimals - 1, 1))}" if rounded == 0 else f">{fixed(1 - bound, max(decimals - 1, 1))}"
        )
    return fixed(rounded, decimals)


def percent(proportion: float) -> str:
    return f"{100 * proportion:.6g}%"


def limit_names(level: float) -> list[str]:
    """The headers of an equal-tailed interval's limits, such as 2.5% and 97.5%."""
    return [percent((1 - level) / 2), percent((1 + level) / 2)]


def whole(value: float | None) -> str:
    return "" if value is None else f"{value:.0f}"


def align_decimal_points(cells: Sequence[str]) -> list[str]:
    """Pad the cells on the right, so that their decimal points line up in a right-aligned column."""
    fraction_widths = [len(cell) - cell.index(".") if "." in cell and "e" not in cell else 0 for cell in cells]
    return [
        cell + " " * (max(fraction_widths) - width) if "e" not in cell else cell
        for cell, width in zip(cells, fraction_widths, strict=True)
    ]
