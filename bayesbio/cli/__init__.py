"""The command line. Each command is a thin module that loads the rest of bayesbio only when it runs."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from ..errors import BayesbioError
from . import calibrate, check_translation, code, compare, doctor, listing, report, run, select, show, simulate, verify

app = App(
    "bayesbio",
    help="Declare a Bayesian model once, run it on PyMC, NumPyro and Stan, and compare the answers.",
    help_format="plaintext",
    default_parameter=Parameter(negative=(), json_list=False, json_dict=False, show_default=False),
    result_action="return_value",
)
for place, (name, module) in enumerate(
    {
        "list": listing,
        "show": show,
        "run": run,
        "compare": compare,
        "report": report,
        "select": select,
        "simulate": simulate,
        "calibrate": calibrate,
        "code": code,
        "check-translation": check_translation,
        "verify": verify,
        "doctor": doctor,
    }.items()
):
    app.command(module.command, name, sort_key=place)


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status."""
    # Loading makes much that lasts and little garbage. Searching it, then and at exit, is a tenth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        return app(arguments, exit_on_error=False, print_error=False) or 0
    except CycloptsError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except BayesbioError as error:
        print(f"Error: {error}", file=sys.stderr)
        return error.exit_status
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (OSError, MemoryError) as error:
        print(f"Error: {str(error) or 'out of memory'}", file=sys.stderr)
        return 1
