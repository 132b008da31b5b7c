"""What is more than a plain image or value is baked, and looks on the exported mesh as its nodes say."""

import addon_utils
import bpy
import numpy as np
import pytest

import io_ovmesh
from io_ovmesh.blender.common.images import decode_texture
from io_ovmesh.blender.common.progress import Paused, Pauses
from io_ovmesh.blender.common.state import datablocks
from io_ovmesh.blender.exporter.baking import job
from io_ovmesh.blender.exporter.baking.cache import CACHE
from io_ovmesh.blender.exporter.files import export_file
from io_ovmesh.blender.preview import from_object
from io_ovmesh.model.options import ExportOptions
from io_ovmesh.model.report import Report
from io_ovmesh.textures.pixels import to_linear_pixels
from support import overload
from support.baking import Exported, ball, coordinates, image_of, output_of, position_material, scale_uvs, show
from support.material_nodes import add_node, export, feed, import_mesh, levels_of, load, new_material, squares
from support.materials import contents, defined_in, names_in, png, put, quads, script

SMALL = {"bake_size": 128}
RED, BLUE = (0.8, 0.0, 0.0, 1), (0.0, 0.0, 0.6, 1)
QUARTERS = np.array([[(1, 0, 0), (0, 1, 0)], [(0, 0, 1), (1, 1, 0)]]).repeat(8, 0).repeat(8, 1)


@pytest.fixture(autouse=True)
def passes(monkeypatch):
    """The kinds of pass that Cycles is asked for."""
    CACHE.clear()
    asked, bake = [], job.bake_pass
    monkeypatch.setattr(job, "bake_pass", lambda surface, kind, *rest: asked.append(kind) or bake(surface, kind, *rest))
    return asked


def exported(obj, folder, **options):
    assert export(obj, folder / "a.mesh", **SMALL | options) == ""
    return Exported(folder / "a.mesh")


def inverted_image(name="M", **mapping):
    material = new_material(name)
    vector = output_of(material, "Mapping", {"Vector": coordinates(material, "UV"), **mapping})
    image = output_of(material, "TexImage", {"Vector": vector}, image=image_of(QUARTERS), interpolation="Closest")
    feed(material, "Base Color", output_of(material, "Invert", {"Color": image}))
    return material


@pytest.mark.parametrize("layout", ["own", "none", "overlapping"])
@pytest.mark.parametrize("kind", ["RTSS", "FIXED_FUNCTION", "NEXT"])
def test_a_colour_that_depends_on_the_mesh(tmp_path, passes, layout, kind):
    obj = ball(position_material(), uvs=layout != "none")
    if layout == "overlapping":
        scale_uvs(obj, 3)
    before = io_ovmesh.from_objects([obj]).submeshes[0]
    shown = exported(obj, tmp_path, materials=kind)
    assert np.abs(shown.colours() - (shown.positions / 2 + 0.5)).max() < 0.03
    assert (passes, list(shown.material.textures())) == (["base"], ["base"])
    assert len(shown.geometry.uvs) == 1 + (layout == "overlapping")
    if layout != "none":
        # A made UV set splits vertices, which changes the order of triangles for the vertex cache.
        after, earlier = (
            sorted(np.hstack([geometry.positions, geometry.uvs[0]])[corners].tolist())
            for geometry, corners in ((shown.geometry, shown.triangles.ravel()), (before.geometry, before.indices))
        )
        assert after == earlier


def test_generated_coordinates_stay_on_a_deformed_mesh(tmp_path):
    obj = ball(position_material())
    obj.modifiers.new("Swell", "DISPLACE").strength = 2
    shown = exported(obj, tmp_path)
    assert np.abs(shown.colours() - (shown.positions / 4 + 0.5)).max() < 0.04


