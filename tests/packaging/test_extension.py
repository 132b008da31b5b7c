import json
import platform
import re
import shutil
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from harness import ROOT, SetupError
from harness.zips import build_zips, release_notes, write_index

PACKAGE = "bl_ext.user_default.io_ovmesh"


def files_in(archive):
    with zipfile.ZipFile(archive) as opened:
        return {entry.filename for entry in opened.infolist() if not entry.is_dir()}


def evaluate(blender, statements, expression):
    script = f"import json; {statements}; print('result', json.dumps({expression}))"
    output = blender("--background", "--python-exit-code", "1", "--python-expr", script)
    return json.loads(re.search(r"^result (.*)", output, re.MULTILINE)[1])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("extension")


@pytest.fixture(scope="module")
def blender(blender_in, folder):
    return blender_in(folder)


@pytest.fixture(scope="module")
def clone_zip(blender, clone, folder):
    path = folder / "clone.zip"
    blender("--command", "extension", "build", "--source-dir", clone, "--output-filepath", path)
    return path


@pytest.fixture(scope="module")
def users_zip(folder):
    system = {"linux": "linux", "darwin": "macos", "win32": "windows"}[sys.platform]
    processor = "arm64" if platform.machine().lower() in ("aarch64", "arm64") else "x64"
    return build_zips(folder, [f"{system}-{processor}"])[0]


@pytest.fixture(scope="module")
def installed(blender, users_zip):
    blender("--command", "extension", "install-file", "--repo", "user_default", "--enable", users_zip)
    return blender


def test_manifest_and_pip_package_have_one_version():
    manifest, project = (
        tomllib.loads((ROOT / name).read_text()) for name in ("blender_manifest.toml", "pyproject.toml")
    )
    assert manifest["version"] == project["project"]["version"]


def test_a_release_takes_its_notes_from_the_changelog_and_refuses_another_tag():
    version = tomllib.loads((ROOT / "blender_manifest.toml").read_text())["version"]
    assert (
        release_notes(f"v{version}") in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8").partition("\n## 0.1.0")[0]
    )
    with pytest.raises(SetupError, match=f"the tag is v0.0.1, the manifest has {version}"):
        release_notes("v0.0.1")


def test_blender_updates_the_extension_from_the_index(blender_in, users_zip, tmp_path):
    served, blender = tmp_path / "served", blender_in(tmp_path)
    served.mkdir()
    with zipfile.ZipFile(users_zip) as new, zipfile.ZipFile(served / "old.zip", "w") as old:
        manifest = new.read("blender_manifest.toml").decode()
        old.writestr("blender_manifest.toml", re.sub('(?m)^version = ".*"', 'version = "0.0.1"', manifest))
        for name in set(new.namelist()) - {"blender_manifest.toml"}:
            old.writestr(name, new.read(name))
    extension = ("--online-mode", "--command", "extension")
    blender(*extension, "repo-add", "--url", write_index([served / "old.zip"]).as_uri(), "releases")
    blender(*extension, "install", "--sync", "--enable", "io_ovmesh")
    installed = tmp_path / "profile/extensions/releases/io_ovmesh/blender_manifest.toml"
    assert 'version = "0.0.1"' in installed.read_text()
    write_index([Path(shutil.copy(users_zip, served))])
    blender(*extension, "update", "--sync")
    assert installed.read_text() == manifest
    assert evaluate(blender, "import bpy", "bpy.ops.export_scene.ogre.get_rna_type().name") == "Export Ogre"


def test_clone_and_zips_are_valid(blender, clone, clone_zip, users_zip):
    for source in (clone, clone_zip, users_zip):
        assert "Success" in blender("--command", "extension", "validate", source)


def test_zip_of_a_clone_holds_only_the_product(clone_zip):
    files = files_in(clone_zip)
    assert {"__init__.py", "blender_manifest.toml", "LICENSE", "io_ovmesh/blender/registration.py"} <= files
    assert {name.split("/")[0] for name in files if "/" in name} == {"io_ovmesh"}
    assert not [name for name in files if name.endswith(".pyc")]


def test_users_zip_adds_only_lxml_for_each_python_and_etcpak(clone_zip, users_zip):
    added = files_in(users_zip) ^ files_in(clone_zip)
    wheels = {re.sub(r"wheels/(\w+)-[\d.]+-(\w+)-.*", r"\1 \2", name) for name in added}
    compressor = set() if "windows_arm64" in users_zip.name else {"etcpak cp37", "archspec py3"}
    assert wheels == {"lxml cp311", "lxml cp313", "lxml cp314"} | compressor


