"""What the preview takes from objects: the same as export, with its figures and warnings."""

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Matrix

from io_ovmesh import Report, engine_meshes
from io_ovmesh.blender.api import from_objects, to_object
from io_ovmesh.blender.common.state import datablocks
from io_ovmesh.blender.ui.preview_panels import figures
from io_ovmesh.model.vertices import TANGENT
from support.preview import content, linked, refreshed, rigged_islands, two_islands, volumes

TANGENTS, BITANGENTS = slice(8, 11), slice(11, 14)


def shown_figures():
    return figures(content(), volumes())


def monkey():
    bpy.ops.mesh.primitive_monkey_add()
    obj = bpy.context.view_layer.objects.active
    obj.modifiers.new("Subdivision", "SUBSURF").levels = 1
    return obj


def cylinder_with_ngons():
    bpy.ops.mesh.primitive_cylinder_add()
    return bpy.context.view_layer.objects.active


def text():
    curve = bpy.data.curves.new("Text", "FONT")
    curve.body, curve.extrude = "ov", 0.1
    return linked(curve)


def collection_instance():
    collection, source = bpy.data.collections.new("Parts"), two_islands()
    bpy.context.scene.collection.objects.unlink(source)
    mirrored = source.copy()
    mirrored.location.z, mirrored.scale.x = 2, -1
    for obj in (source, mirrored):
        collection.objects.link(obj)
    empty = linked(None)
    empty.instance_type, empty.instance_collection = "COLLECTION", collection
    return empty


@pytest.mark.parametrize("make", [two_islands, monkey, cylinder_with_ngons, text, collection_instance])
def test_the_buffers_are_those_of_export_wherever_the_object_stands(make):
    obj = make()
    exported = engine_meshes(from_objects([obj], report=Report()))
    obj.location, obj.rotation_euler, obj.scale = (4, 5, 6), (1, 2, 3), (1, 2, -3)
    before = datablocks()
    parts = content().parts
    assert len(parts) == len(exported) > 0
    for shown, written in zip(parts, exported, strict=True):
        assert np.array_equal(shown.indices, written.indices)
        assert shown.vertices == pytest.approx(written.vertices, abs=1e-5)
    assert datablocks() == before


def test_the_figures():
    obj = two_islands()
    obj.data.transform(Matrix.Translation((1, 2, 3)))
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.remove_doubles()
    assert shown_figures() == {
        "Engine Vertices": "8",
        "Blender Vertices": "6",
        "Triangles": "4",
        "Submeshes": "2",
        "Ogre Indices": "16 bit",
        "Bytes": str(8 * 56 + 12 * 4),
        "Centre X": "1",
        "Centre Y": "3",
        "Centre Z": "-2",
        "Radius": "3.135",  # Half the diagonal of the box around two spheres of radius sqrt(2), 2 apart.
    }


def test_many_vertices_need_wide_indices():
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=256, y_subdivisions=256)
    assert shown_figures()["Ogre Indices"] == "32 bit"


def test_edit_mode_shows_the_edit_and_leaves_the_mode():
    obj = two_islands()
    refreshed()
    bpy.ops.object.mode_set(mode="EDIT")
    next(iter(bmesh.from_edit_mesh(obj.data).verts)).co.z = 5
    bmesh.update_edit_mesh(obj.data)
    obj.select_set(False)
    assert content().box.maximum[1] == 5
    assert (obj.mode, obj.data.vertices[0].co.z) == ("EDIT", 0)


def test_a_selected_armature_shows_its_mesh_posed_with_its_shape_keys():
    obj, rig = rigged_islands()
    assert content().sphere.center == pytest.approx([0, 0, 0])
    rig.pose.bones["Bone"].location.z = 2
    assert content().sphere.center == pytest.approx([0, 2, 0])
    obj.shape_key_add()
    key = obj.shape_key_add()
    for point in key.data:
        point.co.x += 2
    key.value = 0.5
    assert content().sphere.center == pytest.approx([1, 2, 0])