@pytest.mark.parametrize("shape", ["many islands", "spiral"])
def test_meshes_that_are_hard_to_unwrap(tmp_path, shape):
    obj = squares(material := new_material("M"))
    obj.data.uv_layers.remove(obj.data.uv_layers[0])
    if shape == "spiral":
        obj.data.clear_geometry()
        obj.data.from_pydata([(1, 0, 0), (2, 0, 0)], [(0, 1)], [])
        screw = obj.modifiers.new("Screw", "SCREW")
        screw.screw_offset, screw.iterations = 1, 3
    else:
        for offset in ((1.5, 0, 0), (0, 0, 1.5)):
            array = obj.modifiers.new("Row", "ARRAY")
            array.count, array.relative_offset_displace = 25, offset
    size = 4 if shape == "spiral" else 40
    inputs = {0: coordinates(material, "Object"), 1: (0.5 / size,) * 3, 2: (0.5,) * 3}
    feed(material, "Base Color", output_of(material, "VectorMath", inputs, operation="MULTIPLY_ADD"))
    shown = exported(obj, tmp_path)
    assert np.abs(shown.colours() - (shown.positions / size / 2 + 0.5)).max() < 0.03


def test_gaps_between_islands_are_filled(tmp_path):
    material = new_material("M")
    bright = output_of(
        material, "VectorMath", {0: coordinates(material, "Generated"), 1: (0.5,) * 3}, operation="MAXIMUM"
    )
    feed(material, "Base Color", bright)
    shown = exported(ball(material, uvs=False), tmp_path)
    assert to_linear_pixels(decode_texture(shown.material.base_texture)).min() > 0.49


def test_a_tree_of_uvs_is_baked_once_and_still_tiles(tmp_path, passes):
    material = inverted_image(Scale=(2.5, 3, 1), Rotation=(0, 0, 0.4))
    objects = [ball(material), squares(material)]
    export_file(tmp_path / "a.scene", ExportOptions(), Report(), objects)
    assert (passes, list(defined_in(tmp_path))) == (["base"], ["M"])
    texture = defined_in(tmp_path)["M"].base_texture
    assert (*texture.scale, texture.rotation) == pytest.approx((2.5, 3, 0.4), abs=1e-4)
    assert np.array_equal(levels_of(texture.path)[::-1, :, :3], (1 - QUARTERS) * 255)


@pytest.mark.parametrize("repeats", [True, False])
def test_uvs_beyond_the_unit_square(tmp_path, repeats):
    material = new_material("M")
    inputs = {0: coordinates(material, "UV"), 1: (3, 3, 1)}
    feed(
        material, "Base Color", output_of(material, "VectorMath", inputs, operation="FRACTION" if repeats else "DIVIDE")
    )
    scale_uvs(obj := ball(material), 3)
    shown = exported(obj, tmp_path)
    expected = shown.uvs() % 1 if repeats else shown.uvs() / 3
    assert np.abs(shown.colours()[:, :2] - expected).max() < 0.02
    assert (len(shown.geometry.uvs), shown.material.base_texture.is_transformed) == (1, not repeats)


