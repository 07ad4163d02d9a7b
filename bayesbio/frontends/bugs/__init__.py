"""BUGS and JAGS programs, as the same declarations that the Python builder makes."""

from collections.abc import Mapping

from ...data import Dataset
from ...errors import InputError
from ...model.binding.bind import bind
from ...model.builder.model import Model
from ...model.inputs import Inputs
from ...model.ir.statements import Declaration
from .documents import attached_data
from .ranges import ambiguity, ambiguous_ranges, as_jags_reads, dialect_of
from .statements import translate
from .syntax import parse, plain


class BugsModel(Model):
    """A program does not say whether a name that it never subscripts is a vector or a matrix, but its data do."""

    text = ""
    has_ambiguous_range = False
    as_read: Declaration | None = None  # once the model is changed, the text no longer describes it

    def suited_to(self, inputs: Inputs) -> Model:
        ranks = {name: values.ndim for name, values in inputs.values.items() if values.size > 1}
        unchanged = self.declaration is self.as_read
        text = self._text_as_meant(inputs, ranks) if self.has_ambiguous_range else self.text
        if not unchanged and text != self.text:
            raise ambiguity(plain(self.text), ambiguous_ranges(parse(self.text))[0])
        return parse_bugs(text, self.name, ranks) if unchanged else self

    def _text_as_meant(self, inputs: Inputs, ranks: Mapping[str, int]) -> str:
        """A range such as `1:N+1` has the only meaning that fits the data, or else that of the program's dialect."""
        program = parse(self.text)
        ranges = ambiguous_ranges(program)
        dialect = dialect_of(program)
        texts = {"WinBUGS": self.text, "JAGS": as_jags_reads(plain(self.text), ranges)}
        fitting = [name for name, text in texts.items() if _fits(text, inputs, ranks)]
        if len(fitting) == 2 and dialect is None:
            raise ambiguity(plain(self.text), ranges[0])
        return texts[fitting[0] if len(fitting) == 1 else dialect or "WinBUGS"]

    def attached_data(self) -> Dataset | None:
        return attached_data(self.text, f"the file of {self.name}")


def _fits(text: str, inputs: Inputs, ranks: Mapping[str, int]) -> bool:
    try:
        bind(translate(parse(text), "model", ranks), inputs)
    except InputError:
        return False
    return True


def parse_bugs(text: str, name: str = "model", ranks: Mapping[str, int] = {}) -> Model:
    """The model in the text of a WinBUGS, OpenBUGS or JAGS program.

    A node that has a distribution is observed if the data name it, and is a parameter otherwise.

    Parameters
    ----------
    text : str
        The program. Data under a heading "Data" beside it are used when no other data are given.
    name : str, optional
        The title of the model.
    ranks : mapping of str to int, optional
        The number of dimensions of arrays that the program never subscripts. A fit takes these from its data, so they
        are rarely needed.

    Returns
    -------
    Model
        The model, which runs on every backend.

    Examples
    --------
    >>> model = bb.parse_bugs("model { y ~ dbin(theta, n)  theta ~ dbeta(1, 1) }")
    >>> fit = bb.fit(model, data={"n": 18, "y": 5}, progress=False)
    >>> round(float(fit.summary().loc["theta", "mean"]), 2)
    0.3
    """
    model = BugsModel.of(translate(program := parse(text), name, ranks))
    model.has_ambiguous_range = bool(ambiguous_ranges(program))
    model.text = text
    model.as_read = model.declaration
    return model
