"""The errors that users are meant to see. Each maps to one exit status of the command line."""

from collections.abc import Iterable
from difflib import get_close_matches


class BayesbioError(Exception):
    """The base of bayesbio's errors. The message says everything, so the command line shows no traceback.

    Examples
    --------
    >>> issubclass(bb.InputError, bb.BayesbioError)
    True
    """

    exit_status = 1


class InputError(BayesbioError, ValueError):
    """The model, the data or an option is wrong.

    Examples
    --------
    >>> try:
    ...     bb.case("strok")
    ... except bb.InputError as error:
    ...     print(error)
    Unknown case 'strok'. Did you mean 'stroke'? ...
    """

    exit_status = 2


class EngineError(BayesbioError, RuntimeError):
    """An engine or the machine failed."""


class EngineUnavailable(EngineError):
    """An engine is not installed and cannot be installed. The message names the fix."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    by_folded = {option.casefold(): option for option in known}
    options = list(by_folded.values())
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.5)
    hint = f" Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""
    listed = ", ".join(options[:20]) + (", ..." if len(options) > 20 else "")
    return InputError(f"Unknown {kind} '{name}'.{hint}" + (f" Choose from: {listed}." if options else ""))
