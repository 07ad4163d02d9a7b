"""BUGS and JAGS programs, as the same declarations that the Python builder makes."""

from ...model.builder.model import Model
from .statements import translate
from .syntax import parse


def parse_bugs(text: str, name: str = "model") -> Model:
    return Model.of(translate(parse(text), name))