def test_coordinates_from_an_attribute_of_geometry_nodes(tmp_path):
    material, group = new_material("M"), bpy.data.node_groups.new("G", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    start, store, end = map(group.nodes.new, ("NodeGroupInput", "GeometryNodeStoreNamedAttribute", "NodeGroupOutput"))
    store.data_type, store.inputs["Name"].default_value = "FLOAT_VECTOR", "place"
    store.inputs["Value"].default_value = (0.25, 0.75, 0)
    group.links.new(start.outputs[0], store.inputs[0])
    group.links.new(store.outputs[0], end.inputs[0])
    vector = output_of(material, "Attribute", output="Vector", attribute_name="place")
    feed(material, "Base Color", output_of(material, "TexImage", {"Vector": vector}, image=image_of(QUARTERS)))
    (obj := ball(material)).modifiers.new("Nodes", "NODES").node_group = group
    look = exported(obj, tmp_path).material
    assert (look.base_colour, look.textures()) == (pytest.approx((0, 0, 1), abs=1e-3), {})


def test_glossy_over_diffuse_keeps_the_light_of_each(tmp_path):
    material = new_material("M")
    matte, glossy = (
        output_of(material, kind, {"Color": (v, v, v, 1)}) for kind, v in (("BsdfDiffuse", 0.4), ("BsdfAnisotropic", 1))
    )
    show(material, output_of(material, "MixShader", {0: 0.25, 1: matte, 2: glossy}))
    look = exported(squares(material), tmp_path).material
    scattered, mirrored = (look.base_colour[0] * share for share in (1 - look.metallic, look.metallic))
    assert (scattered, mirrored + 0.04 * (1 - look.metallic)) == pytest.approx((0.3, 0.25), abs=0.02)


def test_occlusion_is_baked_for_overload(tmp_path):
    material, group = new_material("M"), bpy.data.node_groups.new("glTF Material Output", "ShaderNodeTree")
    group.interface.new_socket("Occlusion", socket_type="NodeSocketFloat")
    add_node(
        material, "Group", {0: output_of(material, "SeparateXYZ", {0: coordinates(material, "UV")})}, node_tree=group
    )
    squares(material)
    overload.export(overload.level_in(tmp_path), **SMALL)
    (path,) = tmp_path.rglob("*occlusion*.png")
    assert levels_of(path)[0, :, 0] == pytest.approx(np.linspace(1, 254, 128), abs=2)


@pytest.mark.parametrize("count", [2, 3])
def test_udims_become_one_image(tmp_path, count):
    colours = np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1)])[:count]
    for number, colour in enumerate(colours.tolist(), 1001):
        put(tmp_path / f"in/t.{number}.png", png(*(255 * part for part in colour)))
    image = load(tmp_path / "in/t.1001.png")
    image.source = "TILED"
    for number in range(1001 + len(image.tiles), 1001 + count):
        image.tiles.new(number)
    obj = ball(new_material("M", Base_Color=image))
    for corner in obj.data.uv_layers[0].uv:
        corner.vector.x *= count
    shown = exported(obj, tmp_path / "out")
    inside = np.abs(shown.uvs()[:, 0] % 1 - 0.5) < 0.45
    assert np.array_equal(shown.colours().round()[inside], colours[shown.uvs()[inside, 0].astype(int)])


def test_a_small_decal_does_not_repeat_in_other_tiles(tmp_path):
    material = new_material("M")
    vector = output_of(material, "Mapping", {"Vector": coordinates(material, "UV"), "Scale": (20, 20, 1)})
    decal = output_of(material, "TexImage", {"Vector": vector}, image=image_of(np.ones((2, 2, 3))), extension="CLIP")
    feed(material, "Base Color", output_of(material, "Invert", {"Color": decal}))
    obj = squares(material)
    scale_uvs(obj, 2)
    assert exported(obj, tmp_path).material.base_texture.scale == (0.5, 0.5)


def test_a_colour_beyond_white_is_reported(tmp_path):
    material = new_material("M")
    colour = output_of(material, "Mapping", {"Vector": coordinates(material, "UV"), "Scale": (4, 4, 1)})
    feed(material, "Base Color", colour)
    assert export(squares(material), tmp_path / "a.mesh", **SMALL).endswith("were baked as white: M")


def test_only_the_input_that_needs_it_is_baked(tmp_path, passes):
    material = position_material(role="Roughness")
    feed(material, "Base Color", load(put(tmp_path / "in/wood.png", png(9))))
    scale_uvs(obj := ball(material), 3)
    shown = exported(obj, tmp_path / "out")
    assert (passes, contents(tmp_path / "out")["wood.png"]) == (["gloss"], png(9))
    assert np.abs(shown.texels("roughness") - (shown.positions / 2 + 0.5).mean(axis=1)).max() < 0.03
    # Ogre 14 looks roughness up in the first set only.
    assert (shown.material.base_texture.uv_set, shown.uvs(1).max() > 2) == (1, True)


