import os
import shutil
import subprocess

import pytest

from harness import SetupError, step
from harness.debian import APT, run


@pytest.fixture
def held_lists(tmp_path):
    """The arguments of an `apt-get update` that has no sources and folders of its own, and its lock, which we hold."""
    fcntl = pytest.importorskip("fcntl")
    if not shutil.which("apt-get"):
        pytest.skip("this is not Debian")
    (tmp_path / "partial").mkdir()
    places = {
        "State::lists": tmp_path,
        "Cache": tmp_path,
        "Etc::sourcelist": os.devnull,
        "Etc::sourceparts": os.devnull,
    }
    with (tmp_path / "lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        yield [*APT, *(f"-oDir::{name}={path}" for name, path in places.items()), "update"], lock


def test_apt_waits_for_its_lock(held_lists):
    command, lock = held_lists
    with subprocess.Popen(command) as apt:
        with pytest.raises(subprocess.TimeoutExpired):
            apt.wait(1.5)
        lock.close()
        assert apt.wait(60) == 0


def test_a_failure_names_its_step_and_cause(held_lists, monkeypatch, capfd):
    monkeypatch.setenv("APT_WAIT_SECONDS", "0")
    with pytest.raises(SetupError, match=r"^while listing packages: status 1 from"), step("listing packages"):
        run(*held_lists[0])
    assert "Could not get lock" in capfd.readouterr().err
