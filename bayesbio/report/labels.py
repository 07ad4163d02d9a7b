"""What each fit, prior and quantity is called, and its colour, in every table and figure alike."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING
from zlib import crc32

from ..analysis.findings import Findings, Group
from ..inference.posterior import Posterior
from ..inference.problem import Problem
from ..model.ir.statements import Variable
from ..model.keys import ElementKey
from .blocks import Line

if TYPE_CHECKING:
    import pandas as pd

MARK = "!"  # beside a fit that has not converged
MAX_PRIOR_NAME_LENGTH = 16
MAX_KEYS_IN_NOTE = 6
CUSTOM = "custom"  # what tables call a prior that was written out

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
_COLOURS = {"exact": "#000000", "pymc": "#0072B2", "numpyro": "#009E73", "stan": "#D55E00"}
_COLOURS |= {"native": "#56B4E9", "gibbs": "#CC79A7", "metropolis": "#E69F00"}
_SPARE_COLOURS = ("#CC79A7", "#E69F00", "#56B4E9")


def colour(backend: str) -> str:
    return _COLOURS.get(backend) or _SPARE_COLOURS[crc32(backend.encode()) % len(_SPARE_COLOURS)]


def listed(words: Iterable[str]) -> str:
    """The distinct words as a phrase, such as "a, b and c"."""
    *first, last = list(dict.fromkeys(words)) or [""]
    return f"{', '.join(first)} and {last}" if first else last


def listed_in_part(words: Iterable[str], most: int = MAX_KEYS_IN_NOTE, others: str = "more") -> str:
    """As `listed`, but with at most so many items: "a, b and 12 more"."""
    words = list(dict.fromkeys(words))
    return listed(words if len(words) <= most else [*words[: most - 1], f"{len(words) - most + 1:,} {others}"])


def variable_meaning(variable: Variable) -> str:
    about = variable.annotation
    is_labelled = about and about.role in ("scale", "correlation") and len(about.labels) == 1
    description = about.labels[0] if about and is_labelled else variable.description
    return " ".join(filter(None, (description, variable.unit and f"({variable.unit})")))


def meaning(problem: Problem, key: str) -> str:
    """The description and unit of the quantity that a key names, if the model gives any."""
    variable = problem.declaration.variable(ElementKey(key).variable)
    return variable_meaning(variable) if variable else ""


def explained(problem: Problem, key: str) -> str:
    """The key with its description and unit, such as "mu: mean intake (mg/day)"."""
    text = meaning(problem, key)
    return f"{key}{'' if text.startswith('(') else ':'} {text}" if text else key


def prior_aliases(priors: Iterable[str]) -> dict[str, str]:
    """Short names for priors that were written out."""
    long = [prior for prior in dict.fromkeys(priors) if "~" in prior or len(prior) > MAX_PRIOR_NAME_LENGTH]
    return {prior: CUSTOM if len(long) == 1 else f"{CUSTOM} {number}" for number, prior in enumerate(long, 1)}


def under_priors(priors: Iterable[str]) -> str:
    """The end of a title, such as ", under the priors flat and sceptical"."""
    names = [prior for prior in dict.fromkeys(priors) if prior != "declared"]
    if names == [CUSTOM]:
        return ", under a custom prior"
    return f", under the prior{'s' * (len(names) > 1)} {listed(names)}" if names else ""


def alias_definitions(aliases: Mapping[str, str]) -> list[str]:
    """A sentence for each short name, which gives the prior that it stands for."""
    return [f'The prior "{alias}" is {prior}' for prior, alias in aliases.items()]


def discrepancy_label(name: str) -> str:
    """The printed name of a predictive check's discrepancy. `name` is its key in JSON and data frames."""
    return {"least": "minimum", "greatest": "maximum", "sd": "SD"}.get(name, name)


