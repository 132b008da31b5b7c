import errno
import json
import os
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from io_ovmesh import OvmeshError, Report
from io_ovmesh.files.backups import LATER_BACKUPS_KEPT
from io_ovmesh.files.digests import LARGE_FILE
from io_ovmesh.files.manifest import Manifest, Source
from io_ovmesh.files.names import FileNames
from io_ovmesh.files.restoring import restore
from io_ovmesh.files.staging import Staging, Status
from support.materials import backups, contents, put

OURS, THEIRS = Source(unsaved_id="ours"), Source(unsaved_id="theirs")
needs_links = pytest.mark.skipif(sys.platform == "win32", reason="needs links and permission bits")


def everything(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def write(folder, source=OURS, **files):
    with Staging(folder / next(iter(files)), Report(), source) as staging:
        for name, content in files.items():
            staging.write(folder / name, content)


def status(path, source=OURS):
    with Staging(path, Report(), source) as staging:
        return staging.status(path)


def stage_until(folder, failure):
    with Staging(folder / "old", Report(), OURS) as staging:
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
    assert everything(tmp_path) == {"old": b"old"}


@pytest.mark.parametrize("refused", ["a", "b", "c", "d"])
@pytest.mark.parametrize("has_hard_links", [True, False])
def test_one_refused_rename_undoes_the_others(tmp_path, monkeypatch, refused, has_hard_links):
    write(tmp_path, a=b"ours", b=b"ours")
    put(tmp_path / "c", "theirs")
    before, replace = everything(tmp_path), os.replace

    def refuse(*paths):
        raise PermissionError(errno.EACCES, "Access is denied")

    monkeypatch.setattr(Path, "replace", lambda old, new: (refuse if new.name == refused else replace)(old, new))
    if not has_hard_links:
        monkeypatch.setattr(os, "link", refuse)
    with pytest.raises(OvmeshError, match="Access is denied"):
        write(tmp_path, a=b"1", b=b"2", c=b"3", d=b"4")
    assert everything(tmp_path) == before


def test_only_our_own_unchanged_output_goes_without_a_backup(tmp_path):
    put(tmp_path / "a", "original")
    for content in (b"1", b"2"):
        write(tmp_path, a=content)
    put(tmp_path / "a", "edited")
    write(tmp_path, a=b"3")
    write(tmp_path, THEIRS, a=b"4")
    assert backups(tmp_path) == [b"original", b"edited", b"3"]


def test_an_original_is_backed_up_even_where_the_first_export_equals_it(tmp_path):
    put(tmp_path / "a", "original")
    for content in (b"original", b"changed"):
        write(tmp_path, a=content)
    assert backups(tmp_path) == [b"original"]


def test_the_first_backup_stays_and_later_ones_are_bounded(tmp_path):
    versions = [str(number).encode() for number in range(15)]
    for content in versions:
        write(tmp_path, Source(), a=content)
    assert backups(tmp_path) == [b"0", *versions[-1 - LATER_BACKUPS_KEPT : -1]]


def test_a_source_is_known_by_its_path_also_when_both_are_moved(tmp_path):
    write(tmp_path / "one/game", Source(tmp_path / "one/art/a.blend"), a=b"1")
    (tmp_path / "one").rename(tmp_path / "two")
    assert status(tmp_path / "two/game/a", Source(tmp_path / "two/art/a.blend")) is Status.OURS
    assert status(tmp_path / "two/game/a", Source(tmp_path / "two/art/b.blend")) is Status.FOREIGN
    assert b"art" not in (tmp_path / "two/game/.ovmesh/written.jsonl").read_bytes()


def test_a_file_that_appears_meanwhile_is_backed_up(tmp_path):
    with Staging(tmp_path / "a", Report(), OURS) as staging:
        staging.write(tmp_path / "a", b"ours")
        put(tmp_path / "a", "theirs")
    assert backups(tmp_path) == [b"theirs"]


def test_restoring_a_file_undoes_its_whole_export_and_can_be_undone(tmp_path):
    write(tmp_path, THEIRS, mesh=b"old mesh", skeleton=b"old skeleton", other=b"old")
    write(tmp_path, mesh=b"new mesh", skeleton=b"new skeleton")
    write(tmp_path, other=b"new")
    restore(tmp_path / "mesh", Report())
    assert contents(tmp_path) == {"mesh": b"old mesh", "skeleton": b"old skeleton", "other": b"new"}
    assert status(tmp_path / "mesh", THEIRS) is Status.OURS
    restore(tmp_path / "mesh", Report())
    assert contents(tmp_path) == {"mesh": b"new mesh", "skeleton": b"new skeleton", "other": b"new"}


def test_the_originals_of_a_whole_tree_are_restored(tmp_path):
    for folder in ("one", "two/deep"):
        put(tmp_path / folder / "a", "original")
        write(tmp_path / folder, a=b"1")
        write(tmp_path / folder, THEIRS, a=b"2")
    restore(tmp_path, Report(), original=True)
    assert contents(tmp_path) == {"one/a": b"original", "two/deep/a": b"original"}
    assert status(tmp_path / "one/a") is Status.FOREIGN
    with pytest.raises(OvmeshError, match="no backup"):
        restore(tmp_path / "one/b", Report())


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 9)), min_size=1, max_size=25))
def test_a_manifest_that_is_kept_open_agrees_with_a_new_one(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("manifest")
    kept = Manifest(folder)
    for number, (name, content) in enumerate(steps):
        with Staging(folder / name, Report(), OURS, kept if number % 3 == 0 else None) as staging:
            staging.write(folder / name, bytes([content]))
    kept.refresh()
    assert {entry.name: entry.matches(folder / entry.name) for entry in kept.entries()} == {n: True for n, _ in steps}
    assert len(kept.path.read_text().splitlines()) <= 9
    assert not backups(folder)


@pytest.mark.parametrize(
    "line", ['{"name": "a", "digest": Infinity}', "<<<<<<< HEAD", "[]", '{"name": "a", "marks": [1]}']
)
def test_a_damaged_manifest_is_refused(tmp_path, line):
    write(tmp_path, a=b"1")
    path = tmp_path / ".ovmesh/written.jsonl"
    put(path, f"{path.read_text()}{line}\n")
    with pytest.raises(OvmeshError, match="damaged"):
        write(tmp_path, a=b"2")
    assert contents(tmp_path) == {"a": b"1"}


def test_the_journal_of_a_download_leads_nowhere_else(tmp_path):
    write(tmp_path, private=b"mine")
    (known,) = map(json.loads, (tmp_path / ".ovmesh/written.jsonl").read_text().splitlines()[1:])
    put(tmp_path / "mod/.ovmesh/x.part/journal", json.dumps({"digests": {"../private": known["digest"]}}))
    write(tmp_path / "mod", a=b"1")
    assert contents(tmp_path) == {"private": b"mine", "mod/a": b"1"}


@needs_links
def test_the_named_file_may_be_a_link_and_keeps_its_permissions(tmp_path):
    real = put(tmp_path / "elsewhere/real", "old")
    real.chmod(0o640)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/link").symlink_to(real)
    write(tmp_path / "out", link=b"new")
    assert (tmp_path / "out/link").is_symlink()
    assert real.read_bytes() == b"new"
    assert real.stat().st_mode & 0o777 == 0o640


@needs_links
@pytest.mark.parametrize("link", ["beside", ".ovmesh", ".ovmesh/backups", ".ovmesh/written.jsonl"])
def test_no_other_link_leads_a_write_out_of_the_folder(tmp_path, link):
    (outside := tmp_path / "outside").mkdir()
    put(tmp_path / "mod/named", "original")
    (tmp_path / "mod" / link).parent.mkdir(exist_ok=True)
    (tmp_path / "mod" / link).symlink_to(outside if link in (".ovmesh", ".ovmesh/backups") else outside / "file")
    with pytest.raises(OvmeshError, match="link"):
        write(tmp_path / "mod", named=b"1", beside=b"2")
    assert not list(outside.iterdir())


def test_file_names_are_safe_and_distinct():
    names = FileNames()
    claimed = [names.claim(stem, ".mesh") for stem in ("Rock", "rock", "../up", "con", "a:b?", "")]
    assert claimed == ["Rock.mesh", "rock_2.mesh", "_up.mesh", "_con.mesh", "a_b_.mesh", "_.mesh"]


def test_a_large_file_is_known_by_its_content_once_its_time_has_changed(tmp_path):
    write(tmp_path, large=bytes(LARGE_FILE))
    assert status(tmp_path / "large") is Status.OURS
    (tmp_path / "large").write_bytes(b"x" * LARGE_FILE)
    os.utime(tmp_path / "large", (1, 1))
    assert status(tmp_path / "large") is Status.EDITED
    (tmp_path / "large").write_bytes(bytes(LARGE_FILE))
    assert status(tmp_path / "large") is Status.OURS
