"""When the preview rebuilds, and that nothing of it outlives its switch."""

import gc
import weakref

import bpy
import pytest

from io_ovmesh.blender import registration
from io_ovmesh.blender.preview import batches, engine_drawing, tracking
from io_ovmesh.blender.ui import preview_settings
from support.preview import content, drawn, give_normal_map, linked, refreshed, rigged_islands, settings, two_islands

HANDLERS = ("depsgraph_update_post", "frame_change_post", "undo_post", "redo_post", "load_pre")


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    clock = Clock()
    preview_settings.start_overlay().tracker = tracking.Tracker(clock)
    yield clock
    settings().property_unset("scope")


def rebuilds():
    return refreshed().tracker.rebuilds


def raise_vertex(obj, height):
    obj.data.vertices[0].co.z = height
    obj.data.update()


def instancer_of(source):
    collection = bpy.data.collections.new("Parts")
    collection.objects.link(source)
    source.select_set(False)
    empty = linked(None)
    empty.instance_type, empty.instance_collection = "COLLECTION", collection
    return empty


def with_ngons():
    bpy.ops.mesh.primitive_cylinder_add()
    return bpy.context.view_layer.objects.active


def with_modifier():
    obj = two_islands()
    obj.modifiers.new("Array", "ARRAY")
    return obj


def instancing_its_child():
    child, parent = two_islands(), two_islands()
    child.select_set(False)
    child.parent, parent.instance_type = parent, "VERTS"
    return parent


MAKERS = {
    "plain": two_islands,
    "n-gons": with_ngons,
    "modifier": with_modifier,
    "text": lambda: (bpy.ops.object.text_add(), bpy.context.view_layer.objects.active)[1],
    "collection": lambda: instancer_of(with_ngons()),
    "vertex instances": instancing_its_child,
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_moving_renaming_restyling_and_waiting_rebuild_nothing(make, clock):
    obj = make()
    obj.keyframe_insert("scale", frame=1)
    assert rebuilds() == 1
    for step in range(1, 4):
        obj.location.x = obj.rotation_euler.y = step
        settings().box = not settings().box
        assert refreshed().placed()[0].matrix[0, 3] == step
        bpy.context.scene.frame_set(step + 1)
        clock.now += 1
    settings().property_unset("box")
    assert rebuilds() == 1
    assert preview_settings.running_overlay().timer() is None
    obj.name = "Other"
    assert [model.content.name for model in refreshed().placed()] == ["Other"]


def test_moving_a_rig_rebuilds_nothing_unless_its_mesh_changes_too():
    obj, rig = rigged_islands()
    rig.pose.bones["Bone"].rotation_quaternion = (0.8, 0.6, 0, 0)
    assert rebuilds() == 1
    for step in range(1, 6):
        rig.location.x, rig.rotation_euler = 3.7**step, (step, 2 * step, 3 * step)
        assert rebuilds() == 1
    rig.location.x, rig.pose.bones["Bone"].location.z = 0, 0.001
    assert rebuilds() == 2
    rig.location.x, obj.data.uv_layers[0].uv[0].vector = 1, (0.25, 0.25)
    obj.data.update()
    assert content().parts[0].vertices[0, 3:5].tolist() == [0.25, 0.25]
    obj.location.z = 1
    assert rebuilds() == 4


def test_an_edit_of_ngons_rebuilds_once_and_only_its_own_object(clock):
    with_ngons()
    edited = with_ngons()
    settings().scope = "VISIBLE"
    assert rebuilds() == 2
    raise_vertex(edited, 7)
    assert content().box.maximum[1] == 7
    clock.now += 1
    assert [rebuilds(), rebuilds(), preview_settings.running_overlay().timer()] == [3, 3, None]


def test_modifiers_and_frames_are_followed():
    obj = two_islands()
    assert content().triangle_count == 4
    array = obj.modifiers.new("Array", "ARRAY")
    assert content().triangle_count == 8
    for array.count in (2, 5):
        array.keyframe_insert("count", frame=array.count)
    for frame in (2, 5, 2):
        bpy.context.scene.frame_set(frame)
        assert content().triangle_count == 4 * frame


def test_undo_and_redo_are_followed():
    obj = two_islands()
    bpy.ops.ed.undo_push(message="Flat")
    raise_vertex(obj, 3)
    bpy.ops.ed.undo_push(message="Raised")
    assert content().box.maximum[1] == 3
    bpy.ops.ed.undo()
    assert content().box.maximum[1] == 0
    bpy.ops.ed.redo()
    assert content().box.maximum[1] == 3


def test_what_is_instanced_is_followed():
    source = two_islands()
    empty = instancer_of(source)
    assert content().box.maximum[1] == 0
    raise_vertex(source, 1)
    assert content().box.maximum[1] == 1
    source.location.z = 2
    assert content().box.maximum[1] == 3
    empty.instance_collection.objects.link(source.copy())
    assert content().triangle_count == 8


def test_a_material_changes_the_look_and_only_its_uv_map_the_buffers():
    obj = two_islands()
    turned = obj.data.uv_layers.new(name="Turned")
    for corner in turned.uv:
        corner.vector = corner.vector.yx
    assert content().materials[0].normal_map is None
    node = give_normal_map(obj.data.materials[0], (0, 0, 1))
    assert content().materials[0].normal_map == ("Normals", None)
    assert content().parts[0].vertices[0, 8:11].tolist() == [1, 0, 0]
    node.uv_map = "Turned"
    assert content().parts[0].vertices[0, 8:11].tolist() == [0, 0, -1]


def test_selection_hiding_and_deleting_are_followed(clock):
    first, second = two_islands(), two_islands()

    def shown():
        return sorted(model.content.name for model in refreshed().placed())

    first.select_set(False)
    assert shown() == [second.name]
    settings().scope = "VISIBLE"
    assert shown() == [first.name, second.name]
    first.hide_set(True)
    assert shown() == [second.name]
    bpy.data.objects.remove(second)
    assert preview_settings.running_overlay().placed() == []
    assert refreshed().tracker.entries == {}


def test_the_overlay_makes_way_for_editing_and_sculpting():
    two_islands()
    opacities = {}
    for mode in ("EDIT", "SCULPT", "OBJECT"):
        bpy.ops.object.mode_set(mode=mode)
        opacities[mode] = [model.most_opacity for model in refreshed().placed()]
    assert opacities == {"EDIT": [0.55], "SCULPT": [], "OBJECT": [1]}


def test_a_heavy_mesh_waits_for_a_pause_while_a_light_one_keeps_up(clock):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=225, y_subdivisions=225)
    heavy, light = bpy.context.view_layer.objects.active, two_islands()
    assert rebuilds() == 2
    for step in range(1, 6):
        raise_vertex(heavy, step)
        raise_vertex(light, step)
        assert [model.content.box.maximum[1] for model in refreshed().placed()] == [step]
        clock.now += 0.9 * tracking.PAUSE_SECONDS
    assert preview_settings.running_overlay().timer() is not None
    assert rebuilds() == 2 + 5
    clock.now += tracking.PAUSE_SECONDS
    assert [model.content.box.maximum[1] for model in refreshed().placed()] == [5, 5]
    assert (rebuilds(), preview_settings.running_overlay().timer()) == (2 + 5 + 1, None)


