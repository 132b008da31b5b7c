import bpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import io_ovmesh
from io_ovmesh.blender.common.mesh_metadata import MeshMetadata
from io_ovmesh.blender.importer.mesh.normals import SHOWN_WELL
from io_ovmesh.geometry.comparison import differences
from io_ovmesh.geometry.vectors import dot, unit
from io_ovmesh.model.mesh import Mesh, Operation, Submesh
from io_ovmesh.model.vertices import Element, Semantic, Storage
from support import objects, samples
from support.corpus import encoding_of, ogre_files
from support.objects import exported, imported, through_blender
from support.samples import write


def test_axes_uvs_and_colours_as_blender_shows_them(tmp_path):
    mesh = samples.quad()
    colours = samples.floats([(1, 0.2, 0, 0.4)] * 4)
    mesh.submeshes[0].geometry.elements.append(Element(Semantic.COLOUR, colours, storage=Storage.COLOUR_ARGB))
    write(mesh, tmp_path / "wall.mesh")
    bystander = objects.add("cube")
    obj = imported(tmp_path / "wall.mesh")
    assert (obj.name, obj.matrix_world.is_identity, bystander.select_get()) == ("wall", True, False)
    assert obj.data.vertices[2].co[:] == (1, 0, 1)
    assert obj.data.corner_normals[0].vector[:] == pytest.approx((0, -1, 0), abs=1e-4)
    assert obj.data.uv_layers[0].uv[2].vector[:] == (1, 1)
    assert obj.data.color_attributes.active_color.data[0].color_srgb[:] == pytest.approx((1, 0.2, 0, 0.4), abs=1e-3)


def test_a_slot_for_each_submesh_even_with_one_material():
    mesh = Mesh(
        [Submesh(name, *samples.sheet(lift=n)[::-1], name=f"part{n}") for n, name in enumerate(["A", "B", "A", ""])]
    )
    obj = io_ovmesh.to_object(mesh, report=io_ovmesh.Report())
    assert [slot.name for slot in obj.material_slots] == ["A", "B", "A", ""]
    assert not differences(mesh, io_ovmesh.from_objects([obj]))


def test_welding_keeps_shading_and_uvs(tmp_path):
    objects.add("cube")
    cube = exported(tmp_path / "cube.mesh")
    assert len(cube.submeshes[0].geometry) == 24
    for weld, count in ((True, 8), (False, 24)):
        obj = imported(tmp_path / "cube.mesh", weld=weld)
        assert len(obj.data.vertices) == count
        assert np.allclose(objects.shown_corners(obj)[1], objects.corners(cube, "normals"), atol=1e-3)
        again = io_ovmesh.from_objects([obj])
        assert (differences(cube, again), len(again.submeshes[0].geometry)) == ([], 24)


def test_back_faces_and_repeats_survive_and_degenerate_triangles_are_counted(tmp_path):
    indices = [0, 1, 2, 2, 1, 0, 0, 1, 2, 0, 0, 1]
    mesh = samples.mesh_of([(0, 0, 0), (1, 0, 0), (0, 1, 0)], indices, normal=[(0, 0.6, 0.8)] * 3)
    write(mesh, tmp_path / "a.mesh")
    obj = imported(tmp_path / "a.mesh")
    assert (len(obj.data.polygons), "name one vertex twice" in objects.last_report()) == (3, True)
    assert not obj.data.validate()
    assert np.allclose(objects.shown_corners(obj)[1], (0, 0.6, 0.8), atol=1e-3)
    assert not differences(mesh, exported(tmp_path / "b.mesh"))


@settings(max_examples=25)
@given(st.integers(0, 2**32))
def test_any_triangle_soup_comes_back_and_shows_its_normals(seed):
    chance = np.random.default_rng(seed)
    normals = unit(chance.normal(size=(12, 3)))
    mesh = samples.mesh_of(
        chance.integers(0, 3, (12, 3)), chance.integers(0, 12, 60), normal=normals, uv=chance.random((12, 2))
    )
    obj = io_ovmesh.to_object(mesh, report=io_ovmesh.Report())
    assert not obj.data.copy().validate()
    again = io_ovmesh.from_objects([obj])
    positions, shown = objects.shown_corners(obj)
    visible = np.cross(positions[:, 1] - positions[:, 0], positions[:, 2] - positions[:, 0]).any(axis=1)
    assert dot(shown, objects.corners(again, "normals"))[visible].min() > np.cos(np.radians(1))
    assert differences(mesh, again) == []


