"""Small files that would become huge in Blender, and clips of any length."""

import math
from itertools import product

import bpy
import numpy as np
import pytest

from io_ovmesh.blender.cli.command import run_command
from io_ovmesh.model.animation import Clip, MorphKey, MorphTrack, VertexClip
from io_ovmesh.model.mesh import Lod
from io_ovmesh.model.skeleton import Bone, Skeleton
from support import objects, overload, samples

SHORT, UNFIT = [0, 2e-38, 1e-7, 1e-3], [1e9, -1, math.nan, math.inf]
SCENE = """<scene><nodes><node name="n"><entity meshFile="leg.mesh"/><animations><animation name="Odd" length="{0}">
<keyframe time="0"><position x="0" y="0" z="0"/></keyframe><keyframe time="{0}"><position x="1" y="0" z="0"/></keyframe>
</animation></animations></node></nodes></scene>"""


def write_clip(folder, kind, length):
    if kind == "bone":
        rig = samples.skeleton()
        rig.clips = [Clip("Odd", length, [samples.track(1, [0, length], angles=[0, 1])])]
        return samples.write_rig(folder, rig=rig)
    mesh = samples.posed() if kind == "pose" else samples.quad()
    for clip in mesh.clips:
        clip.name, clip.length = "Odd", length
        for key in (key for track in clip.tracks for key in track.keys[1:]):
            key.time *= length
    samples.write(mesh, folder / "leg.mesh")
    (folder / "leg.scene").write_text(SCENE.format(length))
    return folder / ("leg.mesh" if kind == "pose" else "leg.scene")


@pytest.mark.parametrize("length", [math.nan, math.inf])
def test_a_scene_whose_clip_has_no_finite_length_is_refused(tmp_path, length):
    with pytest.raises(RuntimeError, match="is not a finite number"):
        objects.imported(write_clip(tmp_path, "node", length))


@pytest.mark.parametrize(
    ("kind", "length"), [*product(["bone", "pose"], SHORT + UNFIT), *product(["node"], [*SHORT, 1e9, -1])]
)
def test_a_clip_of_any_length_goes_through_every_export(tmp_path, kind, length):
    source = write_clip(tmp_path, kind, length)
    objects.imported(source)
    assert [action.name for action in bpy.data.actions] == ["Odd"] * (length in SHORT)
    assert ("get no action" in objects.last_report()) == (length not in SHORT)
    (tmp_path / "out").mkdir()
    objects.exported(tmp_path / "out" / source.name)
    overload.export(overload.level_in(tmp_path))
    for suffix in ("glb", "fbx"):
        assert run_command(["convert", str(source), str(tmp_path / f"a.{suffix}")]) == 0


@pytest.mark.parametrize("length", SHORT + UNFIT)
def test_a_skeleton_keeps_its_clip(tmp_path, length):
    objects.imported(write_clip(tmp_path, "bone", length))
    (tmp_path / "out").mkdir()
    objects.exported(tmp_path / "out/leg.mesh")
    lengths = [clip.length for clip in samples.read(tmp_path / "out/leg.skeleton").clips]
    assert lengths == pytest.approx([length], abs=0, rel=1e-6, nan_ok=True)


@pytest.mark.parametrize("kind", ["bone", "node"])
def test_an_action_too_long_to_sample_is_refused(tmp_path, kind):
    objects.imported(write_clip(tmp_path, kind, 1))
    bpy.data.actions["Odd"].frame_end = 1e6
    with pytest.raises(RuntimeError, match="the limit is 250,000"):
        overload.export(overload.level_in(tmp_path)) if kind == "bone" else objects.exported(tmp_path / "a.scene")


def morphing(count):
    mesh = samples.cloud(3)
    keys = [MorphKey(number / count, mesh.shared_geometry.positions) for number in range(count)]
    mesh.clips = [VertexClip("Wave", 1, [MorphTrack(None, keys)])]
    return mesh


def levelled(mesh, name=None):
    indices = [] if name else [submesh.indices for submesh in mesh.submeshes]
    mesh.lods = [Lod(level + 1, indices, name) for level in range(254)]
    return mesh


def stretching():
    tracks = [samples.track(bone, [bone / 250], scales=[(1, 1.01, 1)]) for bone in range(250)]
    return Skeleton([Bone(f"b{n}", n - 1 if n else None) for n in range(250)], [Clip("All", 1, tracks)])


def resting(count):
    clips = [Clip("All", 1, [samples.track(bone, [0]) for bone in range(200)])]
    return Skeleton([Bone(f"b{n}") for n in range(200)], clips + [Clip(f"c{n}", 1) for n in range(count)])


@pytest.mark.parametrize(
    ("make", "name", "words"),
    [
        (lambda: samples.cloud(30_000, 5000, ()), "a.mesh", "150,000,000 indices"),
        (lambda: samples.with_poses(samples.cloud(3), 8000), "a.mesh", "shape keys; the limit is 4,096"),
        (lambda: samples.with_poses(samples.cloud(30_000), 2000), "a.mesh", "60,000,000 values in 2,000 shape keys"),
        (lambda: samples.with_poses(samples.cloud(3, indices=[0, 1, 2] * 20_000), 1000), "a.mesh", "60,000,000 values"),
        (stretching, "a.skeleton", "uneven scales of 'All'"),
        (lambda: morphing(5000), "a.mesh", "5,000 shape keys"),
        (lambda: levelled(samples.cloud(3, 100)), "a.mesh", "25,400 submeshes in levels"),
        (lambda: levelled(samples.cloud(3, indices=np.tile([0, 1, 2], 20_000)), "a.mesh"), "a.mesh", "repeated levels"),
        (lambda: resting(5000), "a.skeleton", "5,001 clips"),
        (lambda: resting(1000), "a.skeleton", "200,000 bones or shape keys"),
    ],
)
def test_what_would_expand_is_refused_and_leaves_nothing(tmp_path, make, name, words):
    samples.write(make(), tmp_path / name)
    with pytest.raises(RuntimeError, match=words):
        objects.imported(tmp_path / name)
    assert list(bpy.data.objects) == []


def test_entities_do_not_multiply_levels_without_end(tmp_path):
    samples.write(levelled(samples.cloud(3)), tmp_path / "a.mesh")
    nodes = '<node><entity meshFile="a.mesh"/></node>' * 100
    (tmp_path / "a.scene").write_text(f"<scene><nodes>{nodes}</nodes></scene>")
    with pytest.raises(RuntimeError, match="25,500 objects"):
        objects.imported(tmp_path / "a.scene")