def switch_off():
    settings().enabled = False


def load_a_file():
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)


def disable_and_enable():
    registration.unregister()
    assert not hasattr(bpy.types, "VIEW3D_PT_ovmesh_preview")
    registration.register()


@pytest.mark.gpu
@pytest.mark.parametrize("end", [switch_off, load_a_file, disable_and_enable])
def test_no_handler_timer_or_batch_outlives_the_preview(end):
    before = [len(getattr(bpy.app.handlers, name)) for name in HANDLERS]
    two_islands()
    drawn(view="ENGINE")
    assert len(vars(content())["batches"]) == 2
    # Blender's draw handler and timer each hold the overlay, so its end proves theirs.
    held = [weakref.ref(preview_settings.running_overlay()), weakref.ref(content())]
    end()
    gc.collect()
    assert [reference() for reference in held] == [None, None]
    assert [len(getattr(bpy.app.handlers, name)) for name in HANDLERS] == before
    shared = batches.surface_shader, batches.blank_texture, batches.picture_textures, engine_drawing.engine_shader
    assert [cached.cache_info().currsize for cached in shared] == [0] * 4
    assert not bpy.data.window_managers[0].ovmesh_preview.enabled


def test_every_option_and_button_has_a_tooltip():
    options = [item for item in settings().bl_rna.properties if item.identifier not in ("rna_type", "name")]
    choices = [choice for item in options if item.type == "ENUM" for choice in item.enum_items]
    buttons = [getattr(bpy.ops.view3d, name).get_rna_type() for name in dir(bpy.ops.view3d) if "ovmesh_preview" in name]
    assert len(buttons) == 4
    assert [item.identifier for item in (*options, *choices, *buttons) if len(item.description) < 15] == []