def declaration(mesh):
    return [[(e.channel, e.storage, e.source) for e in mesh.geometry_of(s).elements] for s in mesh.submeshes]


def test_what_blender_has_no_place_for_survives_saving_the_blend(tmp_path):
    mesh = samples.rewritten(samples.rich(), tmp_path / "a.mesh", byte_order="little")
    imported(tmp_path / "a.mesh")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    again = exported(tmp_path / "b.mesh")
    assert differences(mesh, again) == []
    assert (declaration(again), again.version) == (declaration(mesh), "1.41")
    assert [submesh.geometry is None for submesh in again.submeshes] == [True, False]


@settings(max_examples=30)
@given(st.integers(0, 1 << 32), st.floats(0, 1), st.sampled_from(["", "flipped", "collapsed"]))
def test_a_bumpy_sheet_shows_its_normals_whether_or_not_it_has_folds(seed, height, flaw):
    chance, cells = np.random.default_rng(seed), np.arange(16).reshape(4, 4)[:3, :3].reshape(-1, 1, 1)
    positions = np.column_stack([np.arange(16) % 4, height * chance.normal(size=16), -(np.arange(16) // 4)])
    triangles = (cells + np.array([(0, 1, 5), (0, 5, 4)])).reshape(-1, 3)
    if flaw == "flipped":
        triangles[8] = triangles[8, ::-1]
    elif flaw == "collapsed":
        positions[5] = (positions[0] + positions[1]) / 2
    mesh = samples.mesh_of(positions, triangles.ravel(), normal=unit(chance.normal(size=(16, 3))))
    obj = io_ovmesh.to_object(mesh, report=io_ovmesh.Report())
    shown, wanted = objects.shown_corners(obj)[1], objects.corners(mesh, "normals")
    assert (dot(shown, wanted) < SHOWN_WELL).sum() == MeshMetadata.of(obj.data).unshown_normals


@pytest.mark.parametrize(("shape", "is_custom"), [("cube", False), ("cylinder", False), ("monkey", True)])
def test_sharp_edges_come_in_without_custom_normals_where_they_give_the_same(tmp_path, shape, is_custom):
    """Suzanne's quads are bent, so their triangles have other normals."""
    made = objects.add(shape).data
    made.shade_smooth()
    made.set_sharp_from_angle(angle=0.6)
    mesh = exported(tmp_path / "a.mesh")
    obj = imported(tmp_path / "a.mesh")
    assert obj.data.has_custom_normals == is_custom
    assert is_custom or sum(e.use_edge_sharp for e in obj.data.edges) == sum(e.use_edge_sharp for e in made.edges)
    assert dot(objects.shown_corners(obj)[1], objects.corners(mesh, "normals")).min() > SHOWN_WELL
    assert differences(mesh, io_ovmesh.from_objects([obj])) == []


@pytest.mark.parametrize("edit", ["position", "uv", "normal"])
def test_stored_tangents_give_way_to_new_ones_after_an_edit(edit):
    data = io_ovmesh.to_object(samples.rich(), report=io_ovmesh.Report()).data
    if edit == "position":
        data.vertices[0].co.x -= 0.1
    elif edit == "uv":
        data.uv_layers[0].uv[0].vector.x -= 0.01
    else:
        data.normals_split_custom_set_from_vertices([(0, -1, 0)] * len(data.vertices))
    tangents = io_ovmesh.from_objects(bpy.context.selected_objects).shared_geometry.tangents
    assert tangents[:, 0].min() > 0.8


def test_layers_added_since_the_import_go_out_too():
    obj = io_ovmesh.to_object(samples.quad(), report=io_ovmesh.Report())
    obj.data.uv_layers.new(name="Lightmap")
    obj.data.color_attributes.new("Paint", "BYTE_COLOR", "POINT")
    geometry = io_ovmesh.from_objects([obj]).submeshes[0].geometry
    assert (len(geometry.uvs), geometry.colours is not None, geometry.tangents) == (2, True, None)


@pytest.mark.parametrize("operation", [operation for operation in Operation if "ADJ" not in operation.name], ids=str)
@pytest.mark.parametrize("beside_faces", [False, True])
def test_every_kind_of_primitive_comes_back(operation, beside_faces):
    geometry, _ = samples.sheet()
    geometry.elements.append(Element(Semantic.COLOUR, np.eye(16, 4, dtype=np.float32), storage=Storage.COLOUR_ABGR))
    mesh = samples.quad() if beside_faces else Mesh()
    mesh.submeshes.append(Submesh("Wire", np.array([4, 0, 5, 1, 6, 2], np.uint16), geometry, operation))
    again = through_blender(mesh)
    assert (differences(mesh, again), again.submeshes[-1].operation) == ([], operation)


@pytest.mark.parametrize("name", ["é" * 200, "caf\udce9", "tab\there"], ids=["long", "undecoded", "control"])
def test_names_that_blender_cannot_hold_go_back_unless_renamed(name):
    mesh = samples.quad()
    mesh.submeshes[0].material = mesh.submeshes[0].name = name
    obj = io_ovmesh.to_object(mesh, report=io_ovmesh.Report())
    assert not differences(mesh, io_ovmesh.from_objects([obj]))
    obj.active_material.name = "Mine"
    assert io_ovmesh.from_objects([obj]).submeshes[0].material == "Mine"


def test_submesh_names_follow_reordered_slots():
    mesh = Mesh([Submesh(name, *samples.sheet(lift=n)[::-1], name=name.lower()) for n, name in enumerate("AB")])
    obj = io_ovmesh.to_object(mesh, report=io_ovmesh.Report())
    bpy.ops.object.material_slot_move(direction="DOWN")
    assert [(s.material, s.name) for s in io_ovmesh.from_objects([obj]).submeshes] == [("B", "b"), ("A", "a")]


@pytest.mark.parametrize("axes", ["Y_UP_TURNED", "Y_UP_FACING_X", "Z_UP"])
def test_axes_and_units_are_undone_on_export(tmp_path, axes):
    path = samples.write_rig(tmp_path / "in")
    obj = imported(path, axes=axes, unit_size=0.01)
    assert max(obj.dimensions) == pytest.approx(0.03)
    assert not differences(samples.read(path), exported(tmp_path / "leg.mesh"))
    assert (tmp_path / "leg.skeleton").read_bytes() == (tmp_path / "in" / "leg.skeleton").read_bytes()


def test_several_files_come_in_whole_or_not_at_all(tmp_path):
    samples.write_rig(tmp_path)
    write(samples.quad(), tmp_path / "b.mesh.xml")
    (tmp_path / "cut.mesh").write_bytes((tmp_path / "leg.mesh").read_bytes()[:300])
    objects.add("cube")
    bpy.ops.object.mode_set(mode="EDIT")
    before = objects.snapshot()
    with pytest.raises(RuntimeError, match=r"^Error: \S*cut\.mesh.*cut short"):
        bpy.ops.import_scene.ogre(directory=str(tmp_path), files=[{"name": "leg.mesh"}, {"name": "cut.mesh"}])
    assert objects.snapshot() == before
    bpy.ops.import_scene.ogre(directory=str(tmp_path), files=[{"name": "leg.mesh"}, {"name": "b.mesh.xml"}])
    assert sorted(obj.name for obj in bpy.context.selected_objects) == ["b", "leg", "leg_rig"]


@pytest.mark.slow
def test_every_real_file_imports_and_every_mesh_comes_back(corpus, tmp_path):
    report, differing = io_ovmesh.Report(), {}
    for path in ogre_files(corpus):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)
        asset = samples.read(path, name_encoding=encoding_of(path))
        obj = io_ovmesh.to_object(asset, report=report, import_materials=False, import_clips=False)
        if isinstance(asset, Mesh) and (found := differences(asset, io_ovmesh.from_objects([obj], report=report))):
            differing[path.name] = found
    # Import does to these vertices what Ogre does: it binds them to a bone.
    assert list(differing) == ["Chicken.mesh"], differing
    assert "cannot show the normals" not in repr(report)