class Labels:
    """A label names only what differs among the fits at hand."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.group_of = {fit: group for group in findings.groups for fit in group.fits}

    @cached_property
    def aliases(self) -> dict[str, str]:
        return prior_aliases(group.prior for group in self.findings.groups)

    def group_suffix(self, group: Group) -> str:
        """The end of the title of a table about one group: its label in brackets, and its flags."""
        label = self.group(group)
        return (f" ({label})" if label else "") + self.flags([group.best])

    def prior(self, group: Group) -> str:
        return self.aliases.get(group.prior, group.prior)

    @property
    def title(self) -> str:
        return listed(self.findings.models) + under_priors(map(self.prior, self.findings.groups))

    def group(self, group: Group) -> str:
        """The model and the prior, where they differ among the groups. It is empty if there is only one group."""
        findings = self.findings
        parts = [group.model] * (len(findings.models) > 1) + [self.prior(group)] * findings.several_priors
        return ", ".join(parts)

    def backend(self, fit: Posterior) -> str:
        same_backend = [other for other in self.group_of[fit].fits if other.backend == fit.backend]
        return f"{fit.backend} #{same_backend.index(fit) + 1}" if len(same_backend) > 1 else fit.backend

    def fit(self, fit: Posterior, *, marked: bool = True) -> str:
        one_backend = len({self.backend(other) for other in self.findings.fits}) == 1
        group = self.group(self.group_of[fit])
        label = group if group and one_backend else ", ".join(filter(None, (group, self.backend(fit))))
        return label + f" {MARK}" * (marked and not fit.converged)

    def distribution(self, fits: Sequence[Posterior] | None = None) -> str:
        """What the fits describe, for a title. Where nothing is observed, that is the prior."""
        prior_only = [fit.problem.prior_only for fit in (self.findings.fits if fits is None else fits)]
        return "Posterior" if not any(prior_only) else "Prior" if all(prior_only) else "Posterior or prior"

    def flags(self, fits: Sequence[Posterior] | None = None) -> str:
        """What a table must say in its title, so that it is not misread when it stands alone."""
        fits = self.findings.fits if fits is None else fits
        origins = {self.group_of[fit].model: fit.problem.data.origin for fit in fits if fit.problem.data.caveat}
        everywhere = len(origins) == len(self.findings.models) and len(set(origins.values())) == 1
        flags = [f"{origin} data" + ("" if everywhere else f" in {model}") for model, origin in origins.items()]
        if unobserved := [self.group_of[fit].model for fit in fits if fit.problem.prior_only]:
            flags.append("nothing is observed" + f" in {listed(unobserved)}" * (len(unobserved) < len(fits)))
        if not all(fit.converged for fit in fits):
            flags.append("NOT CONVERGED" if len(self.findings.fits) == 1 else f"{MARK} NOT CONVERGED")
        return f" [{'; '.join(dict.fromkeys(flags))}]" if flags else ""

    def marked(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A data frame has no caption, so its caveats go above its columns, where they are always printed."""
        not_converged = [self.fit(fit, marked=False) for fit in self.findings.fits if not fit.converged]
        flags = self.flags().strip(" []").replace(f"{MARK} ", "")
        frame.columns.name = (f"{flags}: {'; '.join(not_converged)}" if not_converged else flags) or None
        frame.attrs = {"converged": self.findings.converged, "caveats": self.caveats}
        return frame

    @property
    def caveats(self) -> list[str]:
        groups = self.findings.groups
        shared = len({group.problem.data.caveat for group in groups}) == 1
        located = (("" if shared else f"{self.group(group)}: ", group.problem.data.caveat) for group in groups)
        return list(dict.fromkeys(prefix + caveat for prefix, caveat in located if caveat))

    @property
    def alarms(self) -> list[str]:
        """Why the results are not to be relied on, if they are not."""
        failed = [self.fit(fit, marked=False) for fit in self.findings.fits if not fit.converged]
        alarms = [f"NOT CONVERGED: {'; '.join(failed)}. Do not rely on {'these fits' if failed[1:] else 'this fit'}."]
        return alarms * bool(failed) + ["THE FITS DISAGREE by more than Monte Carlo error."] * (
            self.findings.agree is False
        )


def fit_line(labels: Labels, fit: Posterior, cells: Sequence[str], *, indented: bool = False) -> Line:
    return Line([labels.fit(fit), *cells], fit.backend, not fit.converged, indented)
