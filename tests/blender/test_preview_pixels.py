"""What the overlay draws, read back from the GPU."""

from math import radians

import bpy
import gpu
import numpy as np
import pytest
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix, Vector

from io_ovmesh.blender.preview import drawing, picture
from io_ovmesh.blender.preview.content import MAX_FRAMES
from io_ovmesh.blender.preview.options import Style
from support import preview
from support.preview import at, covered, drawn, from_above, give_normal_map, places, two_islands

pytestmark = pytest.mark.gpu

PLAIN, MIRRORED = (51, 128, 255), (255, 128, 26)
PIXEL = 2 * preview.HALF_WIDTH / preview.SIZE


def colour(*channels):
    return pytest.approx(list(channels), abs=2)


@pytest.mark.parametrize(
    ("view", "left", "right"),
    [
        ("NORMALS", (128, 128, 255), (128, 128, 255)),
        ("TANGENTS", (255, 128, 128), (0, 128, 128)),
        ("BITANGENTS", (128, 255, 128), (128, 255, 128)),
        ("HANDEDNESS", PLAIN, MIRRORED),
        ("SUBMESHES", (85, 167, 242), (242, 85, 121)),
    ],
)
def test_each_view_colours_a_plain_and_a_mirrored_island(view, left, right):
    two_islands()
    pixels = drawn(view=view)
    assert (at(pixels, -1, 0), at(pixels, 1, 0)) == (colour(*left), colour(*right))
    assert covered(pixels).sum() == 8 / PIXEL**2


def test_the_checker_starts_at_the_bottom_left_and_alternates():
    two_islands()
    pixels = drawn(view="CHECKER")
    assert at(pixels, -1.9, -0.9) == at(pixels, 1.9, -0.9) == colour(77, 77, 153)
    assert at(pixels, -1.65, -0.9) == colour(51, 38, 77)
    assert at(pixels, -1.9, 0.9) == colour(38, 128, 77)
    assert at(pixels, -0.1, 0.9) == colour(255, 255, 153)


def test_directions_follow_rotation_and_stretch():
    obj = two_islands()
    obj.data.transform(Matrix.Rotation(radians(45), 4, "Y"))
    obj.scale.x, obj.rotation_euler.z = 2, radians(90)
    for view, direction in (("NORMALS", (0, 1, 2)), ("TANGENTS", (0, 2, -1))):
        assert at(drawn(view=view), 0, -1) == colour(*(np.array(direction) / np.sqrt(5) + 1) * 127.5)


def test_a_mirrored_object_keeps_its_front_and_swaps_handedness_as_export_does():
    two_islands().scale.y = -1
    pixels = drawn(view="HANDEDNESS")
    assert (at(pixels, -1, 0), at(pixels, 1, 0)) == (colour(*MIRRORED), colour(*PLAIN))


@pytest.mark.parametrize("view", ["ENGINE", "NORMALS"])
@pytest.mark.parametrize("mirror", [1, -1])
def test_back_faces_are_culled_only_where_the_exported_material_culls_them(view, mirror):
    obj = two_islands()
    obj.rotation_euler.x, obj.scale.y, obj.data.materials[0].use_backface_culling = radians(180), mirror, True
    assert [at(covered(drawn(view=view)), x, 0) for x in (-1, 1)] == [False, True]
    assert at(covered(drawn(view=view, back_faces=True)), -1, 0)


def test_opacity_blends_with_what_is_behind():
    two_islands()
    assert at(drawn(view="HANDEDNESS", opacity=0.5), -1, 0) == colour(*(preview.BACKGROUND + PLAIN) / 2)
    assert not covered(drawn(opacity=0)).any()


@pytest.mark.parametrize("is_data", [True, False])
@pytest.mark.parametrize(
    ("texel", "left_turn", "right_turn"),
    [((0.6, 0, 0.8), (0, 1), (0, -1)), ((0, 0.6, 0.8), (-1, 0), (-1, 0))],
)
def test_a_normal_map_lights_a_face_as_if_it_were_turned(texel, left_turn, right_turn, is_data):
    obj = two_islands()
    flat, expected = drawn(), []
    for turn, x in ((left_turn, -1), (right_turn, 1)):
        obj.rotation_euler = (*np.multiply(turn, np.arcsin(0.6)), 0)
        expected.append(at(drawn(), x, 0))
    obj.rotation_euler = (0, 0, 0)
    for material in obj.data.materials:
        give_normal_map(material, texel, is_data)
    pixels = drawn()
    assert [at(pixels, -1, 0), at(pixels, 1, 0)] == [colour(*each) for each in expected]
    assert abs(expected[0][0] - at(flat, -1, 0)[0]) > 10
    assert np.array_equal(drawn(normal_maps=False), flat)