@pytest.mark.parametrize("role", ["Base Color", "Roughness"])
def test_imported_uvs_are_never_changed(tmp_path, role):
    scale_uvs(made := ball(new_material("Plain")), 3)
    before = exported(made, tmp_path / "in")
    obj = import_mesh(tmp_path / "in/a.mesh")
    obj.data.materials[0] = position_material(role=role)
    report = export(obj, tmp_path / "out/a.mesh", **SMALL)
    shown = Exported(tmp_path / "out/a.mesh")
    assert np.array_equal(shown.uvs(), before.uvs())
    if role == "Roughness":
        assert "cannot hold: the roughness map of M" in report
    else:
        assert np.abs(shown.colours() - (shown.positions / 2 + 0.5)).max() < 0.03


@pytest.mark.parametrize("kind", ["RTSS", "NEXT"])
def test_a_mapping_moves_every_map_alike_without_a_bake(tmp_path, passes, kind):
    material = new_material("M")
    vector = output_of(material, "Mapping", {"Vector": coordinates(material, "UV"), "Scale": (7.5, 2, 1)})
    image = output_of(material, "TexImage", {"Vector": vector}, image=image_of(QUARTERS))
    data = output_of(material, "TexImage", {"Vector": vector}, image=image_of(QUARTERS))
    data.node.image.colorspace_settings.name = "Non-Color"
    feed(material, "Base Color", image)
    feed(material, "Roughness", data)
    feed(material, "Normal", output_of(material, "NormalMap", {"Color": data}))
    plain = exported(obj := ball(new_material("Plain")), tmp_path / "plain")
    obj.data.materials[0] = material
    shown = exported(obj, tmp_path / "out", materials=kind)
    for role in ("base", "roughness", "normal"):
        texture = shown.material.textures()[role]
        assert not texture.is_transformed
        assert shown.uvs(texture.uv_set) == pytest.approx(plain.uvs() * (7.5, 2), abs=1e-4)
    assert passes == []


@pytest.mark.parametrize("seed", range(4))
def test_random_mixes_of_shaders_in_groups_give_their_weighted_mean(tmp_path, seed):
    random, material = np.random.default_rng(seed), new_material("M")

    def build(holder, depth):
        if depth == 0:
            values = random.random(5)
            inputs = {"Base Color": (*values[:3], 1), "Metallic": values[3], "Roughness": values[4]}
            return output_of(holder, "BsdfPrincipled", inputs), values
        group = add_node(holder, "Group", node_tree=bpy.data.node_groups.new("G", "ShaderNodeTree"))
        group.node_tree.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
        (first, one), (second, other) = (build(group, random.integers(depth)) for _ in range(2))
        share = random.random()
        mixed = output_of(group, "MixShader", {0: share, 1: first, 2: second})
        group.node_tree.links.new(mixed, group.node_tree.nodes.new("NodeGroupOutput").inputs[0])
        return group.outputs[0], one + (other - one) * share

    shader, expected = build(material, 3)
    show(material, shader)
    look = exported(squares(material), tmp_path).material
    assert (*look.base_colour, look.metallic, look.roughness) == pytest.approx(expected, abs=2e-3)
    assert (look.name, look.textures(), look.alpha_mode) == ("M", {}, "OPAQUE")


def test_glass_is_blended(tmp_path):
    glass, tinted = new_material("Glass"), new_material("Tinted", Base_Color=BLUE, Transmission_Weight=1)
    show(glass, output_of(glass, "BsdfGlass", {"Color": (1, 1, 1, 1), "Roughness": 0}))
    assert export(squares(glass, tinted), tmp_path / "a.mesh").endswith(": refraction in Glass, refraction in Tinted")
    clear, blue = defined_in(tmp_path).values()
    assert (clear.alpha_mode, blue.alpha_mode) == ("BLEND", "BLEND")
    assert (clear.alpha, clear.roughness, clear.metallic) == pytest.approx((0.2, 0, 1), abs=1e-3)
    assert clear.alpha < blue.alpha < 1
    export(ball(glass), tmp_path / "closed/a.mesh")
    assert (clear.two_sided, defined_in(tmp_path / "closed")["Glass"].two_sided) == (True, False)


