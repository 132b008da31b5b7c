"""Transparency, kinds of image, layers, instances and steep normals, as Cycles and Ogre draw them."""

import bpy
import numpy as np
import pytest

import io_ovmesh
from harness.pictures import light_evenly
from io_ovmesh.blender.exporter.baking.instancers import CAN_READ_ATTRIBUTES
from io_ovmesh.model.material import Texture
from io_ovmesh.textures.headers import is_grey_file
from io_ovmesh.textures.pixels import encode_pixels
from support.baking import coordinates, image_of, output_of, show
from support.lit_scenes import assert_alike, ball
from support.material_nodes import add_node, feed, load, new_material
from support.materials import put
from support.objects import add, exported, imported, last_report
from support.scenes import add as add_object
from support.scenes import start_again

RED, BLUE = (0.8, 0.05, 0.02, 1), (0.02, 0.1, 0.8, 1)


def tiles(alpha=1.0):
    pixels = np.random.default_rng(1).random((4, 4, 4)).repeat(8, axis=0).repeat(8, axis=1)
    pixels[..., 3] = alpha
    return pixels


def from_file(folder, pixels):
    put(folder / "in" / "tiles.png", encode_pixels(pixels))
    return load(folder / "in" / "tiles.png")


def generated(pixels, **options):
    image = bpy.data.images.new("Generated", *pixels.shape[1::-1], alpha=True, **options)
    image.pixels.foreach_set(pixels.astype(np.float32).ravel())
    return image


def ripples(height):
    pixels = np.full((32, 32, 3), (0.5, 0.5, 0.95))
    pixels[..., 1] += height * np.sin(np.arange(32) * np.pi / 8)[:, None]
    return pixels


def backdrop():
    wall = add("plane", size=3, location=(-0.5, 1.3, -0.4), rotation=(1.3, 0, 0.4))
    wall.data.materials.append(new_material("Wall", Base_Color=(0.7, 0.5, 0.1, 1)))


def with_alpha(image, mapping=None, **settings):
    material = ball().data.materials[0]
    uvs = (
        {"Vector": output_of(material, "Mapping", {"Vector": coordinates(material, "UV"), **mapping})}
        if mapping
        else {}
    )
    node = add_node(material, "TexImage", uvs, image=image, **settings)
    feed(material, "Base Color", node.outputs["Color"]), feed(material, "Alpha", node.outputs["Alpha"])
    backdrop(), light_evenly()
    return material, node


def test_a_soft_alpha_shows_what_is_behind_it_and_its_own_far_side(judge, tmp_path):
    with_alpha(from_file(tmp_path, tiles(0.4)))
    assert_alike(judge, tmp_path, 7)


@pytest.mark.parametrize(("mode", "fed"), [("NONE", "Alpha"), ("PREMUL", "Roughness")])
def test_an_images_alpha_mode_counts(judge, tmp_path, mode, fed):
    image = from_file(tmp_path, tiles() * 0.6)
    image.alpha_mode = mode
    colour, alpha = add_node(material := ball().data.materials[0], "TexImage", image=image).outputs
    feed(material, "Base Color", colour), feed(material, fed, alpha), light_evenly()
    assert_alike(judge, tmp_path, 5)


@pytest.mark.parametrize("alpha", [1, 0.99])
def test_a_clipped_decal_is_clear_beyond_its_edge(judge, tmp_path, alpha):
    with_alpha(from_file(tmp_path, tiles(alpha)), {"Scale": (3, 3, 1), "Location": (-0.5, -1, 0)}, extension="CLIP")
    assert_alike(judge, tmp_path, 7, bake_size=128)


def test_a_baked_colour_is_not_darkened_by_its_images_alpha(judge, tmp_path):
    material = ball().data.materials[0]
    colour, alpha = add_node(material, "TexImage", image=from_file(tmp_path, tiles(0.5))).outputs
    feed(material, "Base Color", output_of(material, "HueSaturation", {"Hue": 0.6, "Color": colour}))
    feed(material, "Roughness", alpha), light_evenly()
    assert_alike(judge, tmp_path, 5)


