"""BUGS and JAGS programs, as the same declarations that the Python builder makes."""

from collections.abc import Mapping

from ...data import Dataset
from ...model.builder.model import Model
from ...model.inputs import Inputs
from ...model.ir.statements import Declaration
from .documents import attached_data
from .statements import translate
from .syntax import parse


class BugsModel(Model):
    """A program does not say whether a name that it never subscripts is a vector or a matrix, but its data do."""

    text = ""
    as_read: Declaration | None = None  # once the model is changed, the text no longer describes it

    def suited_to(self, inputs: Inputs) -> Model:
        ranks = {name: values.ndim for name, values in inputs.values.items() if values.size > 1}
        return parse_bugs(self.text, self.name, ranks) if self.declaration is self.as_read else self

    def attached_data(self) -> Dataset | None:
        return attached_data(self.text, f"the file of {self.name}")


def parse_bugs(text: str, name: str = "model", ranks: Mapping[str, int] = {}) -> Model:
    """The model in a BUGS or JAGS program."""
    model = BugsModel.of(translate(parse(text), name, ranks))
    model.text, model.as_read = text, model.declaration
    return model