@pytest.mark.parametrize(
    ("extension", "tilted"), [("REPEAT", [0, 1, 0, 1]), ("MIRROR", [0, 1, 1, 0]), ("EXTEND", [0, 1, 1, 1])]
)
def test_a_normal_map_follows_its_mapping_node_and_extension(extension, tilted):
    material = two_islands().data.materials[0]
    flat = at(drawn(), -1, 0)
    texture = give_normal_map(material, (0, 0, 1)).inputs["Color"].links[0].from_node
    texture.image.pixels, texture.extension = ([0.5, 0.5, 1, 1] * 2 + [0.8, 0.5, 0.9, 1] * 2) * 4, extension
    nodes, links = material.node_tree.nodes, material.node_tree.links
    mapping = nodes.new("ShaderNodeMapping")
    links.new(nodes.new("ShaderNodeTexCoord").outputs["UV"], mapping.inputs["Vector"])
    links.new(mapping.outputs["Vector"], texture.inputs["Vector"])
    # The image's U becomes twice the mesh's V.
    mapping.inputs["Scale"].default_value, mapping.inputs["Rotation"].default_value = (1, 2, 1), (0, 0, radians(-90))
    pixels = drawn()
    assert [at(pixels, -1, y) != colour(*flat) for y in (-0.75, -0.25, 0.25, 0.75)] == tilted


def test_a_normal_map_is_drawn_again_after_the_shader_was_freed():
    for _ in range(3):
        bpy.data.batch_remove([*bpy.data.objects, *bpy.data.images])
        give_normal_map(two_islands().data.materials[0], (0.6, 0, 0.8))
        pixels = drawn()
        preview.settings().enabled = False
        assert at(pixels, -1, 0)[0] < at(pixels, 1, 0)[0] - 10


def test_a_normal_map_on_a_second_uv_map_is_left_out():
    obj = two_islands()
    flat = drawn()
    obj.data.uv_layers.new(name="Second").active_render = True
    give_normal_map(obj.data.materials[0], (0.6, 0, 0.8))
    assert np.array_equal(drawn(), flat)
    assert "normal maps on another are not shown: Left" in preview.content().warnings[0]


def test_a_normal_map_whose_file_is_missing_is_left_out(tmp_path):
    obj = two_islands()
    flat = drawn()
    give_normal_map(obj.data.materials[0], (0.6, 0, 0.8))
    bpy.data.images["Normals"].source, bpy.data.images["Normals"].filepath = "FILE", str(tmp_path / "gone.png")
    assert np.array_equal(drawn(), flat)
    assert "Textures that could not be loaded: gone.png" in preview.content().warnings


@pytest.mark.parametrize("perspective", [False, True])
def test_the_outline_of_the_sphere_encloses_the_mesh_and_follows_it(perspective):
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=4, radius=1)
    obj = bpy.context.view_layer.objects.active
    obj.data.transform(Matrix.Translation((-3, -2, -4)))
    obj.scale, obj.rotation_euler = (1.4, 1.4, 1.4), (0.5, 0.3, 1)
    obj.location = obj.matrix_basis @ Vector((3, 2, 4)) + Vector((0.4, -0.3, 0))
    camera = from_above(perspective, distance=5)
    surface, outline = places(covered(drawn(camera))), places(drawn(camera, model_sphere=True).min(axis=2) > 225)
    angles = np.linspace(0, 2 * np.pi, 36)
    directions = np.array([np.cos(angles), np.sin(angles)])
    gaps = (outline @ directions).max(axis=0) - (surface @ directions).max(axis=0)
    assert -PIXEL < gaps.min() < gaps.max() < 2 * PIXEL


def test_spheres_of_submeshes_and_of_the_model_have_overloads_radii():
    two_islands()
    pixels = drawn(opacity=0, submesh_spheres=True, model_sphere=True)
    model_radius = np.linalg.norm([1 + np.sqrt(2), np.sqrt(2), np.sqrt(2)])
    for shade, x, radius in (((85, 167, 242), -1, np.sqrt(2)), ((242, 85, 121), 1, np.sqrt(2)), (255, 0, model_radius)):
        ring = places(np.abs(pixels - shade).max(axis=2) < 30)
        assert len(ring) > 50
        assert np.linalg.norm(ring - (x, 0), axis=1) == pytest.approx(radius, abs=1.5 * PIXEL)


def test_the_box_follows_the_object():
    obj = two_islands()
    obj.location.x, obj.rotation_euler.z = 1.5, radians(90)
    lines = places(covered(drawn(opacity=0, box=True)))
    assert [*lines.min(axis=0), *lines.max(axis=0)] == pytest.approx([0.5, -2, 2.5, 2], abs=2 * PIXEL)


def test_tangent_frames_point_along_u_and_v():
    two_islands()
    pixels = drawn(frames=True, frame_size=2, view="NORMALS")
    red, green = np.argmax(pixels, axis=2) == 0, np.argmax(pixels, axis=2) == 1
    assert [at(red, -1.6, -1), at(red, 1.6, -1), at(green, -2, 1.4)] == [True] * 3
    assert [at(red, -2.4, -1), at(red, 2.4, -1), at(green, -2, -1.4)] == [False] * 3


