"""Whether an engine that is missing may be downloaded."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

VARIABLE = "BAYESBIO_NO_INSTALL"
_forbidden_for_task = ContextVar("forbidden_for_task", default=False)


def are_forbidden() -> bool:
    return _forbidden_for_task.get() or os.environ.get(VARIABLE, "") not in ("", "0")


@contextmanager
def forbidden_if(forbidden: bool) -> Iterator[None]:
    """For one task on a cluster, whose workers also run other people's tasks."""
    token = _forbidden_for_task.set(forbidden)
    try:
        yield
    finally:
        _forbidden_for_task.reset(token)
