"""Previewing a file: in the viewport without importing it, and into a picture."""

import bpy
import gpu
import numpy as np
import pytest

from io_ovmesh import Report, write
from io_ovmesh.blender.api import from_objects
from io_ovmesh.blender.cli.command import run_command
from io_ovmesh.blender.common.state import datablocks, remove_all
from io_ovmesh.blender.preview.options import VIEWS
from io_ovmesh.blender.ui import preview_settings
from io_ovmesh.textures.png import encode_png
from support.preview import at, covered, drawn, give_normal_map, linked, two_islands


def clear():
    remove_all([*bpy.data.objects, *bpy.data.meshes, *bpy.data.materials, *bpy.data.images])


@pytest.fixture
def islands_file(tmp_path):
    write(from_objects([two_islands()], tangents="NONE"), tmp_path / "islands.mesh")
    clear()
    return tmp_path / "islands.mesh"


def read_png(path):
    image = bpy.data.images.load(str(path))
    return np.round(np.array(image.pixels).reshape(image.size[1], image.size[0], 4)[::-1, :, :3] * 255)


def test_a_file_is_shown_at_the_cursor_and_imports_nothing(islands_file):
    before = datablocks()
    bpy.context.scene.cursor.location = (1, 2, 3)
    assert bpy.ops.view3d.ovmesh_preview_file(filepath=str(islands_file), unit_size=0.5) == {"FINISHED"}
    (model,) = preview_settings.running_overlay().placed()
    assert (model.content.triangle_count, model.content.material_names) == (4, ["Left", "Right"])
    assert (model.to_world @ (2, 4, 6, 1)).tolist() == [2, -1, 5, 1]
    assert datablocks() == before
    bpy.ops.view3d.ovmesh_preview_close()
    assert preview_settings.running_overlay().placed() == []


@pytest.mark.gpu
@pytest.mark.parametrize("suffix", [".mesh", ".mesh.xml"])
def test_an_exported_file_looks_as_its_object_did_in_every_view(tmp_path, suffix):
    obj, path = two_islands(), tmp_path / f"islands{suffix}"
    for material, strength in zip(obj.data.materials, (1, 0.5), strict=True):
        give_normal_map(material, (0.48, 0.6, 0.64)).inputs["Strength"].default_value = strength
    expected = {view: drawn(view=view) for view in VIEWS}
    bpy.ops.export_scene.ogre(filepath=str(path))
    clear()
    before = datablocks()
    bpy.ops.view3d.ovmesh_preview_file(filepath=str(path))
    assert datablocks() == before
    assert {view: np.abs(drawn(view=view) - expected[view]).max() <= 1 for view in VIEWS} == dict.fromkeys(VIEWS, True)
    assert at(expected["LIT"], -1, 0) != at(expected["LIT"], 1, 0)


SCRIPT = """
material Left { technique { pass {
    diffuse 1 0 0
    texture_unit {
        texture bumps.png
        rtshader_system {
            normal_map tangent_space
        }
    }
} } }
"""


def test_a_script_gives_its_colour_and_what_is_missing_is_named(islands_file):
    islands_file.with_suffix(".material").write_text(SCRIPT)
    bpy.ops.view3d.ovmesh_preview_file(filepath=str(islands_file))
    content = preview_settings.running_overlay().file.content
    assert content.materials[0].colour == (1, 0, 0)
    assert content.warnings == ["Textures that could not be loaded: bumps.png", "Materials were not found: Right"]
    # This also runs where nothing can be drawn.
    islands_file.with_name("bumps.png").write_bytes(encode_png(np.full((2, 2, 3), 200, np.uint8)))
    bpy.ops.view3d.ovmesh_preview_file(filepath=str(islands_file))
    assert preview_settings.running_overlay().file.content.warnings == ["Materials were not found: Right"]
    assert len(bpy.data.images) == 0


@pytest.mark.gpu
def test_a_scripts_normal_map_is_drawn_the_right_way_up(islands_file):
    islands_file.with_suffix(".material").write_text(SCRIPT)
    # The top half leans up, towards the light; the bottom half is flat.
    rows = np.array([[(128, 204, 230)]] * 2 + [[(128, 128, 255)]] * 2, np.uint8)
    islands_file.with_name("bumps.png").write_bytes(encode_png(rows))
    bpy.ops.view3d.ovmesh_preview_file(filepath=str(islands_file))
    pixels, flat = drawn(), at(drawn(normal_maps=False), -1, 0)
    assert at(pixels, -1, -0.5) == pytest.approx(flat, abs=2)
    assert at(pixels, -1, 0.5)[0] > flat[0] + 20


def damaged(path):
    path.write_bytes(path.read_bytes()[:150])


def only_lines(path):
    mesh = bpy.data.meshes.new("Wire")
    mesh.from_pydata([(0, 0, 0), (1, 0, 0)], [(0, 1)], [])
    write(from_objects([linked(mesh)]), path, report=Report())


FAULTS = [(damaged, "byte"), (only_lines, "no triangles"), (lambda path: path.unlink(), "islands.mesh")]


@pytest.mark.parametrize(("spoil", "message"), FAULTS)
def test_a_bad_file_is_refused_and_starts_nothing(islands_file, spoil, message):
    spoil(islands_file)
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.view3d.ovmesh_preview_file(filepath=str(islands_file))
    assert preview_settings.running_overlay() is None


@pytest.mark.gpu
@pytest.mark.parametrize(("spoil", "message"), FAULTS)
def test_the_command_refuses_a_bad_file_and_writes_nothing(islands_file, spoil, message, capsys):
    spoil(islands_file)
    assert run_command(["preview", str(islands_file), str(islands_file.parent / "new" / "out.png")]) == 1
    assert message in capsys.readouterr().err
    assert not (islands_file.parent / "new").exists()


@pytest.mark.gpu
def test_the_command_draws_the_whole_mesh_the_right_way_up(islands_file):
    out = islands_file.with_suffix(".png")
    words = ["preview", str(islands_file), str(out), "--size", "60", "--tilt", "90", "--turn", "0"]
    assert run_command([*words, "--view", "handedness"]) == 0
    pixels = read_png(out)
    assert pixels.shape == (60, 60, 3)
    assert [*at(pixels, -1, 0), *at(pixels, 1, 0)] == pytest.approx([51, 128, 255, 255, 128, 26], abs=2)
    rows, columns = np.nonzero(covered(pixels))
    assert 0 < min(rows.min(), columns.min()) <= 2
    assert 57 <= max(rows.max(), columns.max()) < 59
    assert run_command([*words, "--view", "checker", "--no-model-sphere"]) == 0
    assert at(read_png(out), -1, 0.9)[1] > at(read_png(out), -1, -0.9)[1]


@pytest.mark.parametrize("words", [["out.jpg"], ["out.png", "--view", "x"], ["out.png", "--size", "99999"]])
def test_wrong_usage(islands_file, words):
    assert run_command(["preview", str(islands_file), str(islands_file.with_name(words[0])), *words[1:]]) == 2
    assert list(islands_file.parent.iterdir()) == [islands_file]


@pytest.mark.skipif(hasattr(gpu, "init") or not bpy.app.background, reason="this Blender can draw")
def test_a_blender_that_cannot_draw_says_what_is_needed(islands_file, capsys):
    assert run_command(["preview", str(islands_file), str(islands_file.with_suffix(".png"))]) == 1
    assert "needs a Blender that has gpu.init" in capsys.readouterr().err
    assert list(islands_file.parent.iterdir()) == [islands_file]
