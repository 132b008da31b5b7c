import bpy
import pytest

from io_ovmesh.blender.common import access
from io_ovmesh.model.animation import Clip
from support import samples
from support.again import export
from support.baking import ball, position_material
from support.objects import animate, arm, exported, imported


@pytest.fixture
def shown(monkeypatch):
    """What Blender's window manager is told, on its way there."""
    calls = []

    class Listener:
        def __getattr__(self, name):
            real = getattr(bpy.context.window_manager, name)
            return lambda *values: (calls.append((name.removeprefix("progress_"), *values)), real(*values))

    monkeypatch.setattr(access, "window_manager", Listener)
    return calls


def test_import_and_export_advance_with_each_clip(tmp_path, shown):
    rig = samples.skeleton()
    rig.clips = [Clip(name, 1, [samples.track(0, [0, 1], angles=[0, 1])]) for name in "ABCD"]
    steps = [("update", share) for share in (0, 25, 50, 75)]
    imported(samples.write_rig(tmp_path, rig=rig))
    assert shown == [("begin", 0, 100), *steps, ("end",)]
    shown.clear()
    exported(tmp_path / "out" / "a.mesh")
    assert shown == [("begin", 0, 100), *steps, ("end",)]


def test_a_single_large_mesh_advances_out_and_in(tmp_path, shown):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=200, y_subdivisions=200)
    for work in (exported, imported):
        shown.clear()
        work(tmp_path / "a.mesh")
        percents = [call[1] for call in shown if call[0] == "update"]
        assert percents == sorted(set(percents))
        assert len(percents) >= 4
        assert 70 <= percents[-1] < 100


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in ("a.mesh", "a.scene", "Game/Assets/a.ovscene")),
        *(("a.mesh", {"split": split}) for split in ("OBJECT", "COLLECTION")),
    ],
)
def test_an_export_that_bakes_and_samples_never_goes_back(tmp_path, shown, name, options):
    for number in range(3):
        statue = ball(position_material(f"Marble{number}"))
        statue.users_collection[0].objects.unlink(statue)
        bpy.context.scene.collection.children.link(collection := bpy.data.collections.new(f"Room{number}"))
        collection.objects.link(statue)
    rig, _ = arm()
    for clip in ("Wave", "Nod"):
        animate(rig.pose.bones[0], "location", {1: (0, 0, 0), 5: (0, 1, 0)}, action=clip)
    export(tmp_path / name, **options)
    percents = [call[1] for call in shown if call[0] == "update"]
    assert percents == sorted(percents)
    assert len(percents) >= 4
