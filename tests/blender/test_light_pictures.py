"""Lights and back faces, as Cycles and Ogre draw them."""

import math

import bpy
import pytest
from mathutils import Vector

import io_ovmesh
from harness.pictures import light_evenly
from io_ovmesh.blender.common.properties import settings_of
from support import overload
from support.baking import output_of, show
from support.lit_scenes import assert_alike, ball, lamp, plain_world
from support.material_nodes import add_node, feed, load, new_material
from support.materials import png, put
from support.objects import add, exported, imported, last_report
from support.scenes import start_again

ORANGE = (0.6, 0.3, 0.1, 1)
LAMPS = {
    "sun": ("SUN", 2, {"color": (1, 0.5, 0.2)}),
    "point": ("POINT", 400, {}),
    "spot": ("SPOT", 400, {"spot_size": 0.9}),
    "area": ("AREA", 100, {"shape": "RECTANGLE", "size": 2, "size_y": 0.5}),
}


def lights_of(scene):
    return {node.name: light for node in scene.nodes for light in node.lights}


@pytest.mark.parametrize("name", LAMPS)
def test_each_kind_of_light_is_as_bright_as_in_blender(judge, tmp_path, name):
    kind, energy, settings = LAMPS[name]
    ball(Base_Color=ORANGE), plain_world(0.05), lamp(kind, energy, **settings)
    assert_alike(judge, tmp_path, 6, unit_size=0.1)


def test_a_world_alone_lights_a_mesh_with_no_material_and_is_its_background(judge, tmp_path):
    ball().data.materials.clear()
    plain_world(0.3)
    assert_alike(judge, tmp_path, 3, shows_sky=True)


@pytest.mark.parametrize("strength", [1, 2.5])
def test_light_suits_fixed_function_materials(judge, tmp_path, strength):
    ball(Base_Color=ORANGE, Roughness=1), plain_world(0.2), lamp("SUN", strength)
    assert_alike(judge, tmp_path, materials="FIXED_FUNCTION")


@pytest.mark.skipif("normalize" not in bpy.types.Light.bl_rna.properties, reason="this Blender has no Normalize")
@pytest.mark.parametrize(
    ("kind", "energy", "settings"),
    [
        ("POINT", 100, {}),
        ("POINT", 350, {"shadow_soft_size": 0.3}),
        ("SUN", 60, {"angle": 0.2}),
        ("AREA", 300, {"shape": "DISK", "size": 0.6}),
    ],
)
def test_a_light_that_is_not_normalised_grows_with_its_size(judge, tmp_path, kind, energy, settings):
    ball(Base_Color=ORANGE), lamp(kind, energy, normalize=False, **settings)
    assert_alike(judge, tmp_path, 6)


@pytest.mark.parametrize("dialect", ["RTSS", "FIXED_FUNCTION", "NEXT", "NONE"])
def test_lights_and_world_come_back_and_go_out_again_as_they_were(tmp_path, dialect):
    ball(), plain_world(0.2), lamp("SUN", 2), lamp("AREA", 50, size=2)
    first = exported(tmp_path / "a" / "a.scene", materials=dialect)
    start_again()
    bpy.context.scene.world = None
    imported(tmp_path / "a" / "a.scene")
    if dialect != "NONE":
        assert [bpy.data.objects[name].data.energy for name in ("SUN", "AREA")] == pytest.approx([2, 50], 1e-4)
        assert bpy.context.scene.world.color[:] == pytest.approx((0.2,) * 3, 1e-4)
    second = exported(tmp_path / "b" / "a.scene")
    assert (*second.ambient, *second.background) == pytest.approx((*first.ambient, *first.background), 1e-5)
    intensities = [{name: light.intensity for name, light in lights_of(scene).items()} for scene in (first, second)]
    assert intensities[1] == pytest.approx(intensities[0], 1e-5)


def test_an_imported_scene_stays_lit_for_its_own_materials_and_names_the_others(tmp_path):
    ball(), lamp("SUN", math.pi)
    exported(tmp_path / "a" / "a.scene", materials="FIXED_FUNCTION")
    start_again()
    imported(tmp_path / "a" / "a.scene")
    ball(new_material("New")), ball(new_material("Newer"))
    assert lights_of(exported(tmp_path / "b" / "a.scene"))["SUN"].intensity == pytest.approx(math.pi)
    assert "lit more or less than in Blender: New, Newer" in last_report()