def test_a_procedural_cut_out_of_an_emitter(tmp_path):
    material = new_material("M")
    across = output_of(material, "SeparateXYZ", {0: coordinates(material, "UV")})
    mask = output_of(material, "Math", {0: across, 1: 0.5}, operation="LESS_THAN")
    glow = output_of(material, "Emission", {"Color": coordinates(material, "UV")})
    show(material, output_of(material, "MixShader", {0: mask, 1: glow, 2: output_of(material, "BsdfTransparent")}))
    shown = exported(ball(material), tmp_path)
    solid = shown.uvs()[:, 0] > 0.5
    assert (shown.material.unlit, shown.material.alpha_mode) == (True, "CLIP")
    assert np.array_equal(shown.texels("alpha"), solid)
    assert np.abs(shown.colours()[solid, :2] - shown.uvs()[solid]).max() < 0.02


@pytest.mark.parametrize("scale", [(1, 1, 1), (-2, 1, 0.5)])
@pytest.mark.parametrize("source", ["Bump", "Displacement"])
def test_a_slope_tilts_the_normals(tmp_path, source, scale):
    """The height rises by 0.5 for each unit of the world's Z."""
    material = new_material("M")
    place = output_of(material, "NewGeometry", output="Position")
    height = output_of(material, "SeparateXYZ", {0: place}, output="Z")
    if source == "Bump":
        feed(material, "Normal", output_of(material, "Bump", {"Height": height, "Distance": 0.5}))
    else:
        show(material, output_of(material, source, {"Height": height, "Scale": 0.5}, space="WORLD"), source)
    bpy.ops.mesh.primitive_cube_add(calc_uvs=False)
    obj = bpy.context.view_layer.objects.active
    obj.scale = scale
    obj.data.materials.append(material)
    shown = exported(obj, tmp_path)
    normals = shown.vectors("NORMAL")
    expected = normals - 0.5 * ((0, 0, 1) - normals * normals[:, 2:])
    assert np.abs(shown.mapped_normals() - expected / np.linalg.norm(expected, axis=1, keepdims=True)).max() < 0.03


def test_a_directx_normal_map(tmp_path):
    material = new_material("M", Normal=image_of(np.full((4, 4, 3), (0.5, 0.8, 0.9)), is_data=True))
    node = material.node_tree.nodes["Normal Map"]
    if not hasattr(node, "convention"):
        pytest.skip("this Blender has only OpenGL's")
    node.convention = "DIRECTX"
    assert exported(squares(material), tmp_path).texels("normal")[0] == pytest.approx((0.5, 0.2, 0.9), abs=0.01)


@pytest.mark.parametrize("level", ["generated", "made", "own file"])
@pytest.mark.parametrize("has_uvs", [False, True])
def test_levels_of_detail_show_the_bake_of_their_base(tmp_path, passes, level, has_uvs):
    obj = ball(material := position_material(), uvs=has_uvs)
    if level != "generated":
        bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=3, location=(5, 0, 0))
        lower = bpy.context.view_layer.objects.active
        lower.name, lower.ovmesh.lod_file = f"{obj.name}_LOD_1", "far.mesh" * (level == "own file")
        lower.data.materials.append(material)
    assert export(obj, tmp_path / "a.mesh", generated_lods=1, **SMALL) == ""
    shown = Exported(tmp_path / "far.mesh") if level == "own file" else Exported(tmp_path / "a.mesh", level=1)
    errors = np.abs(shown.colours() - (shown.positions / 2 + 0.5)).max(axis=1)
    assert (passes, errors.mean() < 0.04, errors.max() < 0.15) == (["base"], True, True)


