"""The command line. Each command is a thin module that loads the rest of bayesbio only when it runs."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from ..errors import BayesbioError
from . import calibrate, check_translation, code, compare, doctor, listing, report, run, select, show, simulate, verify
from .options import notice

app = App(
    "bayesbio",
    help="Declare a Bayesian model once, run it on PyMC, NumPyro and Stan, and compare the answers.",
    help_format="plaintext",
    default_parameter=Parameter(negative=(), json_list=False, json_dict=False, show_default=False),
    result_action="return_value",
)
for position, (name, module) in enumerate(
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
    app.command(module.command, name, sort_key=position)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    # Imports make many lasting objects and little garbage. Collecting them takes a tenth of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a label's letters, as cp1252 does
        sys.stdout.reconfigure(errors="backslashreposition")
    try:
        status = app(arguments, exit_on_error=False, print_error=False) or 0
        print(end="", flush=True)  # so that a failure to write is reported below
        return status
    except CycloptsError as error:
        notice(f"Error: {error}")
        return 2
    except BayesbioError as error:
        notice(f"Error: {error}")
        return error.exit_status
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        return 1
    except (OSError, MemoryError) as error:
        notice(f"Error: {str(error) or 'out of memory'}")
        return 1
    finally:
        _drop_unwritable_output()


def _drop_unwritable_output() -> None:
    """Otherwise Python tries again at exit, and prints an error and sets a status of its own."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
