"""The symbol of each name: `beta_age` is a Greek letter with a subscript, and `sigma2` is a variance."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection

from .layout import Name

GREEK = (
    *("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "kappa", "lambda", "mu", "nu", "xi", "pi"),
    *("rho", "sigma", "tau", "phi", "chi", "psi", "omega"),
    *("Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Phi", "Psi", "Omega"),
)
LETTERS = {
    name: unicodedata.lookup(
        f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}"
    )
    for name in GREEK
}
_PARTS = re.compile(rf"({'|'.join(GREEK)}|sd|var|cor|[A-Za-z])([0-9]*)(?:[._](.+))?", re.S)


def symbol(name: str, *, is_array: bool = False, numbered_sigmas: bool = False) -> Name:
    """An array's word is raised, to leave the subscript for its indexes."""
    if not (match := _PARTS.fullmatch(name)):
        return Name(name, name)
    stem, digits, rest = match.groups("")
    rest = LETTERS.get(rest, rest)
    if (stem, digits) == ("sigma", "2") and not numbered_sigmas:
        return Name(name, LETTERS[stem], rest, digits)
    if is_array and len(rest) > 2 and not rest.isdecimal():
        return Name(name, LETTERS.get(stem, stem), digits, rest)
    return Name(name, LETTERS.get(stem, stem), ",".join(filter(None, (digits, rest))))


def symbols(names: Collection[str], arrays: Collection[str]) -> dict[str, Name]:
    """Names that would look alike, as `tau.b` and `tau_b` would, are left as they are."""
    chosen = {name: symbol(name, is_array=name in arrays, numbered_sigmas="sigma1" in names) for name in names}
    looks = {name: (each.stem, each.subscript, each.superscript) for name, each in chosen.items()}
    counts = Counter(looks.values())
    return {name: each if counts[looks[name]] == 1 else Name(name, name) for name, each in chosen.items()}