def test_an_empty_slot_names_base_white_only_where_no_materials_are_written(tmp_path):
    add("cube")
    assert exported(tmp_path / "a.mesh", materials="NONE").submeshes[0].material == "BaseWhite"
    name = exported(tmp_path / "a.mesh").submeshes[0].material
    (material,) = io_ovmesh.read(tmp_path / "a.material").materials
    assert (material.name, material.base_colour) == (name, pytest.approx((0.8,) * 3, 1e-4))


@pytest.mark.parametrize("has_uvs", [True, False])
def test_a_ball_that_is_inside_out_is_lit_from_outside(judge, tmp_path, has_uvs):
    (mesh := ball(Base_Color=ORANGE).data).flip_normals()
    if not has_uvs:
        mesh.uv_layers.remove(mesh.uv_layers[0])
    light_evenly()
    assert assert_alike(judge, tmp_path, 6).notes == []


@pytest.mark.parametrize("flipped", [0, 1, 6])
def test_faces_that_point_inward_get_a_pass_or_a_warning_in_a_lone_mesh(tmp_path, flipped):
    (cube := add("cube")).data.materials.append(material := new_material("Paint"))
    for face in cube.data.polygons[:flipped]:
        face.flip()
    exported(tmp_path / "a" / "a.mesh")
    assert ("back_faces" in (tmp_path / "a" / "a.material").read_text(), "inward" in last_report()) == (
        flipped > 0,
        False,
    )
    exported(tmp_path / "b" / "a.mesh", materials="FIXED_FUNCTION")
    assert ("Recalculate Outside: Paint" in last_report()) == (flipped > 0)
    overload.export(overload.level_in(tmp_path))
    assert ("Recalculate Outside: Cube" in last_report()) == (flipped > 0)
    material.use_backface_culling = True
    exported(tmp_path / "c" / "a.mesh", materials="FIXED_FUNCTION")
    assert "inward" not in last_report()


@pytest.mark.parametrize(
    ("kind", "settings", "scale"),
    [
        ("SPOT", {"spot_size": 0.25, "spot_blend": 0.5}, (2, 2, 1)),
        ("SPOT", {"spot_size": 1.0, "spot_blend": 0.3}, (1, 1, 2)),
        ("AREA", {"energy": 100}, (3, 0.5, 1)),
    ],
)
def test_a_scaled_light_is_as_in_blender_and_comes_back(judge, tmp_path, kind, settings, scale):
    ball(Base_Color=ORANGE), plain_world(0.05)
    lamp(kind, **{"energy": 400} | settings).scale = scale
    assert_alike(judge, tmp_path / "a", 7)
    start_again()
    imported(tmp_path / "a" / "a.scene")
    back = bpy.data.objects[kind].data
    assert {name: getattr(back, name) for name in settings if kind == "AREA" or name != "energy"} == pytest.approx(
        settings, 1e-4
    )
    first, second = (
        lights_of(s)[kind] for s in (io_ovmesh.read(tmp_path / "a" / "a.scene"), exported(tmp_path / "b" / "a.scene"))
    )
    assert (second.intensity, *second.cone, *second.size) == pytest.approx(
        (first.intensity, *first.cone, *first.size), 1e-4
    )


def test_an_area_light_with_little_spread_becomes_a_spot(judge, tmp_path):
    ball(Base_Color=ORANGE), lamp("AREA", 20, size=0.2, spread=1.2)
    assert assert_alike(judge, tmp_path).notes == ["Ogre's area lights have no Spread, so these became spots: AREA"]


@pytest.mark.skipif("temperature" not in bpy.types.Light.bl_rna.properties, reason="this Blender has no Temperature")
def test_a_blackbody_node_colours_a_light(judge, tmp_path):
    ball()
    bpy.context.scene.render.engine = "CYCLES"
    sun = lamp("SUN", 1.5).data
    sun.node_tree.links.new(output_of(sun, "Blackbody", {0: 2500}), sun.node_tree.nodes["Emission"].inputs["Color"])
    assert assert_alike(judge, tmp_path, 6).notes == []
    assert len(bpy.data.lights) == 1


