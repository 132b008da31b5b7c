import errno
import sys

import pytest

from io_ovmesh import OvmeshError, Report
from io_ovmesh.files.names import FileNames
from io_ovmesh.files.staging import Staging, WrittenMeanwhileError


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def stage_until(folder, failure):
    with Staging(Report()) as staging:
        staging.write(folder / "old", b"new")
        with staging.open(folder / "made" / "second") as file:
            file.write(b"half")
            raise failure


@pytest.mark.parametrize(
    ("failure", "raised"), [(OSError(errno.ENOSPC, "No space"), OvmeshError), (KeyboardInterrupt(), KeyboardInterrupt)]
)
def test_a_failure_changes_nothing(tmp_path, failure, raised):
    (tmp_path / "old").write_bytes(b"old")
    with pytest.raises(raised):
        stage_until(tmp_path, failure)
    assert contents(tmp_path) == {"old": b"old"}


def test_backups_are_numbered_and_made_only_of_different_files(tmp_path):
    for content in (b"1", b"2", b"2", b"3"):
        with Staging(Report()) as staging:
            staging.write(tmp_path / "a", content, backup=True)
    assert contents(tmp_path) == {"a": b"3", "a.1.bak": b"1", "a.2.bak": b"2"}


def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path):
    staging = Staging(Report())
    staging.write(tmp_path / "a", b"ours")
    with pytest.raises(WrittenMeanwhileError), staging:
        (tmp_path / "a").write_bytes(b"theirs")
    assert contents(tmp_path) == {"a": b"theirs"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and permission bits")
def test_links_and_permissions_stay(tmp_path):
    (tmp_path / "real").write_bytes(b"old")
    (tmp_path / "real").chmod(0o640)
    (tmp_path / "link").symlink_to("real")
    with Staging(Report()) as staging:
        staging.write(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink()
    assert ((tmp_path / "real").read_bytes(), (tmp_path / "real").stat().st_mode & 0o777) == (b"new", 0o640)


def test_file_names_are_safe_and_distinct():
    names = FileNames()
    claimed = [names.claim(stem, ".mesh") for stem in ("Rock", "rock", "../up", "con", "a:b?", "")]
    assert claimed == ["Rock.mesh", "rock_2.mesh", "_up.mesh", "_con.mesh", "a_b_.mesh", "_.mesh"]
