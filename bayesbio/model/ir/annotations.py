"""What a front end knows of a model beyond its statements. It changes no density, only how the results read."""

from dataclasses import dataclass
from typing import Literal

type Role = Literal[
    "intercept",
    "coefficient",
    "ratio",  # a coefficient's exponential, as a quantity of the model
    "scale",  # an SD or a variance
    "correlation",
    "auxiliary",  # any other parameter of a distribution, such as a shape
    "group effect",
    "latent state",  # an unknown for each observation or time
    "baseline",  # of a hazard, or of each trial in a meta-analysis
    "missing value",
    "added",  # derived after the fit
    "other",
]
type Ratio = Literal["", "odds ratio", "rate ratio", "hazard ratio", "time ratio", "mean ratio", "geometric mean ratio"]


@dataclass(frozen=True)
class Annotation:
    """The part that one variable plays."""

    role: Role
    labels: tuple[str, ...] = ()  # in words: one for the variable, or one for each element in row-major order
    ratio: Ratio = ""  # what the exponential of a coefficient is
    term: str = ""  # of the formula, such as "arm:age"
    interaction: bool = False  # the exponential is then a ratio of such ratios
    group: str = ""  # of a group effect, or of its SD or correlation


@dataclass(frozen=True)
class Regression:
    """A formula's outcome, and how it depends on the linear predictor."""

    outcome: str  # the variable that has the likelihood
    family: str  # as `--family` spells it
    link: str  # empty for a survival model
    groups: tuple[tuple[str, int], ...] = ()  # each grouping's name, with its number of groups in the data