@pytest.mark.parametrize(("name", "space"), [("a.exr", "sRGB"), ("a.exr", "ACEScg"), ("a.png", "Display P3")])
def test_a_colour_image_is_read_in_its_own_colour_space(judge, tmp_path, name, space):
    image = generated(tiles() * (0.6, 0.6, 0.6, 1), float_buffer=name.endswith("exr"))
    image.filepath_raw, image.file_format = str(tmp_path / name), "OPEN_EXR" if image.is_float else "PNG"
    image.save()
    (image := load(tmp_path / name)).colorspace_settings.name = space
    ball(Base_Color=image), light_evenly()
    assert_alike(judge, tmp_path / "out", 4)


def test_unsaved_data_maps_have_the_values_that_blender_reads(judge, tmp_path):
    normals = generated(np.dstack([ripples(0.1), np.ones((32, 32))]), float_buffer=True)
    ball(Base_Color=(0.8, 0.6, 0.2, 1), Normal=normals, Metallic=generated(np.full((4, 4, 4), (0.6, 0.6, 0.6, 1))))
    light_evenly()
    assert_alike(judge, tmp_path, 6)


def test_an_emitter_may_be_brighter_than_its_image(judge, tmp_path):
    material = ball().data.materials[0]
    colour = output_of(material, "TexImage", image=from_file(tmp_path, tiles() * (0.5, 0.5, 0.5, 1)))
    show(material, output_of(material, "Emission", {"Color": colour, "Strength": 4}))
    assert_alike(judge, tmp_path, 3)


@pytest.mark.parametrize(
    "inputs",
    [
        {"Coat_Weight": 1, "Coat_Tint": (1, 0.5, 0.3, 1)},
        {"Base_Color": BLUE, "Sheen_Weight": 1, "Sheen_Roughness": 1, "Sheen_Tint": (1, 0.5, 0.5, 1)},
    ],
    ids=["coat", "sheen"],
)
def test_a_layer_gives_the_surface_its_colour(judge, tmp_path, inputs):
    ball(**inputs), light_evenly()
    assert_alike(judge, tmp_path, 12)


def test_a_coloured_transparent_shader_keeps_its_hue(tmp_path):
    material = ball().data.materials[0]
    show(material, output_of(material, "BsdfTransparent", {"Color": (0.25, 1, 0.25, 1)}))
    exported(tmp_path / "a.mesh")
    (written,) = io_ovmesh.read(tmp_path / "a.material").materials
    assert (*written.base_colour, written.alpha) == pytest.approx((0, 0.5, 0, 0.75), abs=1e-3)


def test_a_normal_map_on_a_mirrored_object_gets_a_mesh_of_its_own_which_comes_back(judge, tmp_path):
    plain = ball(Normal=image_of(ripples(0.15), is_data=True))
    add_object("Mirrored", plain.data, location=(2.1, 0, 0), scale=(-1, 1, 1)), light_evenly()
    for _ in range(2):
        assert_alike(judge, tmp_path / "a", 6)
    start_again()
    imported(tmp_path / "a" / "a.scene")
    exported(tmp_path / "b" / "a.scene")
    first, second = (
        {p.name: io_ovmesh.read(p).submeshes[0].geometry.tangents[:, 3].mean() for p in (tmp_path / n).glob("*.mesh")}
        for n in "ab"
    )
    assert first == second == {"Sphere.mesh": 1, "Sphere_mirrored.mesh": -1}


