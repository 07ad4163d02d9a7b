import os
from pathlib import Path

import pytest

# Taken out of the environment, so that cases run on their own data unless a test asks for the book's.
_BOOK_DATA = os.environ.pop("BAYESBIO_BOOK_DATA", None)


@pytest.fixture
def book_data():
    if not _BOOK_DATA:
        pytest.skip("set BAYESBIO_BOOK_DATA to the folder of the book's companion files")
    return Path(_BOOK_DATA)


@pytest.fixture(params=["pymc", "numpyro", "stan"])
def engine(request):
    return request.param


@pytest.fixture(params=["native", "pymc", "numpyro", "stan"])
def sampler(request):
    return request.param


@pytest.fixture
def without_jumps(monkeypatch):
    """Leaves a sampler's draws as they are. The jumps use the true density, so they can mend a sampler's mistake."""
    from bayesbio.inference.verdict import Exploration

    monkeypatch.setattr("bayesbio.inference.fitting.explore", lambda samples, settings: (samples, Exploration()))
