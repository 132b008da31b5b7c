import random
import struct
import tracemalloc
import zipfile

import pytest

import io_ovmesh
from io_ovmesh.cli.main import main
from io_ovmesh.files.resource_finder import OUTSIDE, ResourceFinder
from io_ovmesh.files.staging import Staging
from io_ovmesh.files.suffixes import IMAGE_SUFFIXES
from io_ovmesh.model.errors import OvmeshError
from io_ovmesh.model.report import Report
from support import samples
from support.materials import backups, contents, png, put, quads, script
from support.zips import make_zip, members_of


def find(reference, beside, *search_folders, report=None):
    finder = ResourceFinder(Report() if report is None else report, search_folders)
    return finder.find(reference, IMAGE_SUFFIXES, beside)


def ovmesh(*words):
    return main([*map(str, words), *(() if words[0] in ("restore", "diff") else ("-j", "1"))])


@pytest.fixture
def mod(tmp_path):
    put(tmp_path / "mod/materials/skin.material", script("Skin", unit="texture skin.png"))
    put(tmp_path / "mod/textures/skin.png", png(9))
    quads(tmp_path / "mod/models/body.mesh", "Skin")
    return tmp_path / "mod"


@pytest.mark.parametrize("way", ["entry", "search folder", "named", "root", "usual"])
def test_a_zip_is_a_place(tmp_path, way):
    name = "game/textures.zip" if way == "usual" else "game/packs/art.ZIP"
    archive = make_zip(tmp_path / name, {"Skin.png" if way == "usual" else "deep\\Skin.png": b"pixels"})
    put(tmp_path / "game/resources.cfg", "Zip=packs/art.zip") if way == "entry" else None
    put(tmp_path / "game/plugins.cfg", "") if way == "root" else None
    named = {"search folder": [tmp_path / "game"], "named": [archive]}.get(way, [])
    assert find("skin.png", tmp_path / "game/cars/a.mesh", *named).read_bytes() == b"pixels"


def test_other_zips_are_not_searched(tmp_path):
    put(tmp_path / "game/plugins.cfg", "")
    for folder in ("game/mods", "Downloads", "stuff"):
        make_zip(tmp_path / folder / "other.zip", {"a.png": b""})
        own = make_zip(tmp_path / folder / "own.zip", {"x/a.mesh": b"", "y/b.png": b""})
        assert find("a.png", own / "x/a.mesh") is None
        assert find("b.png", own / "x/a.mesh") == own / "y/b.png"


def test_an_entry_leads_to_no_private_zip(tmp_path):
    private = make_zip(tmp_path / "photos/me.zip", {"a.png": b""})
    put(tmp_path / "Downloads/mod/resources.cfg", f"Zip={private}")
    assert find("a.png", tmp_path / "Downloads/mod/a.mesh", report=(report := Report())) is None
    assert [notice.kind for notice in report] == [OUTSIDE]


def test_every_verb_and_python_read_from_a_zip(tmp_path, mod):
    archive = make_zip(tmp_path / "in/mod.zip", contents(mod))
    mesh = archive / "models/body.mesh"
    assert io_ovmesh.read(str(mesh)).submeshes[0].material == "Skin"
    assert io_ovmesh.check(str(mesh)) == []
    assert [ovmesh("info", mesh), ovmesh("check", archive), ovmesh("diff", mesh, mod / "models/body.mesh")] == [0] * 3
    assert ovmesh("convert", archive, tmp_path / "out", "--with-materials") == 0
    assert contents(tmp_path / "out") == contents(mod)
    assert list(contents(tmp_path / "in")) == ["mod.zip"]
    with pytest.raises(OvmeshError, match="holds no such file"):
        io_ovmesh.read(archive / "other.mesh")


@pytest.mark.parametrize("name", ["../a.png", "x/../../a.png", "/etc/a.png", "C:\\a.png", "x\\..\\..\\a.png"])
def test_a_name_that_leaves_the_zip_is_refused(tmp_path, name):
    archive = make_zip(tmp_path / "mod.zip", {name: b"", "a.mesh": b""})
    with pytest.raises(OvmeshError, match="leads out of it"):
        io_ovmesh.read(archive / "a.mesh")
    with pytest.raises(OvmeshError, match="leads out of it"):
        find("a.png", tmp_path / "a.mesh", archive)
    assert find("a.png", tmp_path / "a.mesh", tmp_path, report=(report := Report())) is None
    assert "leads out of it" in report.lines()[0]