def test_a_made_uv_set_keeps_weights_and_poses(tmp_path):
    obj = ball(position_material(), uvs=False)
    obj.shape_key_add()
    lifted = obj.shape_key_add(name="Up")
    lifted.value = 0
    for point in lifted.data:
        point.co.z *= 2
    bpy.ops.object.armature_add()
    obj.modifiers.new("Rig", "ARMATURE").object = bpy.context.view_layer.objects.active
    obj.vertex_groups.new(name="Bone").add(range(len(obj.data.vertices)), 1, "REPLACE")
    shown = exported(obj, tmp_path)
    (pose,), geometry = io_ovmesh.read(tmp_path / "a.mesh").poses, shown.geometry
    assert np.abs(shown.colours() - (shown.positions / 2 + 0.5)).max() < 0.03
    assert pose.offsets[:, 1] == pytest.approx(geometry.positions[pose.vertices, 1], abs=1e-5)
    assert len(geometry.weights) == len(geometry)


def test_an_imported_material_is_baked_only_once_it_is_edited(tmp_path, passes):
    put(tmp_path / "in/a.png", png(255, 0, 0))
    put(tmp_path / "in/a.material", script("M", "depth_bias 3", unit="texture a.png"))
    obj = import_mesh(quads(tmp_path / "in/a.mesh", "M"))
    assert (exported(obj, tmp_path / "same").material.base_texture.name, passes) == ("a.png", [])
    material = obj.data.materials[0]
    image = material.node_tree.nodes["Image Texture"].outputs[0]
    feed(material, "Base Color", output_of(material, "Invert", {"Color": image}))
    export(obj, tmp_path / "edited/a.mesh")
    look = defined_in(tmp_path / "edited")["M"]
    assert (look.base_colour, look.textures()) == (pytest.approx((0, 1, 1), abs=1e-3), {})
    assert b"depth_bias 3" in contents(tmp_path / "edited")["a.material"]


def test_a_material_on_the_object_is_baked_for_its_mesh_in_a_scene(tmp_path):
    obj = ball(new_material("Plain"), uvs=False)
    obj.material_slots[0].link, obj.material_slots[0].material = "OBJECT", position_material()
    export_file(tmp_path / "a.scene", ExportOptions(**SMALL), Report(), [obj])
    (entity,) = io_ovmesh.read(tmp_path / "a.scene").entities()
    shown = Exported(tmp_path / entity.mesh)
    assert not entity.material
    assert np.abs(shown.colours() - (shown.positions / 2 + 0.5)).max() < 0.03


def test_each_object_gets_its_own_look_in_a_scene(tmp_path):
    material = new_material("M")
    feed(material, "Base Color", output_of(material, "Attribute", attribute_type="OBJECT", attribute_name="tint"))
    objects = [first := ball(material), *(first.copy() for _ in range(2))]
    for obj, tint in zip(objects, (RED, BLUE, RED), strict=True):
        obj["tint"] = tint
        obj is first or bpy.context.scene.collection.objects.link(obj)
    export_file(tmp_path / "a.scene", ExportOptions(), Report(), objects)
    meshes = [entity.mesh for entity in io_ovmesh.read(tmp_path / "a.scene").entities()]
    colours = [Exported(tmp_path / mesh).material.base_colour for mesh in meshes]
    assert (np.round(colours, 3).tolist(), len(set(meshes))) == ([list(c[:3]) for c in (RED, BLUE, RED)], 2)


def test_exporting_another_mesh_keeps_the_maps_of_the_first(tmp_path):
    material = position_material()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    for name, has_uvs in (("a", True), ("b", False)):
        assert export(ball(material, has_uvs), tmp_path / f"{name}.mesh", **SMALL) == ""
    for shown in (Exported(tmp_path / f"{name}.mesh") for name in "ab"):
        assert np.abs(shown.colours() - (shown.positions / 2 + 0.5)).max() < 0.03