def test_the_highest_lxml_is_for_the_python_of_blender_4_2_0_which_takes_no_other(users_zip):
    names = (re.match(r"wheels/lxml-([\d.]+)-(\w+)", name) for name in files_in(users_zip))
    assert max((list(map(int, name[1].split("."))), name[2]) for name in names if name)[1] == "cp311"


@pytest.mark.parametrize("lxml", ["None", "machinery.ModuleSpec('lxml', None, is_package=True)"], ids=["none", "unfit"])
def test_without_lxml_enabling_says_what_to_install(installed, lxml):
    script = (
        "import addon_utils, sys; from importlib import machinery, util; "
        f"addon_utils.disable({PACKAGE!r}); spec = {lxml}; sys.modules['lxml'] = spec and util.module_from_spec(spec); "
        f"addon_utils.enable({PACKAGE!r}, handle_error=lambda error: print('refused:', error))"
    )
    assert "refused: io_ovmesh needs lxml" in installed("--background", "--python-expr", script)


def test_textures_are_compressed_with_the_zips_etcpak(installed, users_zip, folder):
    if "windows_arm64" in users_zip.name:
        pytest.skip("etcpak has no wheel for this platform")
    statements = f"import numpy, etcpak; from {PACKAGE}.io_ovmesh.textures.dds import encode_dds"
    origin, size = evaluate(installed, statements, "[etcpak.__file__, len(encode_dds([numpy.ones((8, 8, 4))], 'BC1'))]")
    assert Path(origin).resolve().is_relative_to(folder.resolve() / "profile" / "extensions" / ".local")
    assert size == 128 + 4 * 8


def test_lxml_comes_from_the_zip(installed, folder):
    origin = evaluate(installed, "from lxml import etree", "etree.__file__")
    assert Path(origin).resolve().is_relative_to(folder.resolve() / "profile" / "extensions" / ".local")


def test_console_takes_a_mesh_through_an_object(installed, triangle):
    target = triangle.with_name("again.mesh")
    statements = (
        "from bl_ext.user_default import io_ovmesh; "
        f"made = io_ovmesh.to_object(io_ovmesh.read({str(triangle)!r})); "
        f"io_ovmesh.write(io_ovmesh.from_objects([made]), {str(target)!r})"
    )
    assert evaluate(installed, statements, "len(made.data.polygons)") == 1
    assert b"Plain" in target.read_bytes()


def test_console_has_every_name_of_the_library_with_a_docstring(installed):
    statements = f"from bl_ext.user_default import io_ovmesh; import {PACKAGE}.io_ovmesh as library"
    assert (
        evaluate(installed, statements, "[name for name in dir(library) if not getattr(io_ovmesh, name).__doc__]") == []
    )


def test_starting_blender_loads_neither_lxml_nor_our_array_code(installed):
    loaded = f"[name for name in sys.modules if name.startswith(('lxml', '{PACKAGE}.io_ovmesh.geometry'))]"
    assert evaluate(installed, "import sys", loaded) == []


def test_command_converts_a_folder_in_workers(installed, triangle):
    shutil.copy(triangle, triangle.with_name("other.mesh.xml"))
    installed("--command", "ovmesh", "convert", triangle.parent, triangle.parent / "out", "--to", "glb", "--jobs", "2")
    assert sorted(path.name for path in (triangle.parent / "out").glob("[!.]*")) == ["other.glb", "triangle.glb"]


def test_extension_is_enabled_without_breaking_blenders_rules(installed):
    warnings = f"addon_utils._extensions_warnings_get().get({PACKAGE!r})"
    enabled = f"{PACKAGE!r} in bpy.context.preferences.addons"
    assert evaluate(installed, "import addon_utils, bpy", f"[{enabled}, {warnings}]") == [True, None]


def test_command_converts_a_blend_file(installed, folder):
    installed(
        "--background", "--python-expr", f"import bpy; bpy.ops.wm.save_mainfile(filepath={str(folder / 'a.blend')!r})"
    )
    installed("--command", "ovmesh", "convert", "a.blend", "out/a.mesh")
    assert b"[MeshSerializer_v1.100]" in (folder / "out" / "a.mesh").read_bytes()


def test_command_refuses_a_cut_file(installed, triangle):
    cut, target = triangle.with_name("cut.mesh"), triangle.with_name("out.mesh.xml")
    installed("--command", "ovmesh", "convert", triangle, cut)
    cut.write_bytes(cut.read_bytes()[:70])
    output = installed("--command", "ovmesh", "convert", cut, target, status=1)
    assert "cut.mesh" in output
    # Some builds of Blender print tracebacks of their own at every start.
    assert not re.search(r'File ".*io_ovmesh.*", line', output)
    assert not target.exists()