def test_a_muted_background_gives_no_light(tmp_path):
    ball()
    plain_world(0.5).node_tree.nodes["Background"].mute = True
    assert tuple(exported(tmp_path / "a.scene").ambient) == (0, 0, 0)


def test_the_back_of_a_sheet_has_its_normal_map(judge, tmp_path):
    image = bpy.data.images.new("Slope", 2, 2, is_data=True)
    image.pixels = [0.8, 0.3, 0.85, 1] * 4
    image.pack()
    add("plane", rotation=(-math.pi / 2, 0, 0)).data.materials.append(material := new_material("Paper"))
    feed(material, "Normal", image)
    material.cycles.use_bump_map_correction = False
    lamp("SUN", 2.5)
    assert_alike(judge, tmp_path, 6, view=Vector((0.2, -1, 0.1)))


def test_only_back_faces_that_show_get_a_pass_and_it_imports_as_two_sided(tmp_path):
    shapes = {"Closed": add("cube"), "Tube": add("cylinder", end_fill_type="NOTHING"), "Culled": add("plane")}
    shapes["Bare"], shapes["Plain"] = add("plane", calc_uvs=False), add("plane")
    settings_of(shapes["Plain"].data).tangents = "NONE"
    for name, obj in shapes.items():
        obj.data.materials.append(new_material(name))
    bpy.data.materials["Culled"].use_backface_culling = True
    lamp("SUN", 1)
    exported(tmp_path / "a" / "a.scene")
    assert "has no tangents: Plain" in last_report()
    library = io_ovmesh.read(tmp_path / "a" / "a.material")
    passes = {one.name: len(one.objects("technique")[0].objects("pass")) for one in library.definitions}
    assert passes == {"Closed": 1, "Tube": 2, "Culled": 1, "Bare": 2, "Plain": 1}
    start_again()
    imported(tmp_path / "a" / "a.scene")
    assert not bpy.data.materials["Tube"].use_backface_culling
    exported(tmp_path / "b" / "a.scene")
    assert io_ovmesh.read(tmp_path / "b" / "a.material").definitions == library.definitions


def test_a_lights_emission_node_counts_in_cycles(judge, tmp_path):
    ball(Base_Color=ORANGE)
    bpy.context.scene.render.engine = "CYCLES"
    sun = lamp("SUN", 1).data
    if sun.node_tree is None:
        sun.use_nodes = True
    sun.node_tree.nodes["Emission"].inputs["Strength"].default_value = 3
    assert_alike(judge, tmp_path, 6)


@pytest.mark.parametrize(
    ("kind", "socket", "lost"),
    [
        ("BsdfGlass", "Surface", "refraction"),
        ("BsdfSheen", "Surface", "sheen"),
        ("VolumeScatter", "Volume", "the volume"),
    ],
)
def test_shading_that_changes_the_picture_is_reported(tmp_path, kind, socket, lost):
    material = ball().data.materials[0]
    shader = add_node(material, "AddShader", {1: add_node(material, kind).outputs[0]}).outputs[0]
    material.node_tree.links.new(shader, material.node_tree.nodes["Material Output"].inputs[socket])
    exported(tmp_path / "a.mesh")
    assert f"left out: {lost} in Paint" in last_report()


def test_the_inside_of_a_ball_is_lit_where_a_cut_out_shows_it(judge, tmp_path):
    image = bpy.data.images.new("Stripes", 8, 1, alpha=True)
    image.pixels = [1, 1, 1, 1, 1, 1, 1, 0] * 4
    image.pack()
    ball(material := new_material("Cage"))
    alpha = add_node(material, "TexImage", image=image, interpolation="Closest").outputs["Alpha"]
    feed(material, "Alpha", add_node(material, "Math", {0: alpha}, operation="ROUND").outputs[0])
    lamp("SUN", 2.5)
    assert_alike(judge, tmp_path, 6)