@pytest.mark.parametrize("kind", ["Color", "Random", "property"])
def test_instances_of_a_collection_look_as_their_instancers_say(judge, tmp_path, kind):
    material, collection = (obj := ball()).data.materials[0], bpy.data.collections.new("Balls")
    obj.users_collection[0].objects.unlink(obj), collection.objects.link(obj)
    for number, colour in enumerate((RED, BLUE)):
        holder = add_object("Holder", None, location=(2.1 * number, 0, 0), color=colour)
        holder.instance_type, holder.instance_collection, holder["tint"] = "COLLECTION", collection, colour
    tint = output_of(material, "Attribute", attribute_name="tint", attribute_type="INSTANCER")
    feed(material, "Base Color", tint if kind == "property" else output_of(material, "ObjectInfo", output=kind))
    light_evenly()
    assert_alike(judge, tmp_path, 5)


def test_an_attribute_of_geometry_nodes_instances_colours_each(judge, tmp_path):
    material, tree = (obj := ball()).data.materials[0], bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    start, end = tree.nodes.new("NodeGroupInput"), tree.nodes.new("NodeGroupOutput")
    kinds = "DistributePointsOnFaces", "InstanceOnPoints", "StoreNamedAttribute", "InputPosition"
    points, copies, store, position = (tree.nodes.new(f"GeometryNode{kind}") for kind in kinds)
    store.data_type, store.domain, store.inputs["Name"].default_value = "FLOAT_COLOR", "INSTANCE", "tint"
    points.inputs["Density"].default_value, copies.inputs["Scale"].default_value = 0.4, (0.5,) * 3
    for source, target, name in (
        (start, points, 0),
        (points, copies, 0),
        (start, copies, "Instance"),
        (copies, store, 0),
        (position, store, "Value"),
        (store, end, 0),
    ):
        tree.links.new(source.outputs[0], target.inputs[name])
    obj.modifiers.new("Scatter", "NODES").node_group = tree
    feed(material, "Base Color", output_of(material, "Attribute", attribute_name="tint", attribute_type="INSTANCER"))
    light_evenly()
    if CAN_READ_ATTRIBUTES:
        assert_alike(judge, tmp_path, 6)
    else:
        exported(tmp_path / "a.scene")
        assert "later give them: tint in Paint" in last_report()


@pytest.mark.parametrize(("kind", "slides"), [("Object", True), ("Generated", False)])
def test_coordinates_that_slide_over_a_bending_mesh_are_reported(tmp_path, kind, slides):
    material = (obj := ball()).data.materials[0]
    feed(material, "Base Color", coordinates(material, kind))
    exported(tmp_path / "a.mesh", bake_size=32)
    assert "slide" not in last_report()
    obj.shape_key_add()
    obj.shape_key_add().data[0].co.z += 1
    exported(tmp_path / "a.mesh", bake_size=32)
    assert ("as the mesh bends: Paint on Sphere" in last_report()) == slides


@pytest.mark.parametrize(("height", "strength", "is_steep"), [(0.4, 1, True), (0.4, 0.3, False), (0.1, 1, False)])
def test_a_steep_normal_map_gets_a_note(tmp_path, height, strength, is_steep):
    material = ball(Normal=image_of(ripples(height), is_data=True)).data.materials[0]
    material.node_tree.nodes["Normal Map"].inputs["Strength"].default_value = strength
    light_evenly(), exported(tmp_path / "a.scene")
    assert ("as EEVEE is: the normal map of Paint (2" in last_report()) == is_steep


@pytest.mark.parametrize(("normal", "is_steep"), [((0.866, 0, 0.5), True), ((0.5, 0, 0.866), False)])
def test_steep_custom_normals_get_a_note(tmp_path, normal, is_steep):
    add("plane").data.normals_split_custom_set([normal] * 4)
    light_evenly(), exported(tmp_path / "a.scene")
    assert ("the normals under BlenderDefault (60° on average)" in last_report()) == is_steep
    assert ("EEVEE" in last_report()) == is_steep