@pytest.mark.parametrize(("lies", "cause"), [(False, "bomb"), (True, "damaged")])
def test_a_bomb_is_never_unpacked(tmp_path, lies, cause):
    archive = make_zip(tmp_path / "mod.zip", {"a.mesh": bytes(size := 40 << 20)})
    if lies:
        archive.write_bytes(archive.read_bytes().replace(struct.pack("<I", size), struct.pack("<I", 1000)))
    tracemalloc.start()
    with pytest.raises(OvmeshError, match=cause):
        io_ovmesh.read(archive / "a.mesh")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size / 10


def test_a_method_that_ogre_lacks_is_refused(tmp_path):
    with pytest.raises(OvmeshError, match="Deflate"):
        io_ovmesh.read(make_zip(tmp_path / "a.zip", {"a.mesh": b"x"}, zipfile.ZIP_BZIP2) / "a.mesh")


def test_a_damaged_zip_gives_only_our_error(tmp_path, mod):
    whole, chance, refused = make_zip(tmp_path / "a.zip", contents(mod)).read_bytes(), random.Random(1), 0
    for number in range(300):
        content = bytearray(whole[: chance.randrange(len(whole))] if number % 10 == 0 else whole)
        for _ in range(3 * bool(content)):
            content[chance.randrange(len(content))] = chance.randrange(256)
        archive = put(tmp_path / f"{number}.zip", bytes(content))
        try:
            samples.write(samples.read(archive / "models/body.mesh"), archive / "new.mesh")
        except OvmeshError:
            refused += 1
            assert archive.read_bytes() == content
    assert 30 < refused < 300


def test_a_mod_is_written_as_the_same_zip_in_any_order(tmp_path, mod):
    quads(mod / "models/arm.mesh", "Skin")
    assert ovmesh("convert", mod, tmp_path / "one/mod.zip", "--with-materials") == 0
    assert members_of(tmp_path / "one/mod.zip") == contents(mod)
    assert backups(tmp_path / "one") == []
    for name in ("textures/skin.png", "models/body.mesh", "materials/skin.material", "models/arm.mesh"):
        with Staging(path := tmp_path / "two/mod.zip" / name, Report()) as staging:
            staging.copy(mod / name, path)
    assert contents(tmp_path / "one") == contents(tmp_path / "two")


def test_other_members_stay_as_they_are_and_the_zip_is_backed_up(tmp_path):
    archive = make_zip(tmp_path / "mod.zip", {"z.txt": b"z", "QQ.png": b"p", "A.MESH": b"old", "b\u00e4r.png": b"b"})
    before = archive.read_bytes().replace(b"QQ.png", b"\xc4\xe3.png")
    archive.write_bytes(before)
    samples.write(samples.quad(), archive / "a.mesh")
    after = members_of(archive)
    assert after.pop("a.mesh", None) or after.pop("A.MESH") != b"old"
    assert list(after.values()) == [b"z", b"p", b"b"]
    assert archive.read_bytes().count(b"\xc4\xe3.png") == 2
    assert "b\u00e4r.png" in after
    assert backups(tmp_path) == [before]
    assert ovmesh("restore", archive / "a.mesh") == 0
    assert archive.read_bytes() == before


def test_what_would_look_like_a_bomb_is_not_compressed(tmp_path):
    with Staging(path := tmp_path / "mod.zip/flat.dds", Report()) as staging:
        staging.write(path, bytes(1 << 20))
        staging.write(path.with_name("a.material"), "".join(script(f"M{n}") for n in range(9)).encode())
    with zipfile.ZipFile(path.parent) as archive:
        assert [member.compress_type for member in archive.infolist()] == [zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED]


def test_a_failed_run_leaves_the_zip(tmp_path):
    before = make_zip(tmp_path / "mod.zip", {"a": b"a"}).read_bytes()

    def fail():
        with Staging(path := tmp_path / "mod.zip/b", Report()) as staging:
            staging.write(path, b"b")
            raise OvmeshError("no")

    with pytest.raises(OvmeshError):
        fail()
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_update_skips_what_a_zip_holds_already(tmp_path, mod, capsys):
    for _ in range(2):
        assert ovmesh("convert", mod, tmp_path / "out/mod.zip", "--update", "--json") == 0
        printed = capsys.readouterr().out
    assert '"status": "skipped"' in printed
