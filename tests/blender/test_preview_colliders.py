"""The outlines of colliders in the preview."""

import bpy
import numpy as np
import pytest

from io_ovmesh.blender.cli.command import run_command
from io_ovmesh.blender.preview import colliders, drawing, picture, tracking
from io_ovmesh.blender.preview.options import Style
from io_ovmesh.blender.ui import preview_settings
from support import objects
from support.colliders import add_body, block, make_solid
from support.preview import SIZE, covered, from_above, places, refreshed, settings
from support.scenes import add, farthest, moved, shown_points, wedge


@pytest.fixture(autouse=True)
def all_visible():
    settings().scope = "VISIBLE"
    yield
    for name in ("scope", "colliders"):
        settings().property_unset(name)


def ends():
    return np.vstack([moved(one.matrix, one.outline.ends) for one in refreshed().outlines()])


def test_a_hull_is_itself_in_ogre_and_the_exported_box_in_overload(tmp_path):
    add("UCX_Rock", wedge(), location=(1, 2, 3), rotation_euler=(0.3, 0.2, 0.1), scale=(1, -2, 1))
    assert not refreshed().placed()
    assert farthest(ends(), shown_points()) < 1e-5
    bpy.ops.export_scene.overload(filepath=str(tmp_path / "Game/Assets/a.ovscene"))
    bpy.data.objects["UCX_Rock"].update_tag()
    bpy.context.view_layer.update()
    box = ends()
    assert len(box) == 2 * 12
    bpy.data.objects.remove(bpy.data.objects["UCX_Rock"])
    bpy.ops.import_scene.overload(filepath=str(tmp_path / "Game/Assets/a.ovscene"))
    assert farthest(box, ends()) < 1e-4
    settings().colliders = "NONE"
    assert not refreshed().outlines()


def test_an_outline_follows_edits():
    obj = make_solid(objects.add("cube"), "CONVEX_HULL")
    assert ends().max() == pytest.approx(1)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.transform.resize(value=(2, 2, 2))
    assert ends().max() == pytest.approx(2)
    bpy.ops.object.mode_set(mode="OBJECT")
    obj.rigid_body.collision_shape, obj.scale = "SPHERE", (2, 1, 1)
    bpy.context.view_layer.update()
    assert np.allclose(np.linalg.norm(ends(), axis=1), 4)


def test_many_outlines_follow_their_objects_and_are_read_again_in_a_pause(monkeypatch):
    monkeypatch.setattr(colliders, "MAX_LIVE_BODIES", 0)
    now = [0.0]
    preview_settings.start_overlay().tracker = tracker = tracking.Tracker(lambda: now[0])
    obj = add("UBX_Wall", block((2, 2, 2)))
    now[0] = 1
    assert ends().max() == pytest.approx(1)
    obj.location.x, obj.scale.x = 5, 2
    bpy.context.view_layer.update()
    assert (ends().max(), tracker.is_settled) == (pytest.approx(6), False)
    now[0] = 2
    assert (ends().max(), tracker.is_settled) == (pytest.approx(7), True)


@pytest.mark.gpu
def test_a_capsule_is_drawn_as_its_outline_in_the_colour_of_its_motion():
    add_body("Pill", "CAPSULE", kind="ACTIVE", hide_render=True, rotation_euler=(np.pi / 2, 0, 0), location=(1, 0, 0))
    outlines = refreshed().outlines()
    pixels = picture.offscreen_pixels(SIZE, lambda: drawing.draw([], Style(), from_above(), None, outlines)).astype(int)
    points = places(covered(pixels))
    assert np.allclose([points.min(axis=0), points.max(axis=0)], [(0.3, -1.5), (1.7, 1.5)], atol=0.1)
    red, green, blue = pixels[covered(pixels)].max(axis=0)
    assert red > green > blue


@pytest.mark.gpu
@pytest.mark.skipif(bpy.app.version < (5, 0), reason="the command draws only with gpu.init")
def test_a_file_is_shown_with_the_collision_file_beside_it(tmp_path):
    add("UBX_Hut", block((9, 9, 9)), add("Hut", wedge()))
    bpy.ops.export_scene.ogre(filepath=str(tmp_path / "a.mesh"), target="KENSHI", scope="VISIBLE")
    greens = []
    for choice in ("auto", "none"):
        path = tmp_path / f"{choice}.png"
        assert run_command(["preview", str(tmp_path / "a.mesh"), str(path), "--size", "64", "--colliders", choice]) == 0
        pixels = np.reshape(bpy.data.images.load(str(path)).pixels, (-1, 4))
        greens.append(int((pixels[:, 1] > pixels[:, 0] + 0.2).sum()))
    assert greens[0] > 100
    assert greens[1] == 0
