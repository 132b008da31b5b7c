import bmesh
import bpy
import numpy as np
import pytest

import io_ovmesh
from io_ovmesh.blender.common import arrays
from io_ovmesh.geometry.axes import Space, transform
from io_ovmesh.geometry.vectors import dot, unit
from support import objects, samples
from support.objects import add, corners, exported, select


def triangle_count(mesh):
    return len(corners(mesh, "positions"))


def in_blenders_order(obj):
    """Gives the object a blended material, whose triangles are not reordered."""
    obj.data.materials.append(bpy.data.materials.new("Glass"))
    obj.data.materials[0].surface_render_method = "BLENDED"
    return obj


def monkey():
    obj = in_blenders_order(add("monkey"))
    obj.data.shade_smooth()
    obj.data.set_sharp_from_angle(angle=1)
    return obj


def test_a_new_object_gets_the_usual_settings_and_right_bounds(tmp_path):
    add("cube", location=(5, 6, 7)).scale = (1, 2, 3)
    mesh = exported(tmp_path / "a.mesh")
    (submesh,) = mesh.submeshes
    assert (mesh.version, submesh.material, submesh.indices.dtype) == ("1.100", "BlenderDefault", np.uint16)
    assert submesh.geometry.tangents.shape == (24, 4)
    assert (mesh.bounds.minimum, mesh.bounds.maximum) == ((-1, -3, -2), (1, 3, 2))
    assert mesh.bounds.radius == pytest.approx(14**0.5)


@pytest.mark.parametrize("shape", ["monkey", "cylinder"])
@pytest.mark.parametrize("tangents", ["NONE", "XYZ", "PARITY", "BINORMAL"])
def test_normals_are_the_shown_ones_whatever_the_tangents(shape, tangents):
    obj = in_blenders_order(add(shape))
    obj.data.shade_smooth()
    obj.data.set_sharp_from_angle(angle=1)
    obj.data.normals_split_custom_set([(n.vector + n.vector.zxy * 0.2).normalized() for n in obj.data.corner_normals])
    mesh = io_ovmesh.from_objects([obj], tangents=tangents)
    positions, normals = objects.shown_corners(obj)
    assert np.array_equal(corners(mesh, "positions"), positions)
    assert np.allclose(corners(mesh, "normals"), normals, atol=5e-4)
    widths = {e.semantic.name: e.values.shape[1] for e in mesh.submeshes[0].geometry.elements}
    assert (widths.get("TANGENT"), widths.get("BINORMAL")) == {
        "NONE": (None, None),
        "XYZ": (3, None),
        "PARITY": (4, None),
        "BINORMAL": (3, 3),
    }[tangents]
    if tangents != "NONE":
        assert np.abs(dot(corners(mesh, "tangents")[..., :3], normals)).max() < 2e-3


def test_tangents_are_blenders_own():
    obj = monkey()
    mesh = io_ovmesh.from_objects([obj])
    obj.data.calc_tangents()
    triangles = arrays.read(obj.data.loop_triangles, "loops", np.uint32, 3)
    tangents = transform(Space().rotation, arrays.read(obj.data.loops, "tangent", width=3))
    assert np.allclose(corners(mesh, "tangents")[..., :3], tangents[triangles], atol=5e-4)
    assert np.array_equal(corners(mesh, "tangents")[..., 3], arrays.read(obj.data.loops, "bitangent_sign")[triangles])


@pytest.mark.parametrize("damaged", [0, 3, 300])
@pytest.mark.parametrize("seed", range(4))
def test_parities_are_blenders_own_on_mirrored_folded_and_collapsed_faces(seed, damaged):
    obj, chance = monkey(), np.random.default_rng(seed)
    data, uv_map = obj.data, obj.data.uv_layers.new(name="Second")
    positions, vertices = arrays.positions_of(data), arrays.corner_vertices_of(data)
    uvs = arrays.read(uv_map.uv, "vector", width=2) * [1, -1 if seed % 2 else 1]
    uvs[:, 0] = np.abs(uvs[:, 0] - 0.5)
    picked = chance.integers(0, len(uvs), (3, damaged))
    uvs[picked[0]], uvs[picked[1]] = chance.random((damaged, 2)), uvs[picked[1] - 1]
    positions[vertices[picked[2]]] = positions[vertices[picked[2] - 1]]
    arrays.write(uv_map.uv, "vector", uvs)
    arrays.write(data.vertices, "co", positions)
    uv_map.active_render = True
    data.update()
    mesh = io_ovmesh.from_objects([obj])
    data.calc_tangents(uvmap="Second")
    signs = arrays.read(data.loops, "bitangent_sign")[arrays.read(data.loop_triangles, "loops", np.uint32, 3)]
    assert set(signs.flat) == {-1, 1}
    assert np.array_equal(corners(mesh, "tangents")[..., 3], signs)


