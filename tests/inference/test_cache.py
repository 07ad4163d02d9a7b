"""The cache: whole entries, damage, and whom it trusts."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import bayesbio as bb
from bayesbio.errors import EngineError
from bayesbio.inference.workers import cache

pytestmark = pytest.mark.skipif(os.name != "posix", reason="permission bits")
needs_root = pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="gives files to other users")
LAB, STRANGER = 54321, 54322


@pytest.fixture(autouse=True)
def personal(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for variable in ("XDG_CACHE_HOME", "BAYESBIO_CACHE"):
        monkeypatch.delenv(variable, raising=False)
    return cache.personal()


@pytest.fixture
def named(tmp_path, monkeypatch):
    monkeypatch.setenv("BAYESBIO_CACHE", str(tmp_path / "named"))
    return tmp_path / "named"


@pytest.fixture(params=["personal", "named"])
def root(request):
    return request.getfixturevalue(request.param)


def entry(text, key="key"):
    return cache.built("kind", key, lambda path: path.write_text(text))


def give(folder, owner):
    for path in (folder, *folder.rglob("*")):
        os.chown(path, owner, -1)


@pytest.mark.parametrize("permission", [0o020, 0o002])
@pytest.mark.parametrize("opened", ["entry", "folder"])
def test_what_others_can_write_is_not_loaded(root, opened, permission):
    path = entry("planted") if opened == "entry" else entry("planted").parent
    path.chmod(path.stat().st_mode | permission)
    assert entry("rebuilt").read_text() == "rebuilt"
    assert entry("again").read_text() == "rebuilt"


def test_a_link_into_a_folder_that_others_can_write_is_not_followed(root, tmp_path):
    path = entry("planted")
    (tmp_path / "open").mkdir()
    (tmp_path / "open").chmod(0o777)
    path.symlink_to(path.rename(tmp_path / "open/entry"))
    assert entry("rebuilt").read_text() == "rebuilt"


@needs_root
@pytest.mark.parametrize("given", ["entry", "folder"])
def test_what_a_stranger_owns_is_not_loaded(root, given):
    os.chown(entry("planted") if given == "entry" else entry("planted").parent, STRANGER, -1)
    assert entry("rebuilt").read_text() == "rebuilt"


@needs_root
def test_another_users_cache_is_trusted_only_if_it_is_named(personal, monkeypatch):
    entry("the lab's")
    give(personal, LAB)
    with pytest.raises(EngineError, match="belongs to another user"):
        entry("mine")
    monkeypatch.setenv("BAYESBIO_CACHE", str(personal))
    assert entry("mine").read_text() == "the lab's"
    os.chown(entry("mine"), STRANGER, -1)
    assert cache.find("kind", "key") is None


def test_a_read_only_cache_is_read_and_the_rest_goes_to_the_personal_one(named, personal):
    entry("the lab's")
    assert not personal.exists()
    for path in (before := sorted([named, *named.rglob("*")])):
        path.chmod(path.stat().st_mode & ~0o222)
    assert entry("mine").read_text() == "the lab's"
    assert entry("mine", "another key").is_relative_to(personal)
    assert entry("again", "another key").read_text() == "mine"
    assert cache.built("new kind", "key", lambda path: path.touch()).is_relative_to(personal)
    assert sorted([named, *named.rglob("*")]) == before


def test_entries_are_reused_under_a_generous_umask(root):
    umask = os.umask(0)
    try:
        entry("first")
        assert entry("second").read_text() == "first"
    finally:
        os.umask(umask)


def test_a_program_that_cannot_be_run_is_rebuilt(root):
    entry("not executable")
    assert os.access(cache.built("kind", "key", lambda path: path.touch(0o755), access=os.X_OK), os.X_OK)


def test_an_installation_that_others_can_write_is_not_used(root):
    prefix = cache.folder_for_new() / "tool"
    with cache.installing(prefix):
        (compiler := prefix / "compiler").touch()
    compiler.chmod(0o775)
    cache.protect([compiler])
    assert compiler.stat().st_mode & 0o777 == 0o755
    compiler.chmod(0o777)
    with pytest.raises(EngineError, match="Others can write"):
        cache.protect([compiler])
    assert cache.is_installed(prefix)
    prefix.chmod(0o775)
    assert not cache.is_installed(prefix)


@pytest.mark.parametrize("engine", ["pymc", pytest.param("numpyro", marks=pytest.mark.slow)])
def test_a_damaged_cache_is_rebuilt(engine, named, monkeypatch):
    def draws_in_a_new_worker(number):
        monkeypatch.setenv("BAYESBIO_CACHE", str(named.rename(f"{named}{number}") if number else named))
        return bb.fit("stroke", backend=engine, seed=1, draws=50)["theta"]

    usual, generator = draws_in_a_new_worker(0), random.Random(1)
    assert cache.entries(engine)
    for path in cache.entries(engine):
        content = path.read_bytes()
        middle = len(content) // 2
        path.write_bytes(generator.choice([b"", content[:middle], content[:middle] + bytes(len(content) - middle)]))
    assert (draws_in_a_new_worker(1) == usual).all()


def test_a_cache_entry_is_built_once_and_appears_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("BAYESBIO_CACHE", str(tmp_path))
    builds = []

    def slowly(path):
        builds.append(path.write_text("half"))
        time.sleep(0.1)
        path.write_text("whole")

    def interrupted(path):
        path.write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.built("kind", "key", interrupted)
    assert cache.entries("kind") == []
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: cache.built("kind", "key", slowly).read_text(), range(4))) == ["whole"] * 4
    assert len(builds) == 1
    cache.entries("kind")[0].write_text("wh")
    assert cache.built("kind", "key", slowly).read_text() == "whole"


def test_a_cache_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("BAYESBIO_CACHE", str(tmp_path / "file"))
    with pytest.raises(EngineError, match="Set BAYESBIO_CACHE"):
        cache.built("kind", "key", lambda path: path.touch())
