"""Triangles and lines with corners in one place come back, since shaders and clips spread them."""

import numpy as np
import pytest

from io_ovmesh.geometry.comparison import differences
from io_ovmesh.geometry.primitives import primitives
from io_ovmesh.model.animation import Pose
from io_ovmesh.model.mesh import Lod, Operation
from io_ovmesh.model.vertices import Weights
from support import objects, samples

DRAWN = [Operation.TRIANGLE_LIST, Operation.TRIANGLE_STRIP, Operation.TRIANGLE_FAN, Operation.LINE_LIST]


def leaves(seed=0, operation=Operation.TRIANGLE_LIST, places=3):
    """Twelve vertices in a few places, each with attributes of its own."""
    random = np.random.default_rng(seed)
    normals = random.normal(size=(12, 3))
    return samples.mesh_of(
        random.random((places, 3))[random.integers(places, size=12)],
        random.permutation(12),
        operation,
        normal=normals / np.linalg.norm(normals, axis=1, keepdims=True),
        uv=random.random((12, 2)),
        colour=random.integers(256, size=(12, 4)) / 255,
    )


@pytest.mark.parametrize("operation", DRAWN)
@pytest.mark.parametrize("seed", range(6))
def test_every_corner_comes_back(seed, operation):
    mesh = leaves(seed, operation, places=1 + seed)
    again = objects.through_blender(mesh)
    for attribute in ("positions", "normals", "colours"):
        assert objects.corners(again, attribute) == pytest.approx(objects.corners(mesh, attribute), abs=1e-6)
    assert differences(mesh, again) == []


@pytest.mark.parametrize("operation", DRAWN)
def test_the_operation_and_the_number_of_vertices_stay(operation):
    (submesh,) = objects.through_blender(leaves(0, operation, places=1)).submeshes
    assert submesh.operation is operation
    assert len(submesh.geometry) == 12


def test_blender_finds_the_mesh_valid_and_nothing_is_reported(tmp_path):
    samples.write(leaves(), tmp_path / "a.mesh")
    assert not objects.imported(tmp_path / "a.mesh", import_materials=False).data.validate()
    assert objects.last_report().splitlines()[1:] == []


def test_ogre_finds_weights_poses_and_levels_the_same(tmp_path, judge):
    mesh = leaves(places=2)
    submesh, every = mesh.submeshes[0], np.arange(12, dtype=np.uint32)
    mesh.skeleton_link = "leg.skeleton"
    submesh.geometry.weights = Weights(every, (every % 2).astype(np.uint16), np.ones(12, np.float32))
    mesh.poses = [Pose("Open", 0, every[:2], samples.floats([(1, 0, 0), (0, 1, 0)]))]
    mesh.lods = [Lod(10, [submesh.indices[3:9]])]
    objects.imported(samples.write_rig(tmp_path, mesh))
    (tmp_path / "out").mkdir()
    again = objects.exported(tmp_path / "out/leg.mesh")
    assert len(again.lods[0].indices[0]) == 6
    assert differences(mesh, again) == []
    assert judge.same(tmp_path / "leg.mesh", tmp_path / "out/leg.mesh") == []


def test_a_strip_loses_only_its_joints():
    mesh = leaves(operation=Operation.TRIANGLE_STRIP, places=1)
    mesh.submeshes[0].indices = np.array([0, 1, 2, 3, 3, 4, 4, 5, 6, 7], np.uint16)
    again = objects.through_blender(mesh)
    assert len(primitives(again, again.submeshes[0])) == 4
    assert differences(mesh, again) == []


def test_diff_sees_that_one_is_lost():
    mesh, fewer = leaves(places=1), leaves(places=1)
    fewer.submeshes[0].indices = fewer.submeshes[0].indices[:9]
    assert differences(mesh, fewer) == ["submesh 0: 4 triangles against 3 triangles"]


def test_diff_takes_any_order_of_faces_and_corners():
    mesh, turned = leaves(places=1), leaves(places=1)
    turned.submeshes[0].indices = np.roll(turned.submeshes[0].indices.reshape(-1, 3)[::-1], 1, axis=1).ravel()
    assert differences(mesh, turned) == []