def test_a_mirrored_seam_is_split():
    obj = add("plane", location=(1, 0, 0))
    bpy.ops.object.transform_apply()
    obj.modifiers.new("Mirror", "MIRROR")
    obj.data.shade_smooth()
    geometry = io_ovmesh.from_objects([obj]).submeshes[0].geometry
    assert sorted(map(tuple, geometry.tangents.round().tolist())) == [(-1, 0, 0, -1)] * 4 + [(1, 0, 0, 1)] * 4


@pytest.mark.parametrize("scale", [(-1, 1, 1), (1, 3, 0.5), (-2, -1, -0.5)])
def test_scaled_spheres_face_outwards_with_true_normals_and_upright_bitangents(scale):
    obj = add("uv_sphere")
    obj.data.shade_smooth()
    obj.scale = scale
    mesh = io_ovmesh.from_objects([obj])
    positions, normals, tangents = (corners(mesh, name) for name in ("positions", "normals", "tangents"))
    assert (
        dot(np.cross(positions[:, 1] - positions[:, 0], positions[:, 2] - positions[:, 0]), positions[:, 0]).min() > 0
    )
    assert dot(normals, unit(positions / np.array(scale)[[0, 2, 1]] ** 2)).min() > 0.998
    bitangents = np.cross(normals, tangents[..., :3]) * tangents[..., 3:]
    assert (bitangents[..., 1] * np.sign(scale[2]))[np.abs(normals[..., 1]) < 0.9].min() > 0


def test_modifiers_are_optional():
    obj = add("cube")
    obj.modifiers.new("Subdivision", "SUBSURF").levels = 1
    assert triangle_count(io_ovmesh.from_objects([obj])) == 48
    assert triangle_count(io_ovmesh.from_objects([obj], apply_modifiers=False)) == 12


def test_geometry_nodes_instances_and_their_materials():
    obj = add("plane")
    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = (
        "NodeGroupInput",
        "GeometryNodeMeshCube",
        "GeometryNodeSetMaterial",
        "GeometryNodeInstanceOnPoints",
        "NodeGroupOutput",
    )
    source, cube, paint, scatter, result = map(tree.nodes.new, kinds)
    paint.inputs["Material"].default_value = bpy.data.materials.new("Crate")
    for start, end in (
        (source, scatter.inputs[0]),
        (cube, paint.inputs[0]),
        (paint, scatter.inputs["Instance"]),
        (scatter, result.inputs[0]),
    ):
        tree.links.new(start.outputs[0], end)
    obj.modifiers.new("Nodes", "NODES").node_group = tree
    mesh = io_ovmesh.from_objects([obj])
    assert ([s.material for s in mesh.submeshes], triangle_count(mesh)) == (["Crate"], 48)
    assert mesh.bounds.maximum == (1.5, 0.5, 1.5)


def test_text_curves_and_collection_instances_go_out_once(tmp_path):
    bpy.ops.object.text_add()
    text = bpy.context.object
    single = triangle_count(io_ovmesh.from_objects([text]))
    collection = bpy.data.collections.new("Letters")
    collection.objects.link(text)
    holder = objects.link("Holder", None)
    holder.instance_type, holder.instance_collection = "COLLECTION", collection
    bpy.ops.curve.primitive_bezier_circle_add()
    bpy.context.object.data.extrude = 0.1
    assert single > 50
    assert triangle_count(exported(tmp_path / "a.mesh", scope="VISIBLE")) == 2 * single + 96


@pytest.mark.parametrize("domain", ["POINT", "CORNER", "FACE", "EDGE"])
@pytest.mark.parametrize("kind", ["BYTE_COLOR", "FLOAT_COLOR"])
def test_colours_of_any_domain_and_type(tmp_path, domain, kind):
    attribute = add("cube").data.attributes.new("Paint", kind, domain)
    attribute.data.foreach_set("color_srgb", [1, 0.2, 0, 0.6] * len(attribute.data))
    assert np.allclose(exported(tmp_path / "a.mesh").submeshes[0].geometry.colours, (1, 0.2, 0, 0.6), atol=1e-6)


def test_no_uv_map_and_empty_or_unused_slots():
    obj = add("cube", calc_uvs=False)
    for material in (bpy.data.materials.new("Unused"), None, bpy.data.materials.new("Lid")):
        obj.data.materials.append(material)
    obj.data.polygons.foreach_set("material_index", [1, 1, 1, 1, 2, 9])
    mesh = io_ovmesh.from_objects([obj], tangents="PARITY")
    assert [(s.material, len(s.indices), len(s.geometry.elements)) for s in mesh.submeshes] == [
        ("BaseWhite", 24, 2),
        ("Lid", 12, 2),
    ]