@pytest.mark.parametrize(
    "inputs",
    [
        {"Base_Color": (0, 0, 1, 1)},
        {"Base_Color": ORANGE, "Metallic": 1, "Roughness": 0.4},
        {"Base_Color": ORANGE, "Metallic": 1, "Roughness": 1},
        {"Base_Color": (0, 0, 1, 1), "IOR": 0},
    ],
    ids=["pure blue", "metal", "rough metal", "mirror by its IOR"],
)
def test_a_world_of_one_colour_is_reflected(judge, tmp_path, inputs):
    ball(**inputs), light_evenly()
    assert assert_alike(judge, tmp_path).notes == []


def test_rough_plain_ggx_is_as_dark_as_in_cycles(judge, tmp_path):
    material = ball().data.materials[0]
    show(material, output_of(material, "BsdfAnisotropic", {"Color": (1,) * 4, "Roughness": 1}, distribution="GGX"))
    light_evenly()
    assert_alike(judge, tmp_path)


@pytest.mark.parametrize(("level", "colour", "count"), [(0.2, 0.0, 1), (0.2, 0.8, 0), (0.05, 0.0, 0)])
def test_an_even_probe_is_written_only_where_it_shows(tmp_path, level, colour, count):
    ball(Base_Color=(colour, colour, colour, 1)), plain_world(level)
    exported(tmp_path / "a.scene"), exported(tmp_path / "b.scene")
    assert len(list(tmp_path.glob("*.dds"))) == count
    assert "".join(path.read_text() for path in tmp_path.glob("*.material")).count("image_based_lighting") == count
    assert "also used by" not in last_report()


def test_an_imported_even_probe_stays_until_the_world_is_edited(tmp_path):
    ball(Base_Color=(0, 0, 1, 1)), plain_world(0.2)
    exported(tmp_path / "a" / "a.scene")
    start_again()
    bpy.context.scene.world = None
    imported(tmp_path / "a" / "a.scene")
    exported(tmp_path / "b" / "a.scene")
    for folder, level in ("c", 0.5), ("d", 0.0):
        plain_world(level), exported(tmp_path / folder / "a.scene")
    first, same, brighter, dark = ([p.read_bytes() for p in (tmp_path / name).glob("*.dds")] for name in "abcd")
    assert (first, len(first), len(brighter), dark) == (same, 1, 1, [])
    assert brighter != first


def test_a_pure_colour_with_no_highlights_is_reported(tmp_path):
    for name, colour in ("Red", (1, 0, 0, 1)), ("Grey", (0.5, 0.5, 0.5, 1)):
        ball(new_material(name, Base_Color=colour, Specular_IOR_Level=0))
    lamp("SUN", 1), exported(tmp_path / "a.scene")
    assert last_report().endswith("paler: Red")


def test_a_normal_map_that_is_set_to_srgb_is_copied_and_named(tmp_path):
    put(tmp_path / "in" / "n.png", content := png(128, 128, 255))
    ball(Normal=load(tmp_path / "in" / "n.png"))
    exported(tmp_path / "out" / "a.mesh")
    assert (tmp_path / "out" / "n.png").read_bytes() == content
    assert "Non-Color for Blender to show that: n.png" in last_report()


def test_a_node_group_from_a_missing_library_is_reported(tmp_path):
    group = bpy.data.node_groups.new("Shared", "ShaderNodeTree")
    bpy.data.libraries.write(str(library := tmp_path / "library.blend"), {group})
    bpy.data.node_groups.remove(group)
    with bpy.data.libraries.load(str(library), link=True) as (_, wanted):
        wanted.node_groups = ["Shared"]
    add_node(ball().data.materials[0], "Group", node_tree=wanted.node_groups[0])
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "a.blend"))
    library.unlink()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    exported(tmp_path / "a.mesh")
    assert "were not found, and were left out: Shared in Paint" in last_report()