def test_overload_gets_vertex_colours_as_a_map_on_its_one_uv_set(tmp_path):
    material = new_material("M")
    feed(material, "Base Color", output_of(material, "VertexColor", layer_name="Paint"))
    scale_uvs(obj := ball(material), 3)
    paint = obj.data.color_attributes.new("Paint", "FLOAT_COLOR", "POINT")
    for vertex, value in zip(obj.data.vertices, paint.data, strict=True):
        value.color = (*(np.array(vertex.co) / 2 + 0.5), 1)
    scene = overload.export(overload.level_in(tmp_path), **SMALL)
    assert bpy.context.window_manager.ovmesh_report.count("colour") == 0
    bpy.data.objects.remove(obj)
    again = overload.load(scene.path)["Sphere"]
    shown = exported(again, tmp_path / "out")
    assert np.abs(shown.colours() - (shown.positions / 2 + 0.5)).max() < 0.03


def test_an_unchanged_material_is_not_baked_again(tmp_path, passes):
    obj = squares(material := inverted_image())
    ramp = add_node(material, "ValToRGB", {0: material.node_tree.nodes["Image Texture"].outputs[0]})
    feed(material, "Base Color", ramp.outputs[0])

    def count_bakes():
        passes.clear()
        exported(obj, tmp_path)
        return len(passes)

    assert count_bakes() == 1
    ramp.location.x += 100
    obj.location.x += 1
    assert count_bakes() == 0
    ramp.color_ramp.elements[0].color = RED
    assert count_bakes() == 1
    bpy.data.images["image"].pixels[0] = 0.5
    assert count_bakes() == 1