def test_index_width_is_chosen_per_submesh():
    obj = add("grid", x_subdivisions=256, y_subdivisions=256)
    obj.data.shade_smooth()
    for name in "AB":
        obj.data.materials.append(bpy.data.materials.new(name))
    obj.data.polygons[0].material_index = 1
    assert [s.indices.dtype for s in io_ovmesh.from_objects([obj], tangents="NONE").submeshes] == [np.uint32, np.uint16]


def test_edit_mode_goes_out_and_is_left_as_it_was(tmp_path):
    select(add("cube"), add("cube", location=(3, 0, 0)))
    bpy.ops.object.mode_set(mode="EDIT")
    editable = bmesh.from_edit_mesh(bpy.context.object.data)
    bmesh.ops.delete(editable, geom=editable.faces[:1], context="FACES_ONLY")
    before = objects.snapshot()
    mesh = exported(tmp_path / "a.mesh")
    assert (triangle_count(mesh), mesh.bounds.maximum[0]) == (22, 4)
    assert objects.snapshot() == before


def test_scope(tmp_path):
    samples.write(samples.quad(), tmp_path / "wall.mesh")
    objects.imported(tmp_path / "wall.mesh")
    add("ico_sphere").hide_set(True)
    add("cube")
    assert triangle_count(exported(tmp_path / "wall.mesh.xml")) == 12
    select()
    assert triangle_count(exported(tmp_path / "WALL.mesh")) == 2
    assert triangle_count(exported(tmp_path / "other.mesh")) == 14
    with pytest.raises(RuntimeError, match="nothing to export"):
        exported(tmp_path / "other.mesh", scope="SELECTED")
    assert triangle_count(samples.read(tmp_path / "other.mesh")) == 14


def test_loose_parts_go_out_where_they_are_all_there_is_and_are_counted_elsewhere(tmp_path):
    select(objects.mesh_object("Wire", [(0, 0, 0), (1, 0, 0), (5, 5, 5)], [], [(0, 1)]))
    assert [s.operation.name for s in exported(tmp_path / "a.mesh").submeshes] == ["LINE_LIST", "POINT_LIST"]
    add("cube")
    assert len(exported(tmp_path / "a.mesh", scope="VISIBLE").submeshes) == 1
    assert "Loose edges were left out" in objects.last_report()
    assert len(exported(tmp_path / "a.mesh", scope="VISIBLE", loose="ALL").submeshes) == 3


def test_a_file_per_object_with_safe_and_distinct_names(tmp_path):
    for name in ("Rock", "rock", "../up"):
        add("cube", location=(9, 0, 0)).name = name
    bpy.ops.export_scene.ogre(filepath=str(tmp_path / "out" / "x.mesh"), scope="VISIBLE", split="OBJECT")
    written = list(tmp_path.rglob("*.mesh"))
    assert len({path.name.lower() for path in written if path.parent.name == "out"}) == 3
    assert samples.read(written[0]).bounds.maximum == (1, 1, 1)


def test_collection_exporters(tmp_path):
    add("ico_sphere")
    collection = bpy.data.collections.new("Props")
    bpy.context.scene.collection.children.link(collection)
    layer = bpy.context.view_layer
    layer.active_layer_collection = layer.layer_collection.children["Props"]
    add("cube").hide_viewport = True
    bpy.ops.collection.exporter_add(name="IO_FH_ogre")
    collection.exporters[0].export_properties.filepath = str(tmp_path / "props.mesh.xml")
    bpy.ops.collection.export_all()
    assert triangle_count(samples.read(tmp_path / "props.mesh.xml")) == 12


def test_the_engine_layout(tmp_path):
    add("cube", calc_uvs=False)
    elements = exported(tmp_path / "a.mesh", vertex_layout="ENGINE").submeshes[0].geometry.elements
    assert [(element.source, element.offset) for element in elements] == [(0, 0), (0, 12), (0, 20), (0, 32), (0, 44)]


def test_paths_relative_to_the_blend_file(tmp_path):
    add("cube")
    with pytest.raises(RuntimeError, match="not saved yet"):
        bpy.ops.export_scene.ogre(filepath="//a.mesh")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    bpy.ops.export_scene.ogre(filepath="//out/a")
    assert objects.imported("//out/a.mesh").name == "a"


def test_a_folder_that_cannot_be_written(tmp_path):
    add("cube")
    (tmp_path / "file").touch()
    with pytest.raises(RuntimeError, match=r"a\.mesh: (Not a directory|File exists|The system)"):
        exported(tmp_path / "file" / "a.mesh")
