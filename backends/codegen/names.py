"""The one reversible renaming, from a model's names to identifiers that every engine accepts."""

import keyword
import re
import unicodedata
from collections.abc import Iterable

from bayesbio.model.ir.expressions import fresh
from bayesbio.model.tables.functions import FUNCTIONS

_STAN = """
    array auto break cholesky_factor_corr cholesky_factor_cov column_stochastic_matrix complex complex_matrix
    complex_row_vector complex_vector continue corr_matrix cov_matrix data else export extern false fatal_error for
    functions generated if in int jacobian lower matrix model multiplier offset ordered parameters positive_ordered
    print profile quantities real reject repeat return row_stochastic_matrix row_vector simplex static struct
    sum_to_zero_matrix sum_to_zero_vector target then transformed true truncate tuple typedef unit_vector until upper
    var vector void while
"""
_IN_PYTHON_SOURCE = """
    build_model chain constraints dist draw flat flat_array jax jnp jsp np numpyro pm pt pytensor state transforms
    inc_beta segment_sum running_logsumexp log_determinant CorrelationTransform
"""
RESERVED = frozenset(
    (
        *keyword.kwlist,
        *_STAN.split(),
        *_IN_PYTHON_SOURCE.split(),
        *(name for name, row in FUNCTIONS.items() if row.build),
    )
)
_GREEK = re.compile(r"GREEK (?:SMALL|CAPITAL) LETTER (\w+)")


def _ascii(letter: str) -> str:
    if greek := _GREEK.match(unicodedata.name(letter, "")):
        return greek[1].lower().replace("lamda", "lambda")
    return "" if unicodedata.combining(letter) else letter


def identifier(name: str) -> str:
    text = re.sub(r"[^A-Za-z0-9]+", "_", "".join(map(_ascii, unicodedata.normalize("NFKD", name)))).strip("_")[:60]
    text = text if text[:1].isalpha() else f"v{text}"
    return f"{text}_" if text in RESERVED or re.search(r"_(lu?p[dm]f|lc?cdf|rng|lp|dim_\d+)$", text) else text


class Names:
    def __init__(self, names: Iterable[str]) -> None:
        self.of: dict[str, str] = {}
        self.taken: set[str] = set()
        for name in sorted(
            dict.fromkeys(names), key=lambda name: identifier(name) != name
        ):  # good names stay as they are
            self.of[name] = self.new(name)

    def __getitem__(self, name: str) -> str:
        return self.of[name]

    def new(self, hint: str) -> str:
        wanted = identifier(hint)
        name = wanted if wanted not in self.taken else fresh(wanted.rstrip("_"), self.taken | RESERVED)
        self.taken.add(name)
        return name
