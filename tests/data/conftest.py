import pytest

from bayesbio.data import load
from bayesbio.model.inputs import Need


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file, exactly as given."""

    def save(content, name="d.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def loaded():
    """Load one source or a list of them. Needs are written as "y centre:group"."""

    def run(sources, needs, **options):
        sources = sources if isinstance(sources, list) else [sources]
        return load(sources, [Need(*need.split(":")) for need in needs.split()], **options)

    return run