def test_a_rig_that_is_saved_in_the_middle_of_its_clip_gets_a_note(tmp_path):
    obj = ball()
    bpy.ops.object.armature_add()
    obj.parent = obj.modifiers.new("Rig", "ARMATURE").object = rig = bpy.context.object
    obj.vertex_groups.new(name="Bone").add(range(len(obj.data.vertices)), 1, "REPLACE")
    for frame in (1, 10):
        rig.pose.bones[0].location.x = frame
        rig.pose.bones[0].keyframe_insert("location", frame=frame)
    for frame in (1, 5):
        bpy.context.scene.frame_set(frame), exported(tmp_path / "a.scene")
        assert ("while Blender now shows: frame 5" in last_report()) == (frame == 5)


@pytest.mark.parametrize("factor", [0.4, 0.2])
def test_a_cut_out_counts_its_factor(judge, tmp_path, factor):
    material, node = with_alpha(from_file(tmp_path, tiles(np.repeat([0.3, 0.9, 0.3, 0.9], 8))))
    faded = output_of(material, "Math", {0: node.outputs["Alpha"], 1: factor}, operation="MULTIPLY")
    feed(material, "Alpha", output_of(material, "Math", {0: faded, 1: 0.25}, operation="GREATER_THAN"))
    assert_alike(judge, tmp_path, 5)


def test_an_alpha_may_be_more_than_its_image(judge, tmp_path):
    material, node = with_alpha(from_file(tmp_path, tiles(0.25)))
    feed(material, "Alpha", output_of(material, "Math", {0: node.outputs["Alpha"], 1: 4}, operation="MULTIPLY"))
    assert_alike(judge, tmp_path, 5)


def test_a_volume_with_no_surface_hides_nothing(judge, tmp_path):
    material = ball().data.materials[0]
    material.node_tree.links.clear()
    show(material, output_of(material, "VolumeAbsorption", {"Density": 0.01}), "Volume")
    backdrop(), light_evenly()
    assert_alike(judge, tmp_path, 5)


def test_a_file_with_no_suffix_gets_one(judge, tmp_path):
    ball(Base_Color=load(put(tmp_path / "in" / "tiles", encode_pixels(tiles())))), light_evenly()
    assert_alike(judge, tmp_path, 4)


def test_a_sequence_is_baked_at_the_current_frame(judge, tmp_path):
    for number in (1, 2):
        put(tmp_path / "in" / f"fire_{number}.png", encode_pixels(tiles()[::, :: 3 - 2 * number]))
    (image := load(tmp_path / "in" / "fire_1.png")).source = "SEQUENCE"
    node = add_node(material := ball().data.materials[0], "TexImage", image=image)
    node.image_user.frame_duration = 2
    feed(material, "Base Color", node.outputs[0]), light_evenly(), bpy.context.scene.frame_set(2)
    assert assert_alike(judge, tmp_path, 4).notes == []