def test_the_users_file_stays_as_it_was_also_after_an_error(tmp_path, monkeypatch):
    obj, scene = ball(material := position_material(), uvs=False), bpy.context.scene
    bpy.ops.object.mode_set(mode="EDIT")

    def state():
        nodes = [(node.name, node.select) for node in material.node_tree.nodes], material.node_tree.nodes.active
        return (
            datablocks(),
            nodes,
            obj.mode,
            obj.select_get(),
            len(obj.data.uv_layers),
            scene.render.engine,
            material.users,
        )

    before = state()
    exported(obj, tmp_path)
    assert state() == before
    CACHE.clear()
    monkeypatch.setattr(job, "encode_maps", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        export(obj, tmp_path / "b.mesh", **SMALL)
    assert state() == before


def test_a_paused_export_writes_nothing_and_goes_on_where_it_was(tmp_path, passes):
    obj, pauses, texts = squares(*map(position_material, "ABC")), Pauses(lambda: 10.0 * len(passes)), []
    before = datablocks()
    for _ in range(3):
        try:
            with pauses.allowed():
                export(obj, tmp_path / "a.mesh", **SMALL)
        except Paused as paused:
            texts.append(str(paused))
            assert (contents(tmp_path), datablocks()) == ({}, before)
    assert (texts, len(passes)) == (["Baking B, 2 of 3", "Baking C, 3 of 3"], 3)
    assert names_in(tmp_path / "a.mesh") == ["A_squares", "B_squares", "C_squares"]


def test_what_does_not_bake(tmp_path, passes):
    obj = ball(material := position_material())
    from_object.build([obj], bpy.context.evaluated_depsgraph_get())
    assert "need baking were left out: Texture Coordinate in M" in export(obj, tmp_path / "off/a.mesh", bake=False)
    assert export(obj, tmp_path / "names/a.mesh", materials="NONE") == ""
    gone = load(put(tmp_path / "gone.png", png(0)))
    (tmp_path / "gone.png").unlink()
    feed(material, "Base Color", output_of(material, "Invert", {"Color": output_of(material, "TexImage", image=gone)}))
    assert "could not be baked: M (gone.png was not found)" in export(obj, tmp_path / "gone/a.mesh")
    assert passes == []


def test_shading_that_no_engine_has_is_reported(tmp_path):
    material = new_material("M", Coat_Weight=1)
    show(material, output_of(material, "VolumeAbsorption"), "Volume")
    assert export(squares(material), tmp_path / "a.mesh").endswith("left out: the volume in M, Coat Weight in M")


def test_without_cycles_the_rest_is_exported(tmp_path):
    obj, before = ball(position_material()), datablocks()
    addon_utils.disable("cycles")
    try:
        assert "could not be baked: M (the Cycles add-on is turned off)" in export(obj, tmp_path / "a.mesh")
    finally:
        addon_utils.enable("cycles")
    assert (names_in(tmp_path / "a.mesh"), datablocks()) == (["M"], before)


def test_sizes_follow_the_images_and_the_surface(tmp_path):
    def size_of(obj):
        return decode_texture(exported(obj, tmp_path / obj.name, bake_size=0).material.base_texture).shape[:2]

    small, large = ball(position_material()), ball(position_material())
    small.scale, large.scale = (0.1,) * 3, (0.5,) * 3
    assert [size_of(obj) for obj in (small, large, squares(inverted_image()))] == [(256, 256), (512, 512), (16, 16)]


def test_each_material_gets_the_colour_attribute_that_it_names(tmp_path, passes):
    materials = [new_material(name) for name in ("Green", "Blue")]
    obj = squares(*materials)
    for name, colour, domain in (
        ("Red", (1, 0, 0, 1), "POINT"),
        ("Green", (0, 1, 0, 1), "CORNER"),
        ("Blue", (0, 0, 1, 1), "FACE"),
    ):
        data = obj.data.attributes.new(name, "FLOAT_COLOR", domain).data
        data.foreach_set("color", colour * len(data))
    obj.data.color_attributes.render_color_index = 0
    for material in materials:
        feed(material, "Base Color", output_of(material, "Attribute", attribute_name=material.name))
    assert export(obj, tmp_path / "a.mesh") == ""
    colours = [Exported(tmp_path / "a.mesh", submesh).values("COLOUR")[0].tolist() for submesh in (0, 1)]
    assert (colours, passes) == ([[0, 1, 0, 1], [0, 0, 1, 1]], [])


@pytest.mark.parametrize(("names", "submeshes"), [(("Light", "Base"), 1), (("Other", "Base"), 2)])
def test_joined_objects_keep_the_uv_map_that_the_material_names(tmp_path, names, submeshes):
    material = new_material("M")
    vector = output_of(material, "UVMap", uv_map="Base")
    feed(material, "Base Color", output_of(material, "TexImage", {"Vector": vector}, image=image_of(QUARTERS)))
    objects = [squares(material), squares(material)]
    for obj, order in zip(objects, (("Base", "Light"), names), strict=True):
        obj.data.uv_layers[0].name = order[0]
        obj.data.uv_layers.new(name=order[1])
        for layer in obj.data.uv_layers:
            layer.uv.foreach_set("vector", [0.25 if layer.name == "Base" else 0.75] * 8)
    export_file(tmp_path / "a.mesh", ExportOptions(), Report(), objects)
    assert len(names_in(tmp_path / "a.mesh")) == submeshes
    assert all((Exported(tmp_path / "a.mesh", n).colours().round() == (1, 0, 0)).all() for n in range(submeshes))


@pytest.mark.parametrize(("space", "roughness"), [("Non-Color", 128 / 255), ("sRGB", 0.216)])
def test_a_roughness_map_has_the_values_that_blender_reads(tmp_path, space, roughness):
    image = load(put(tmp_path / "rough.png", png(128)))
    image.colorspace_settings.name = space
    material = exported(squares(new_material("M", Roughness=image)), tmp_path / "out").material
    texture = material.roughness_texture
    shown = material.roughness * (decode_texture(texture)[..., 1].mean() if texture else 1)
    assert shown == pytest.approx(roughness, abs=0.01)


def test_two_roles_with_the_same_pixels_are_not_taken_for_one_packed_image(tmp_path):
    material = new_material("M")
    height = output_of(material, "SeparateXYZ", {"Vector": coordinates(material, "Generated")}, output=2)
    for role in ("Alpha", "Roughness"):
        feed(material, role, height)
    shown = exported(ball(material), tmp_path)
    assert np.abs(shown.texels("alpha") - (shown.positions[:, 2] / 2 + 0.5)).max() < 0.03