def test_frames_are_thinned_on_a_dense_mesh():
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=100, y_subdivisions=100)
    vertices = preview.content().frame_vertices
    assert len(vertices) == pytest.approx(MAX_FRAMES, abs=1)
    assert np.histogram2d(vertices[:, 0], vertices[:, 2], 4)[0].min() > MAX_FRAMES / 32


@pytest.mark.parametrize(("perspective", "distance"), [(False, 10), (True, 4), (True, 300)])
def test_the_surface_wins_against_the_object_but_not_against_what_is_in_front(perspective, distance):
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=3, radius=2, rotation=(1, 2, 3), location=(0.1, 0.2, 0.3))
    obj, camera = bpy.context.view_layer.objects.active, from_above(perspective, distance, near=distance / 1000)
    models = preview.refreshed().placed()

    def paint(lift):
        shader = gpu.shader.from_builtin("UNIFORM_COLOR")
        points = [obj.matrix_world @ vertex.co for vertex in obj.data.vertices]
        faces = [tuple(face.vertices) for face in obj.data.polygons]
        with gpu.matrix.push_pop(), gpu.matrix.push_pop_projection():
            gpu.matrix.load_matrix(Matrix(camera.view.tolist()) @ Matrix.Translation((0, 0, lift)))
            gpu.matrix.load_projection_matrix(Matrix(camera.projection.tolist()))
            gpu.state.depth_test_set("LESS_EQUAL")
            gpu.state.depth_mask_set(True)
            shader.uniform_float("color", (0, 1, 0, 1))
            batch_for_shader(shader, "TRIS", {"pos": points}, indices=faces).draw(shader)
            gpu.state.depth_test_set("NONE")
        drawing.draw(models, Style(view="SUBMESHES", model_sphere=False), camera)

    def share_of_object(lift):
        pixels = picture.offscreen_pixels(256, lambda: paint(lift)).astype(int)
        return (pixels == (0, 255, 0)).all(axis=2).sum() / covered(pixels).sum()

    assert share_of_object(0) < 1e-4
    assert share_of_object(distance / 200) > 0.99


@pytest.mark.parametrize(("blend", "depth_test", "depth_mask"), [("NONE", "NONE", False), ("ADDITIVE", "LESS", True)])
def test_gpu_state_is_restored(blend, depth_test, depth_mask):
    two_islands()
    models, seen = preview.refreshed().placed(), []

    def note():
        state, matrices = gpu.state, (gpu.matrix.get_model_view_matrix(), gpu.matrix.get_projection_matrix())
        seen.append(
            (state.blend_get(), state.depth_test_get(), state.depth_mask_get(), state.line_width_get(), matrices)
        )

    def paint():
        gpu.state.blend_set(blend)
        gpu.state.depth_test_set(depth_test)
        gpu.state.depth_mask_set(depth_mask)
        note()
        drawing.draw(models, Style(frames=True, box=True, submesh_spheres=True), from_above())
        note()
        gpu.state.blend_set("NONE")
        gpu.state.depth_test_set("NONE")

    picture.offscreen_pixels(16, paint)
    assert seen[0] == seen[1]


def test_a_real_viewport_shows_the_same_colours_with_no_speckles():
    if bpy.app.background:
        pytest.skip("there is no window")
    two_islands().rotation_euler.z = 0.1
    area = next(area for area in bpy.context.window.screen.areas if area.type == "VIEW_3D")
    space, shots = area.spaces.active, []
    space.region_3d.view_rotation, space.region_3d.view_distance = (1, 0, 0, 0), 1
    space.region_3d.view_location = (-1, 0, 0)
    preview.settings().view = "HANDEDNESS"
    preview.refreshed()

    def read_middle():
        region = bpy.context.region
        frame = gpu.state.active_framebuffer_get()
        pixels = frame.read_color(region.width // 2, region.height // 2, 40, 40, 4, 0, "UBYTE")
        pixels.dimensions = 40 * 40 * 4
        shots.append(np.array(pixels).reshape(-1, 4).astype(int))

    reader = bpy.types.SpaceView3D.draw_handler_add(read_middle, (), "WINDOW", "POST_PIXEL")
    try:
        for space.overlay.show_overlays in (False, True):
            bpy.ops.wm.redraw_timer(type="DRAW_WIN_SWAP", iterations=1)
    finally:
        bpy.types.SpaceView3D.draw_handler_remove(reader, "WINDOW")
        preview.settings().property_unset("view")
    assert np.abs(shots[0][:, :3] - PLAIN).max(axis=1).min() > 50
    assert np.abs(shots[-1][:, :3] - PLAIN).max() <= 2