def test_generated_coordinates_span_a_mesh_that_geometry_nodes_make(judge, tmp_path):
    material, tree = (obj := ball()).data.materials[0], bpy.data.node_groups.new("Box", "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    box, painted, end = map(tree.nodes.new, ("GeometryNodeMeshCube", "GeometryNodeSetMaterial", "NodeGroupOutput"))
    box.inputs["Size"].default_value, painted.inputs["Material"].default_value = (6, 6, 6), material
    tree.links.new(box.outputs[0], painted.inputs[0]), tree.links.new(painted.outputs[0], end.inputs[0])
    obj.modifiers.new("Box", "NODES").node_group = tree
    feed(material, "Base Color", output_of(material, "TexGradient")), light_evenly()
    assert_alike(judge, tmp_path, 5, bake_size=64)


@pytest.mark.skipif(bpy.app.version < (5, 0), reason="this Blender's shaders have no menus or bundles")
@pytest.mark.parametrize("through", ["menu", "bundle"])
def test_a_shader_is_found_through_menus_and_bundles(tmp_path, through):
    material = ball(Base_Color=BLUE).data.materials[0]
    nodes, links = material.node_tree.nodes, material.node_tree.links
    shader = nodes["Principled BSDF"].outputs[0]
    if through == "menu":
        (last := nodes.new("GeometryNodeMenuSwitch")).data_type = "SHADER"
        links.new(output_of(material, "Emission"), last.inputs[1]), links.new(shader, last.inputs[2])
        last.inputs[0].default_value = "B"
    else:
        first, last = nodes.new("NodeCombineBundle"), nodes.new("NodeSeparateBundle")
        first.bundle_items.new("SHADER", "Paint"), last.bundle_items.new("SHADER", "Paint")
        links.new(shader, first.inputs[0]), links.new(first.outputs[0], last.inputs[0])
    show(material, last.outputs[0]), exported(tmp_path / "a.mesh")
    (written,) = io_ovmesh.read(tmp_path / "a.material").materials
    assert (written.unlit, written.base_colour) == (False, pytest.approx(BLUE[:3], abs=1e-3))


@pytest.mark.skipif(bpy.app.version < (4, 3), reason="this Blender has no Metallic BSDF")
def test_a_physical_conductor_has_the_colour_of_fresnels_equation(tmp_path):
    material, inputs = ball().data.materials[0], {"IOR": (1, 3, 1), "Extinction": (2, 0, 0)}
    show(material, output_of(material, "BsdfMetallic", inputs, fresnel_type="PHYSICAL_CONDUCTOR"))
    exported(tmp_path / "a.mesh")
    (written,) = io_ovmesh.read(tmp_path / "a.material").materials
    assert (*written.base_colour, written.metallic) == pytest.approx((0.5, 0.25, 0, 1), abs=1e-3)


def test_what_no_bake_can_show_is_named(tmp_path):
    brushed, displaced, sided, empty = (new_material(name) for name in ("Brushed", "Displaced", "Sided", "Empty"))
    feed(brushed, "Anisotropic", 1), feed(sided, "Metallic", output_of(sided, "NewGeometry", output="Backfacing"))
    show(displaced, output_of(displaced, "Displacement"), "Displacement"), empty.node_tree.links.clear()
    displaced.displacement_method = "BOTH"
    for material in (brushed, displaced, sided, empty):
        ball(material)
    exported(tmp_path / "a.mesh", scope="VISIBLE", bake_size=16)
    for words in "Anisotropic in Brushed", "vertices in Displaced", "Geometry in Sided", "viewport colour: Empty":
        assert words in last_report()


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TARGA"])
@pytest.mark.parametrize("mode", ["BW", "RGB"])
def test_a_greyscale_file_is_told_by_its_header(tmp_path, kind, mode):
    settings = bpy.context.scene.render.image_settings
    settings.file_format, settings.color_mode = kind, mode
    generated(tiles()).save_render(str(path := tmp_path / f"a{bpy.context.scene.render.file_extension}"))
    assert is_grey_file(Texture(path.name, path)) == (mode == "BW")


@pytest.mark.parametrize("is_baked", [False, True])
def test_a_material_output_may_lie_in_a_group(judge, tmp_path, is_baked):
    inner = bpy.data.node_groups.new("Whole", "ShaderNodeTree")
    inner.interface.new_socket("Colour", socket_type="NodeSocketColor")
    given, shader, output = map(
        inner.nodes.new, ("NodeGroupInput", "ShaderNodeBsdfPrincipled", "ShaderNodeOutputMaterial")
    )
    inner.links.new(given.outputs[0], shader.inputs["Base Color"]), inner.links.new(shader.outputs[0], output.inputs[0])
    (material := new_material("Grouped")).node_tree.nodes.clear()
    group = add_node(material, "Group", node_tree=inner)
    group.inputs[0].default_value = (0.7, 0.2, 0.1, 1)
    if is_baked:
        material.node_tree.links.new(coordinates(material, "Generated"), group.inputs[0])
    ball(material), light_evenly()
    assert assert_alike(judge, tmp_path, 5).notes == []
    assert bool(list(tmp_path.rglob("Grouped*.png"))) == is_baked
