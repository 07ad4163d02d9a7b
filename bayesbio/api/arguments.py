"""The arguments that several public calls share, with their types and their documentation."""

from __future__ import annotations

import functools
import inspect
import os
import re
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, TypedDict

from ..errors import InputError
from ..model.builder.dist import Dist
from ..registry.case import Data
from ..registry.resolve import DataOptions, PriorLike

if TYPE_CHECKING:
    from ..data import Source

type DataLike = Source | Data | Sequence[Source] | None
type InitsLike = Source | list[Source] | tuple[Source, ...]  # initial values: one source, or one for each chain


class DataKeywords(TypedDict, total=False):
    """The keywords that say how to read the data and a formula."""

    columns: Mapping[str, str]
    values: Mapping[str, object]
    family: str | None
    link: str | None
    encoding: str | None
    distinct: str | Sequence[str]
    book_data: str | os.PathLike[str] | None


class ModelKeywords(DataKeywords, total=False):
    """The same for a call that uses a formula's priors, as variable selection does not."""

    coefficients: Dist | None


class DataArguments(ModelKeywords, total=False):
    """The same together with the data."""

    data: DataLike


_DOCUMENTATION = {
    "data": """DataFrame, dict, path, Data or a list of these, optional
    The data. They replace a case's data.""",
    "columns": """dict of str to str, optional
    The column that holds each of the model's variables, where the names differ: ``{"bmi": "BMI"}``.""",
    "values": """dict, optional
    Values given directly, such as ``{"n": 50}``. They override the data.""",
    "family": """str, optional
    The distribution of a formula's outcome, such as "normal", "binomial" or "poisson".""",
    "link": """str, optional
    A formula's link function: "identity", "log", "logit", "probit" or "cloglog".""",
    "coefficients": """distribution, optional
    One prior for a formula's intercept and for every fixed effect that is given no other.""",
    "encoding": """str, optional
    The encoding of text files, such as "cp1252", if it is not UTF-8.""",
    "distinct": """str or list of str, optional
    Columns in which labels that differ only by case, spacing or a final stop are different levels.""",
    "book_data": """path, optional
    The folder of the book's companion files, from which a case then reads its real data.""",
}


def expand_keywords[**P, R](keywords: type) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Make a decorator that spells out `**keywords: Unpack[...]` in a call's signature and in its docstring.

    Type checkers read the annotation. `help()` and tab completion read what the decorator adds.
    """
    names = list(keywords.__annotations__)

    def decorate(call: Callable[P, R]) -> Callable[P, R]:
        signature = inspect.signature(call)
        *named_parameters, _ = signature.parameters.values()
        signature = signature.replace(parameters=[*named_parameters, *map(_keyword_parameter, names)])

        @functools.wraps(call)
        def checked_call(*arguments: P.args, **given: P.kwargs) -> R:
            if unexpected := [name for name in given if name not in signature.parameters]:
                nearest = get_close_matches(unexpected[0], signature.parameters, n=1)
                hint = f". Did you mean '{nearest[0]}'?" if nearest else ""
                raise TypeError(f"{call.__name__}() got an unexpected keyword argument '{unexpected[0]}'{hint}")
            return call(*arguments, **given)

        checked_call.__signature__ = signature  # type: ignore[attr-defined]
        checked_call.__doc__ = _with_parameters(inspect.getdoc(call) or "", ["data", *names])
        return checked_call

    return decorate


def _keyword_parameter(name: str) -> inspect.Parameter:
    default = getattr(DataOptions(), name)
    annotation = DataOptions.__annotations__[name]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _with_parameters(docstring: str, names: Sequence[str]) -> str:
    """Add each of these parameters that the docstring does not describe to the end of its Parameters section."""
    section = re.search(r"(?s)Parameters\n-+\n.*?(?=\n\n\w[\w ]*\n---|\Z)", docstring)
    if section is None:
        return docstring
    headings = re.findall(r"(?m)^(\w+(?:, \w+)*)(?: :|$)", section[0])
    described = {name for heading in headings for name in heading.split(", ")}
    entries = "".join(f"\n{name} : {_DOCUMENTATION[name]}" for name in names if name not in described)
    return docstring[: section.end()] + entries + docstring[section.end() :]


def single_prior(prior: PriorLike | None, priors: PriorLike | None) -> PriorLike | None:
    """A call that fits one model takes its prior under either name: `bb.formula` says `priors`."""
    if prior is not None and priors is not None:
        raise InputError("Give either prior= or priors=, not both. One dict can hold the priors of several parameters.")
    chosen = prior if priors is None else priors
    if not isinstance(chosen, str | Mapping | None):
        raise InputError(
            'A prior is a name, text such as "theta ~ Beta(alpha=2, beta=8)" or a dict of distributions by parameter, '
            f"not a {type(chosen).__name__}. To fit under each of several priors, use compare(priors=[...])."
        )
    return chosen


def as_list(items: Any) -> list[Any]:
    """One name, or one dict, stands for a list of one."""
    return [items] if isinstance(items, str | Mapping) else list(items)
