"""No output holds a path of the user's machine or a private file, and none is left cut short."""

import json
import shutil
import signal
import sys

import bpy
import pytest

from io_ovmesh.blender.cli.command import run_command
from support import samples
from support.folders import new_file, prop, save_as
from support.material_nodes import load, new_material
from support.materials import contents, png, put, quads, script
from support.objects import exported, imported, last_report
from support.overload import export, level_in
from support.overload import load as import_overload

SECRET = png(12, 34, 56, size=16)


def convert(*words):
    return run_command(["convert", *map(str, words)])


def files_with(folder, content):
    return [path.name for path in folder.rglob("*") if path.is_file() and content in path.read_bytes()]


@pytest.fixture
def textured(tmp_path):
    obj = prop("Rock")
    obj.data.uv_layers.new()
    obj.data.materials.append(new_material("M", Base_Color=load(put(tmp_path / "my home/textures/a b.png", SECRET))))
    missing = load(put(tmp_path / "my home/gone.png", png(0)))
    prop("Other").data.materials.append(new_material("N", Base_Color=missing))
    (tmp_path / "my home/gone.png").unlink()
    save_as(tmp_path / "my home/a.blend")
    return tmp_path / "my home/a.blend"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.mesh", "a.scene", "a.ovscene", "a.fbx", "a.obj", "a.gltf", "a.glb"])
def test_an_output_holds_its_texture_and_no_path(tmp_path, textured, name):
    assert convert(textured, tmp_path / "my home/out" / name) == 0
    out = tmp_path / "my home/out"
    assert files_with(out, SECRET)
    for part in (b"my home", b"my%20home", tmp_path.name.encode()):
        assert files_with(out, part) == []


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".obj", ".fbx", ".gltf"])
def test_a_texture_comes_back_from_where_the_output_is_moved(tmp_path, textured, suffix):
    convert(textured, tmp_path / f"out/a{suffix}")
    shutil.rmtree(textured.parent)
    (tmp_path / "out").rename(tmp_path / "moved")
    assert convert(tmp_path / f"moved/a{suffix}", tmp_path / "game/a.mesh") == 0
    assert files_with(tmp_path / "game", SECRET)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".obj", ".gltf"])
def test_a_downloaded_model_names_a_private_image(tmp_path, textured, capsys, suffix):
    convert(textured, model := tmp_path / f"Downloads/mod/a{suffix}")
    shutil.rmtree(model.with_name("a_textures"))
    if suffix == ".obj":
        put(model.with_suffix(".mtl"), f"newmtl M\nmap_Kd {textured.parent}/textures/a b.png\n")
    else:
        put(
            model,
            json.dumps(json.loads(model.read_text()) | {"images": [{"uri": "../../my%20home/textures/a%20b.png"}]}),
        )
    assert convert(model, tmp_path / "out/a.mesh") == 0
    assert "Search Folders" in capsys.readouterr().err
    assert files_with(tmp_path / "out", SECRET) == []
    convert(model, tmp_path / "out/a.mesh", "--search-folders", textured.parent)
    assert files_with(tmp_path / "out", SECRET)


def test_a_downloaded_gltf_names_a_private_buffer(tmp_path, capsys):
    put(tmp_path / "keys.bin", "secret")
    model = put(tmp_path / "mod/a.gltf", json.dumps({"buffers": [{"uri": "../keys.bin", "byteLength": 6}]}))
    assert convert(model, tmp_path / "a.mesh") == 1
    assert "Search Folders" in capsys.readouterr().err


def test_a_downloaded_ovmat_names_a_private_image(tmp_path, textured):
    path = export(level_in(tmp_path)).path
    ovmat = path.parent / "level/Materials/M.ovmat"
    put(ovmat, ovmat.read_text().replace("level/Textures/a b.png", "../../my home/textures/a b.png"))
    new_file()
    import_overload(path)
    assert "Search Folders" in bpy.context.window_manager.ovmesh_report
    export(level_in(tmp_path / "second"))
    assert files_with(tmp_path / "second", SECRET) == []


def test_a_missing_texture_is_not_taken_from_beside_the_blend_file(tmp_path):
    put(tmp_path / "Documents/passport.png", SECRET)
    save_as(tmp_path / "Documents/a.blend")
    put(tmp_path / "mod/a.material", script("M", unit="texture passport.png"))
    bpy.ops.import_scene.ogre(filepath=str(quads(tmp_path / "mod/a.mesh", "M")))
    bpy.ops.export_scene.ogre(filepath=str(tmp_path / "out/a.mesh"))
    assert files_with(tmp_path / "out", SECRET) == []


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("suffix", [".obj", ".fbx", ".glb", ".blend"])
def test_a_file_that_blender_cannot_finish_replaces_nothing(tmp_path, suffix):
    import resource

    geometry, indices = samples.sheet(60)
    samples.write(samples.Mesh([samples.Submesh("M", indices, geometry)]), tmp_path / "a.mesh")
    put(tmp_path / f"out/a{suffix}", "good")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)  # It would end Blender 4.3.
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        status = convert(tmp_path / "a.mesh", tmp_path / f"out/a{suffix}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert status == 1
    assert contents(tmp_path / "out") == {f"a{suffix}": b"good"}


@pytest.mark.slow
@pytest.mark.parametrize("source", ["my home/a.blend", "mod/a.mesh"])
def test_update_notices_a_texture_under_blender(tmp_path, textured, capsys, source):
    convert(textured, tmp_path / "mod/a.mesh")
    words = (tmp_path / source, tmp_path / "out/a.glb", "--update", "--json")
    for status in ("done", "skipped"):
        capsys.readouterr()
        convert(*words)
        assert json.loads(capsys.readouterr().out)["status"] == status
    for texture in tmp_path.rglob("a b.png"):
        put(texture, png(1, 2, 3))
    convert(*words)
    assert files_with(tmp_path / "out", png(1, 2, 3)) == ["a.glb"]


def test_an_absolute_reference_is_refused_with_advice_and_goes_out_as_a_name(tmp_path):
    secret = put(tmp_path / "private/scan.png", SECRET)
    put(tmp_path / "mod/a.material", script("M", unit=f"texture {secret}"))
    imported(quads(tmp_path / "mod/a.mesh", "M"))
    assert "add its folder to Search Folders" in last_report()
    exported(tmp_path / "out/a.mesh")
    assert "texture scan.png" in (tmp_path / "out/a.material").read_text()
    assert files_with(tmp_path / "out", SECRET) == files_with(tmp_path / "out", b"private") == []
