import numpy as np
import pytest
from hypothesis import given

from io_ovmesh import engine_meshes
from io_ovmesh.geometry.bounds import Sphere, bounding_sphere, bounds_around, model_sphere
from io_ovmesh.model.mesh import Mesh, Operation, Submesh
from io_ovmesh.model.vertices import Element, Semantic
from support import samples, strategies


def test_the_vertex_of_a_known_quad():
    (part,) = engine_meshes(samples.quad())
    assert (part.vertices.dtype, part.vertices.strides, part.indices.dtype) == (np.float32, (56, 4), np.uint32)
    assert part.vertices[2].tolist() == [1, 1, 0, 1, 1, 0, 0, 1, 1, 0, 0, 0, 1, 0]
    assert part.indices.tolist() == [0, 1, 2, 0, 2, 3]
    assert part.bounding_sphere.center.tolist() == [0.5, 0.5, 0]
    assert part.bounding_sphere.radius == pytest.approx(0.5**0.5)


def test_stored_parity_gives_the_bitangent_its_side():
    mesh = samples.quad()
    mesh.submeshes[0].geometry.elements.append(Element(Semantic.TANGENT, samples.floats([(0, 1, 0, -1)] * 4)))
    assert engine_meshes(mesh)[0].vertices[0, 8:].tolist() == [0, 1, 0, 1, 0, 0]


def test_vertices_on_a_mirror_seam_are_split():
    positions = [(-1, 0, 0), (0, 0, 0), (0, 1, 0), (1, 0, 0)]
    (part,) = engine_meshes(samples.mesh_of(positions, [0, 1, 2, 1, 3, 2], uv=[(1, 1), (0, 1), (0, 0), (1, 1)]))
    corners = part.vertices[part.indices]
    assert corners[:, 8].tolist() == [-1] * 3 + [1] * 3
    assert corners[:, 11:].tolist() == [[0, 1, 0]] * 6


def test_each_triangle_submesh_gets_only_its_own_shared_vertices():
    geometry, indices = samples.sheet()
    parts = [
        Submesh("a", indices[:3]),
        Submesh("b", indices[:2], None, Operation.LINE_LIST),
        Submesh("c", indices[-6:]),
    ]
    found = engine_meshes(Mesh(parts, geometry))
    assert [(part.material_index, len(part.vertices)) for part in found] == [(0, 3), (2, 4)]
    assert np.array_equal(found[1].vertices[found[1].indices, :3], geometry.positions[indices[-6:]])


@given(strategies.meshes())
def test_frames_are_finite_unit_and_at_right_angles(mesh):
    for part in engine_meshes(mesh):
        frames = part.vertices[:, 5:].reshape(-1, 3, 3)
        assert np.allclose(frames @ frames.transpose(0, 2, 1), np.eye(3), atol=2e-3)
        sphere = part.bounding_sphere
        assert np.linalg.norm(part.vertices[:, :3] - sphere.center, axis=1).max() == pytest.approx(sphere.radius)


def test_a_mesh_wholly_negative_on_an_axis_gets_the_right_sphere():
    sphere = bounding_sphere(samples.floats([(-10, 0, 0), (-8, 0, 0)]))
    assert (sphere.center.tolist(), sphere.radius) == ([-9, 0, 0], 1)


def test_empty_spheres():
    for sphere in (bounding_sphere(np.empty((0, 3))), model_sphere([])):
        assert (sphere.center.tolist(), sphere.radius) == ([0, 0, 0], 0)


def test_the_sphere_of_a_model_goes_around_the_box_of_its_spheres():
    sphere = model_sphere([Sphere(np.array([0, 0, 0]), 1), Sphere(np.array([4, 0, 0]), 1)])
    assert (sphere.center.tolist(), sphere.radius) == ([2, 0, 0], pytest.approx(11**0.5))


def test_ogres_radius_is_about_the_origin():
    bounds = bounds_around(samples.floats([(3, 4, 0), (2, 4, 0)]))
    assert (bounds.minimum, bounds.maximum, bounds.radius) == ((2, 4, 0), (3, 4, 0), 5)


def test_skinned_meshes_have_four_bones_a_vertex():
    (part,) = engine_meshes(samples.skinned())
    assert (part.bone_ids.dtype, part.bone_weights.dtype) == (np.uint32, np.float32)
    assert (part.bone_ids[15].tolist(), part.bone_weights[15].tolist()) == ([2, 1, 0, 0], [0.75, 0.25, 0, 0])


def test_the_layout_as_a_mesh_file_has_ogres_v(tmp_path):
    geometry = samples.rewritten(samples.quad(), tmp_path / "a.mesh", vertex_layout="engine").submeshes[0].geometry
    declaration = [(e.semantic.name, e.source, e.offset) for e in geometry.elements]
    assert declaration == [
        ("POSITION", 0, 0),
        ("UV", 0, 12),
        ("NORMAL", 0, 20),
        ("TANGENT", 0, 32),
        ("BINORMAL", 0, 44),
    ]
    assert np.hstack([e.values for e in geometry.elements])[2].tolist() == [1, 1, 0, 1, 0, 0, 0, 1, 1, 0, 0, 0, 1, 0]