def test_check_export_gives_the_warnings_of_a_rig():
    obj, _ = rigged_islands()
    obj.modifiers["Armature"].use_deform_preserve_volume = True
    refreshed()
    assert bpy.ops.view3d.ovmesh_preview_check() == {"FINISHED"}
    assert "Preserve Volume on Islands" in bpy.context.window_manager.ovmesh_report


def imported_with_tangents_along_v(second_has_them):
    source = two_islands()
    mesh = from_objects([source])
    bpy.data.objects.remove(source)
    for submesh in mesh.submeshes:
        submesh.geometry.tangents[:, :3] = (0, 0, -1)
    if not second_has_them:
        mesh.submeshes[1].geometry.elements.remove(mesh.submeshes[1].geometry.element(TANGENT))
    return to_object(mesh, report=Report())


def tangents():
    return [np.unique(part.vertices[:, TANGENTS].round(4), axis=0).tolist() for part in content().parts]


def test_stored_tangents_show_until_the_mesh_is_edited():
    obj = imported_with_tangents_along_v(second_has_them=True)
    assert tangents() == [[[0, 0, -1]], [[0, 0, -1]]]
    obj.data.ovmesh.tangents = "NONE"
    assert tangents() == [[[0, 0, -1]], [[0, 0, -1]]]
    obj.data.transform(Matrix.Scale(2, 4))
    obj.data.update()
    assert tangents() == [[[1, 0, 0]], [[-1, 0, 0]]]


def test_a_submesh_without_tangents_gets_mikktspace_beside_one_with_stored_ones():
    imported_with_tangents_along_v(second_has_them=False)
    assert tangents() == [[[0, 0, -1]], [[-1, 0, 0]]]


def test_a_mesh_set_to_write_no_tangents_shows_mikktspace_and_says_so():
    obj = monkey()
    with_tangents = content().parts[0].vertices
    obj.data.ovmesh.tangents = "NONE"
    obj.data.update()
    assert np.array_equal(content().parts[0].vertices, with_tangents)
    assert content().warnings == ["Tangents are shown, but the mesh is set to export none: Suzanne"]


def test_tangents_without_parity_show_the_wrong_bitangent_that_the_engine_would_make():
    two_islands().data.ovmesh.tangents = "XYZ"
    assert [part.vertices[0, BITANGENTS].tolist() for part in content().parts] == [[0, 0, -1], [0, 0, 1]]
    assert "Mirrored UVs need tangents with parity" in content().warnings[0]


def test_the_warnings_are_those_of_export():
    obj, report = two_islands(), Report()
    obj.data.vertices.add(3)
    for name in "abc":
        obj.data.color_attributes.new(name, "FLOAT_COLOR", "POINT")
    from_objects([obj], report=report)
    assert content().warnings == report.lines()
    assert len(report.lines()) == len(report.information()) == 1


def test_a_mesh_without_uvs_has_finite_frames_and_a_warning():
    obj = monkey()
    obj.data.uv_layers.remove(obj.data.uv_layers[0])
    assert np.linalg.norm(content().parts[0].vertices[:, TANGENTS], axis=1) == pytest.approx(1, abs=1e-5)
    assert "no UV map" in content().warnings[0]


def test_a_mesh_that_export_refuses_says_why():
    two_islands().data.attributes["position"].data.foreach_set("vector", np.full(24, np.nan, np.float32))
    assert content().parts == []
    assert "position is not a number" in content().warnings[-1]


@pytest.mark.parametrize("edges", [[], [(0, 1)]])
def test_a_mesh_without_faces_is_empty(edges):
    mesh = bpy.data.meshes.new("Wire")
    mesh.from_pydata([(0, 0, 0), (1, 0, 0)] if edges else [], edges, [])
    linked(mesh)
    assert (shown_figures()["Triangles"], volumes(), content().warnings) == ("0", None, [])