@pytest.mark.parametrize("frames", [(-15, -5), (-10, 10)])
def test_keys_before_the_first_frame_do_not_shift_what_plays(judge, tmp_path, frames):
    obj = ball()
    for frame, x in zip(frames, (-3, 0), strict=True):
        obj.location.x = x
        obj.keyframe_insert("location", frame=frame)
    bpy.context.scene.frame_set(1), light_evenly()
    assert_alike(judge, tmp_path, 6)
    (node,) = (node for node in io_ovmesh.read(tmp_path / "a.scene").nodes if node.clips)
    assert (node.clips[0].name, node.clips[0].enabled) == (obj.animation_data.action.name, False)


def test_an_output_of_its_own_for_cycles_is_reported(tmp_path):
    material = ball().data.materials[0]
    material.node_tree.get_output_node("ALL").target = "EEVEE"
    add_node(material, "OutputMaterial", {"Surface": output_of(material, "BsdfDiffuse")}, target="CYCLES")
    exported(tmp_path / "a.mesh")
    assert "their output for Cycles does: Paint" in last_report()


def test_a_scene_that_renders_with_cycles_gets_the_output_for_cycles(tmp_path):
    material = ball().data.materials[0]
    material.node_tree.get_output_node("ALL").target = "EEVEE"
    red, blue = (output_of(material, "Gamma", {"Color": colour}) for colour in ((1, 0, 0, 1), (0, 0, 1, 1)))
    feed(material, "Base Color", red)
    add_node(material, "OutputMaterial", {"Surface": output_of(material, "BsdfDiffuse", {0: blue})}, target="CYCLES")
    exported(tmp_path / "a.mesh")
    assert io_ovmesh.read(tmp_path / "a.material").materials[0].base_colour == pytest.approx((1, 0, 0), abs=1e-4)
    bpy.context.scene.render.engine = "CYCLES"
    exported(tmp_path / "a.mesh")
    assert io_ovmesh.read(tmp_path / "a.material").materials[0].base_colour == pytest.approx((0, 0, 1), abs=1e-4)
    assert "Cycles" not in last_report()


def test_a_baked_map_of_the_roughest_metal_is_as_bright_as_in_cycles(judge, tmp_path):
    material = ball().data.materials[0]
    colours = {"Color1": (1,) * 4, "Color2": (0.9,) * 4}
    for name in ("Metallic", "Roughness"):
        feed(material, name, output_of(material, "TexChecker", colours))
    light_evenly()
    assert_alike(judge, tmp_path, bake_size=64)


def floor_under(kind, energy, ambient, **settings):
    """A matte floor with enough vertices for fixed function, which lights those."""
    floor = add("grid", x_subdivisions=40, y_subdivisions=40, size=8)
    floor.data.materials.append(new_material("Paint", Base_Color=(0.8, 0.8, 0.8, 1), Roughness=1))
    light = lamp(kind, energy, **settings)
    light.location, light.rotation_euler = (0.5, 0, 3), (0, 0, 0)
    plain_world(ambient)


@pytest.mark.parametrize(
    ("kind", "energy", "ambient", "colour", "limit"),
    [
        ("POINT", 60, 0, (1, 1, 1), 12),  # In sRGB, slanting light is darker too.
        ("POINT", 150, 0.05, (1, 0.4, 0.1), 5),
        ("POINT", 100, 0.3, (1, 1, 1), 3),
        ("SUN", 2, 0.05, (1, 0.4, 0.1), 3),
    ],
)
def test_fixed_function_light_fades_and_is_tinted_as_in_blender(judge, tmp_path, kind, energy, ambient, colour, limit):
    floor_under(kind, energy, ambient, color=colour)
    assert_alike(judge, tmp_path / "a", limit, materials="FIXED_FUNCTION", unit_size=0.1)
    first = lights_of(exported(tmp_path / "b" / "a.scene", materials="FIXED_FUNCTION"))[kind]
    start_again()
    bpy.context.scene.world = None
    imported(tmp_path / "b" / "a.scene")
    light = bpy.data.objects[kind].data
    assert (light.energy, light.color[:]) == (pytest.approx(energy, 0.1), pytest.approx(colour, 1e-4))
    second = lights_of(exported(tmp_path / "c" / "a.scene"))[kind]
    values = [(one.intensity, *one.colour, *one.specular, *one.attenuation) for one in (first, second)]
    assert values[1] == pytest.approx(values[0], 1e-5)
