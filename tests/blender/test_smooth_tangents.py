"""The tangents that are worked out here for large smooth meshes must be Blender's own."""

import bmesh
import numpy as np
import pytest

from io_ovmesh.blender.common import arrays
from io_ovmesh.blender.exporter.mesh import tangents
from support.objects import add


@pytest.fixture
def left_to_blender(monkeypatch):
    """The number of corners of each mesh that Blender calculates."""
    counts, calculate = [], tangents._calculate
    monkeypatch.setattr(
        tangents, "_calculate", lambda mesh, *rest: counts.append(len(mesh.loops)) or calculate(mesh, *rest)
    )
    return counts


def assert_as_in_blender(mesh):
    uvs = arrays.read(mesh.uv_layers[0].uv, "vector", width=2)
    geometry = arrays.positions_of(mesh), arrays.corner_vertices_of(mesh), np.empty((0, 3), np.int32)
    found = tangents.calculate_mikktspace(mesh, "UVMap", uvs, *geometry)[0].at(np.arange(len(uvs)))
    mesh.calc_tangents()
    assert np.abs(found[:, :3] - arrays.read(mesh.loops, "tangent", width=3)).max() < 1e-3
    assert np.array_equal(found[:, 3], arrays.read(mesh.loops, "bitangent_sign"))


def spoil(mesh, chance):
    """Adds triangles, holes, flipped faces, splits, pinches, mirrored and flat UVs, and faces with no area."""
    editable = bmesh.new()
    editable.from_mesh(mesh)

    def some(items, count=3):
        return [[*items][place] for place in chance.choice(len(items), count, replace=False)]

    for vertex in editable.verts:
        vertex.co += vertex.normal * chance.normal(0, 0.01)
    bmesh.ops.triangulate(editable, faces=some(editable.faces, 100))
    bmesh.ops.delete(editable, geom=some(editable.faces), context="FACES")
    bmesh.ops.reverse_faces(editable, faces=some(editable.faces))
    bmesh.ops.split_edges(editable, edges=[*{edge: 0 for face in some(editable.faces) for edge in face.edges}])
    bmesh.ops.pointmerge(editable, verts=(pair := some(editable.verts, 2)), merge_co=pair[0].co)
    for edge in some(editable.edges):
        edge.verts[0].co = edge.verts[1].co
    layer, fold = editable.loops.layers.uv[0], chance.random()
    for loop in (loop for face in editable.faces for loop in face.loops):
        loop[layer].uv.x = abs(loop[layer].uv.x - fold)
    for loop in (loop for face in some(editable.faces) for loop in face.loops):
        loop[layer].uv = 0, 0
    editable.to_mesh(mesh)


@pytest.mark.parametrize("seed", range(24))
def test_they_are_the_same_around_every_kind_of_flaw(monkeypatch, left_to_blender, seed):
    for name, value in {"MANY_CORNERS": 0, "MOST_CORNERS_FOR_BLENDER": 0, "MOST_ON_SEAMS": 1}.items():
        monkeypatch.setattr(tangents, name, value)
    kinds = [("uv_sphere", {}), ("torus", {}), ("monkey", {}), ("grid", {"x_subdivisions": 30, "y_subdivisions": 30})]
    kind, options = kinds[seed % 4]
    mesh = add(kind, **options).data
    mesh.shade_smooth()
    if seed >= 4:
        spoil(mesh, np.random.default_rng(seed))
    assert_as_in_blender(mesh)
    assert sum(left_to_blender) < len(mesh.loops)


@pytest.mark.parametrize("kind", ["smooth", "flat", "all seams"])
def test_a_large_mesh_is_left_to_blender_unless_it_is_mostly_smooth(left_to_blender, kind):
    mesh = add("grid", x_subdivisions=200, y_subdivisions=200).data
    mesh.shade_flat() if kind == "flat" else mesh.shade_smooth()
    # Not the grid's own UVs, which in Blender 4.3 differ from face to face in their last digit.
    uvs = arrays.positions_of(mesh)[arrays.corner_vertices_of(mesh), :2]
    squares = np.tile([0, 0, 1, 0, 1, 1, 0, 1], len(mesh.polygons))
    arrays.write(mesh.uv_layers[0].uv, "vector", squares if kind == "all seams" else uvs)
    assert_as_in_blender(mesh)
    assert left_to_blender[0] < len(mesh.loops) / 20 if kind == "smooth" else left_to_blender == [len(mesh.loops)]
