"""Exporting again: the command, what is spared, and that no edit is missed."""

import os
import random
import shutil
from collections import Counter

import bpy
import pytest

from io_ovmesh.blender.common.attachments import attach_to_bone
from io_ovmesh.blender.common.compat import turn_on_nodes
from io_ovmesh.blender.exporter.overload import fbx_model, models
from io_ovmesh.blender.exporter.reuse.cache import RESULTS, ResultCache
from io_ovmesh.formats.overload import actor_cache
from io_ovmesh.model.report import Report
from support import objects
from support.again import again, assert_is_fresh, export, named, stamps, touched
from support.folders import RED, new_file, open_file, prop, save_as
from support.material_nodes import add_node, feed, levels_of, load, new_material
from support.materials import contents, png, put
from support.objects import animate, last_report, select
from support.samples import read


def pushing_nodes():
    tree = bpy.data.node_groups.new("Push", "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")
    first, move, last = map(tree.nodes.new, ("NodeGroupInput", "GeometryNodeSetPosition", "NodeGroupOutput"))
    move.name = "Move"
    tree.links.new(first.outputs[0], move.inputs[0])
    tree.links.new(move.outputs[0], last.inputs[0])
    return tree


def build_level():
    """Props with modifiers, levels and textures, a rig with a target and a shape key, and a mesh that a hook moves."""
    rock = objects.add("ico_sphere", subdivisions=1)
    rock.name, image = "Rock", bpy.data.images.new("Moss", 4, 4)
    rock.data.materials.append(new_material("Stone", Base_Color=image))
    rock.data.materials.append(new_material("Paint", Base_Color=(*RED, 1)))
    rock.data.polygons[0].material_index = 1
    rock.data.color_attributes.new("Tint", "BYTE_COLOR", "POINT")
    objects.link("Twin", rock.data).location.x = 4
    crate = objects.add("cube", location=(0, 5, 0))
    crate.name = "Crate"
    crate.modifiers.new("Shell", "SOLIDIFY")
    crate.modifiers.new("Push", "NODES").node_group = pushing_nodes()
    objects.add("plane", location=(0, 5, 0)).name = "Crate_LOD_1"

    armature, skin = objects.arm()
    armature.name, skin.name = "Rig", "Skin"
    lower, upper = armature.pose.bones
    animate(lower, "rotation_quaternion", {1: (1, 0, 0, 0), 4: (0.9, 0.4, 0, 0)}, "Bend")
    skin.shape_key_add(name="Basis")
    skin.shape_key_add(name="Fat", from_mix=False).data[0].co.x += 0.3
    skin.data.shape_keys.key_blocks["Fat"].value = 0
    target = objects.link("Target", None)
    target.location = 1, 1, 2
    upper.constraints.new("DAMPED_TRACK").target = target

    flag, handle = prop("Flag", 4), objects.link("Handle", None)
    flag.vertex_groups.new(name="Tip").add([0], 1, "REPLACE")
    hook = flag.modifiers.new("Hook", "HOOK")
    hook.object, hook.vertex_group = handle, "Tip"
    animate(handle, "location", {1: (0, 0, 0), 3: (0, 0, 1)}, "Wave")
    bpy.context.scene.frame_set(1)


def first_key(action):
    from io_ovmesh.blender.common import compat

    owner = named("Rig" if action == "Bend" else "Handle")
    curves = compat.curves_of(bpy.data.actions[action], compat.slot_of(owner.animation_data))
    return curves[1 if action == "Bend" else 2]


def set_positions_in_bulk():
    named("Rock").data.vertices.foreach_set("co", [n % 7 for n in range(36)])
    named("Rock").data.update()


def edit_in_edit_mode():
    select(named("Rock"))
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.mesh.flip_normals()


def move_bone():
    with objects.editing(named("Rig")) as bones:
        bones[1].tail.x += 0.5


def add_clip():
    animate(named("Rig").pose.bones[0], "location", {1: (0, 0, 0), 2: (0, 1, 0)}, "Hop")


def drive_bone():
    named("Rig").pose.bones[0].driver_add("scale", 0).driver.expression = "2"


def bake_checker():
    material = bpy.data.materials["Paint"]
    feed(material, "Base Color", add_node(material, "TexChecker").outputs[0])


def assign(path, value):
    """An edit of the property at a path below `bpy.data`."""
    holder, _, name = path.rpartition(".")
    return pytest.param(lambda: setattr(bpy.data.path_resolve(holder), name, value), id=path)


def call(name, edit):
    return pytest.param(edit, id=name)


EDITS = [
    assign('objects["Twin"].location', (9, 0, 0)),
    assign('objects["Rock"].data.vertices[0].co', (3, 3, 3)),
    call("smooth", lambda: named("Rock").data.shade_smooth()),  # noqa: PLW0108
    assign('objects["Rock"].data.polygons[3].material_index', 1),
    assign('objects["Rock"].data.uv_layers[0].uv[0].vector', (0.3, 0.9)),
    assign('objects["Rock"].data.attributes["Tint"].data[0].color', (1, 0, 0, 1)),
    assign('objects["Rock"].data.ovmesh.version', "1.8"),
    assign('objects["Rock"].data.ovmesh.edge_lists', True),
    assign('objects["Rock"].data.ovmesh.tangents', "NONE"),
    assign('objects["Crate"].modifiers["Shell"].thickness', 0.3),
    assign('objects["Crate"].modifiers["Shell"].show_viewport', False),
    assign('node_groups["Push"].nodes["Move"].inputs["Offset"].default_value', (1, 0, 0)),
    assign('objects["Crate_LOD_1"].data.vertices[0].co', (3, 3, 3)),
    assign('objects["Crate_LOD_1"].ovmesh.lod_value', 77),
    assign('objects["Crate_LOD_1"].scale', (2, 2, 2)),
    assign('materials["Paint"].name', "Varnish"),
    assign('materials["Paint"].node_tree.nodes["Principled BSDF"].inputs["Roughness"].default_value', 0.1),
    assign('objects["Skin"].data.shape_keys.key_blocks["Fat"].data[1].co', (2, 2, 2)),
    assign('objects["Skin"].data.shape_keys.key_blocks["Fat"].name', "Thin"),
    call("weight", lambda: named("Skin").vertex_groups[1].add([0], 0.5, "REPLACE")),
    assign('objects["Skin"].location', (0, 0.5, 0)),
    assign('objects["Rig"].data.bones[1].name', "Forearm"),
    assign('objects["Rig"].pose.bones[1].constraints[0].influence', 0.5),
    assign('objects["Rig"].pose.bones[0].location', (0, 0.5, 0)),
    assign('objects["Rig"].location', (3, 0, 0)),
    assign('objects["Target"].location', (-2, 0, 1)),
    assign('actions["Bend"].name', "Bow"),
    assign('actions["Bend"].ovmesh.export', False),
    assign("scenes[0].render.fps", 60),
    assign('objects["Flag"].modifiers["Hook"].strength', 0.5),
    assign('objects["Flag"].data.vertices[0].groups[0].weight', 0.5),
    call("key", lambda: setattr(first_key("Bend").keyframe_points[1], "co", (4, 0.1))),
    call("interpolation", lambda: setattr(first_key("Bend").keyframe_points[0], "interpolation", "CONSTANT")),
    call("muted curve", lambda: setattr(first_key("Bend"), "mute", True)),
    call("curve modifier", lambda: first_key("Bend").modifiers.new("NOISE")),
    call("key of a hook", lambda: setattr(first_key("Wave").keyframe_points[1], "co", (3, 2))),
    call("painting", lambda: bpy.data.images["Moss"].pixels.foreach_set([0.5] * 64)),
    call("custom normals", lambda: named("Rock").data.normals_split_custom_set_from_vertices([(0, 0, 1)] * 12)),
    call("modifier of a skin", lambda: named("Skin").modifiers.new("Subdivision", "SUBSURF")),
    call("deleted level", lambda: bpy.data.objects.remove(named("Crate_LOD_1"))),
    *(set_positions_in_bulk, edit_in_edit_mode, move_bone, add_clip, drive_bone, bake_checker),
]
FILES = ("level.scene", "all.mesh", "Game/Assets/level.ovscene")


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_reaches_the_files(tmp_path, edit):
    build_level()
    export(tmp_path / FILES[0])
    before = contents(tmp_path)
    edit()
    again()
    assert contents(tmp_path) != before
    assert_is_fresh(tmp_path, tmp_path / FILES[0])


def build_wardrobe():
    """What the communities' add-ons left in a file: a rig with `OGREID`, a tag and a sword, and merged props."""
    armature, skin = objects.arm()
    with objects.editing(armature) as bones:
        bones.new("H_pole").tail = 0, 1, 0
    for handle, name in enumerate(("upper", "lower")):
        armature.data.bones[name]["OGREID"] = handle
    action = animate(armature.pose.bones["lower"], "location", {1: (0, 0, 0), 9: (0, 1, 0)}, "Hop")
    action.pose_markers.new("HIT").frame = 3
    tag = objects.link("tag_hand", None)
    tag.parent, tag.parent_type, tag.parent_bone = armature, "BONE", "lower"
    attach_to_bone(prop("Sword"), armature, "tag_hand")
    skin.shape_key_add(name="Basis")
    skin.shape_key_add(name="Fat").data[0].co.x += 0.3
    skin.data.shape_keys.key_blocks["Fat"].value = 0.5
    head = objects.add("monkey")
    head.name = "Head"
    head.data.shade_smooth()
    head.data.materials.append(new_material("Paint", Base_Color=(*RED, 1)))
    head.data.color_attributes.new("Alpha", "BYTE_COLOR", "POINT")
    head.vertex_groups.new(name="ogre.vertex.group.hit").add(range(100), 1, "REPLACE")
    bpy.context.scene.collection.children.link(merged := bpy.data.collections.new("merge.hut"))
    for obj in (prop("Wall", 3), prop("Roof", 5)):
        merged.objects.link(obj)
    bpy.context.scene.frame_set(1)


def rename_alpha():
    named("Head").data.attributes["Alpha"].name = "Tint"
    named("Head").data.update()  # Blender does not evaluate it again by itself.


def swap_ids():
    for handle, name in enumerate(("lower", "upper")):
        named("Rig").data.bones[name]["OGREID"] = handle


WARDROBE_EDITS = [
    assign('objects["tag_hand"].location', (0.5, 0, 0)),
    assign('objects["tag_hand"].parent_bone', "upper"),
    assign('objects["Rig"].data.bones["H_pole"].name', "pole"),
    assign('objects["Sword"].location', (0, 0.5, 0)),
    assign('objects["Head"].vertex_groups[0].name', "ogre.vertex.group.soft"),
    assign('objects["Head"].data.attributes["Alpha"].data[0].color', (0.2, 0, 0, 1)),
    assign('objects["Tube"].data.shape_keys.key_blocks["Fat"].value', 0.8),
    assign('actions["Hop"].pose_markers[0].frame', 5),
    assign('actions["Hop"].pose_markers[0].name', "STEP"),
    assign('collections["merge.hut"].instance_offset', (1, 2, 3)),
    assign('materials["Paint"].surface_render_method', "BLENDED"),
    assign('materials["Paint"].node_tree.nodes["Principled BSDF"].inputs["Alpha"].default_value', 0.5),
    call("group member", lambda: named("Head").vertex_groups[0].add(range(200), 1, "REPLACE")),
    call("merged member", lambda: bpy.data.collections["merge.hut"].objects.link(named("Head"))),
    call("new tag", lambda: bpy.context.scene.collection.objects.link(named("tag_hand").copy())),
    swap_ids,
    assign('objects["tag_hand"].name', "tag_left"),
    rename_alpha,
    assign('collections["merge.hut"].name', "merge.shed"),
    assign('materials["Paint"].name', "extern.Rock"),
]


@pytest.mark.parametrize("name", ["level.scene", "each.mesh"])
def test_edits_for_games_and_other_addons_reach_the_files(tmp_path, name):
    build_wardrobe()
    options = {"target": "TORCHLIGHT_2", "generated_lods": 1, "split": "NONE" if name == FILES[0] else "OBJECT"}
    export(tmp_path / name, **options)
    for case in [*WARDROBE_EDITS, call("ratio", lambda: options.update(lod_ratio=0.3))]:
        before = contents(tmp_path)
        getattr(case, "values", [case])[0]()
        export(tmp_path / name, **options)
        assert contents(tmp_path) != before, case
        before = contents(tmp_path)
        RESULTS.clear()
        export(tmp_path / name, **options)
        assert contents(tmp_path) == before, case


def editable_numbers():
    """Every number and switch of the level's objects and of what they hold."""
    holders = [*bpy.data.objects, *bpy.data.meshes, *bpy.data.armatures, *bpy.data.actions, *bpy.data.materials]
    for obj in bpy.data.objects:
        bones = list(obj.pose.bones) if obj.pose else []
        holders += [*obj.modifiers, *bones, *(bone.bone for bone in bones), *(c for b in bones for c in b.constraints)]
        holders += filter(None, [obj.animation_data])
    holders += [block for keys in bpy.data.shape_keys for block in keys.key_blocks]
    return [
        (holder, definition)
        for holder in holders
        for definition in holder.bl_rna.properties
        if definition.type in ("BOOLEAN", "FLOAT") and not holder.is_property_readonly(definition.identifier)
        if definition.array_length <= 4 and not definition.identifier.startswith(("is_", "show_", "use_nodes"))
    ]


def change(holder, definition, chance):
    def other(value):
        return not value if definition.type == "BOOLEAN" else value + chance.uniform(0.1, 0.5) * chance.choice((-1, 1))

    value = getattr(holder, definition.identifier)
    setattr(holder, definition.identifier, list(map(other, value)) if definition.array_length else other(value))


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("seed", range(2))
def test_random_edits_give_what_a_first_export_gives(tmp_path, name, seed):
    chance = random.Random(seed)
    build_level()
    export(tmp_path / name)
    for _ in range(3):
        for holder, definition in chance.sample(editable_numbers(), 6):
            change(holder, definition, chance)
        again()
        assert_is_fresh(tmp_path, tmp_path / name)


@pytest.fixture
def work_done(monkeypatch):
    """Counts the results that were made, and not remembered."""
    counts, get = Counter(), ResultCache.get

    def counting(self, subject, inputs, make, *rest):
        return get(self, subject, inputs, lambda: counts.update([subject[1]]) or make(), *rest)

    monkeypatch.setattr(ResultCache, "get", counting)
    return counts


@pytest.mark.parametrize("name", FILES)
def test_with_no_edit_nothing_is_made_or_touched(tmp_path, name, work_done):
    build_level()
    bake_checker()
    export(tmp_path / name)
    assert work_done
    before = stamps(tmp_path)
    work_done.clear()
    again()
    assert (touched(tmp_path, before), work_done) == ([], {})


@pytest.mark.parametrize("moved", ["Twin", "Crate", "Rig"])
def test_moving_an_object_changes_the_scene_file_alone(tmp_path, moved, work_done):
    build_level()
    bones = named("Rig").pose.bones
    bones[1].constraints.remove(bones[1].constraints[0])
    bpy.data.objects.remove(named("Flag"))
    export(tmp_path / "level.scene")
    before = stamps(tmp_path)
    work_done.clear()
    named(moved).location.y += 3
    bpy.context.scene.frame_set(3)
    select(named("Rock"))
    again()
    checked = {"node clips", ("places", "Scene", "Rig")} if moved == "Rig" else set()
    assert (touched(tmp_path, before), set(work_done)) == (["level.scene"], checked)


@pytest.mark.parametrize("edit", EDITS)
def test_for_overload_an_edit_gives_what_a_first_export_gives(tmp_path, edit, monkeypatch):
    # Blender's FBX exporter takes most of the time, and its bytes differ each time.
    monkeypatch.setattr(fbx_model, "write_fbx", lambda _, *parts: fbx_model.signature(*parts[:3]).encode())
    build_level()
    export(tmp_path / FILES[2])
    edit()
    again()
    assert_is_fresh(tmp_path, tmp_path / FILES[2])


def count_calls(monkeypatch, module, name):
    calls, original = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: calls.append(arguments) or original(*arguments))
    return calls


@pytest.mark.parametrize("moved", ["Twin", "Crate", "Rig"])
def test_moving_an_object_changes_its_actor_alone(tmp_path, moved, monkeypatch):
    build_level()
    bones = named("Rig").pose.bones
    bones[1].constraints.remove(bones[1].constraints[0])
    export(tmp_path / FILES[2])
    built, parsed = (
        count_calls(monkeypatch, models, "build_model_geometry"),
        count_calls(monkeypatch, actor_cache, "read_actor"),
    )
    before = stamps(tmp_path)
    named(moved).location.y += 3
    again()
    assert (touched(tmp_path, before), built) == ([FILES[2]], [])
    assert [actor.findtext("name") for (actor,) in parsed] == [moved]


def test_moving_a_prop_samples_no_other_objects_motion_again(tmp_path, work_done):
    build_level()
    export(tmp_path / "level.scene")
    assert work_done["node clips"] == 1
    work_done.clear()
    named("Twin").location.y += 3
    again()
    assert work_done == {}
    assert any(node.clips for node in read(tmp_path / "level.scene").nodes)


def test_a_rig_that_repeats_its_children_is_compared_without_our_copies_of_them(tmp_path):
    build_level()
    named("Rig").instance_type = "VERTS"
    export(tmp_path / "level.scene")
    assert_is_fresh(tmp_path, tmp_path / "level.scene")


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"?")])
@pytest.mark.parametrize("name", ["level.scene", "Cube.mesh"])
def test_a_file_that_was_changed_on_disk_is_written_again(tmp_path, damage, name):
    prop("Cube")
    export(tmp_path / name)
    before = contents(tmp_path)
    damage(tmp_path / "Cube.mesh")
    again()
    assert contents(tmp_path) == before


def test_a_texture_that_was_converted_follows_its_file(tmp_path):
    image = load(put(tmp_path / "art/rough.png", png(10, 10, 10)))
    image.colorspace_settings.name = "Non-Color"
    prop("Cube").data.materials.append(new_material("Rough", Roughness=image))
    export(tmp_path / "out/a.mesh")
    put(tmp_path / "art/rough.png", png(90, 90, 90))
    again()
    assert levels_of(tmp_path / "out/rough_mr.png")[0, 0, 1] == 90


def test_a_bake_follows_a_file_that_has_its_old_size_and_time(tmp_path):
    material, path = new_material("Negative"), put(tmp_path / "art/wood.png", png(10, 20, 30))
    image = add_node(material, "TexImage", image=load(path))
    feed(material, "Base Color", add_node(material, "HueSaturation", {"Color": image.outputs[0]}).outputs[0])
    objects.add("plane").data.materials.append(material)
    export(tmp_path / "out/a.mesh")
    before, stat = contents(tmp_path / "out"), path.stat()
    put(path, png(30, 20, 10))
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert path.stat().st_size == stat.st_size
    again()
    assert contents(tmp_path / "out") != before


@pytest.mark.parametrize("needs_cycles", ["material", "world"])
def test_unsaved_paint_outlasts_a_bake_or_a_sky(tmp_path, needs_cycles):
    image = load(put(tmp_path / "art/wood.png", png(10, 20, 30)))
    image.scale(2, 2)
    image.pixels.foreach_set([1, 0, 0, 1] * 4)
    objects.add("plane").data.materials.append(new_material("Wood", Base_Color=image))
    if needs_cycles == "material":
        objects.add("plane").data.materials.append(new_material("Paint"))
        bake_checker()
    else:
        bpy.context.scene.world = bpy.data.worlds.new("Sky")
        tree = turn_on_nodes(bpy.context.scene.world)
        tree.links.new(tree.nodes.new("ShaderNodeTexGradient").outputs[0], tree.nodes["Background"].inputs[0])
    export(tmp_path / "out/level.scene", max_texture_size=16)
    assert (image.is_dirty, image.pixels[:]) == (True, (1, 0, 0, 1) * 4)
    assert levels_of(tmp_path / "out/wood.png")[0, 0, :3].tolist() == [255, 0, 0]


@pytest.mark.parametrize("name", FILES[:2])
def test_the_active_object_of_the_first_export_keeps_its_part(tmp_path, name):
    """It comes first in a mesh, and gives the file its unit size."""
    small, large = prop("Small", colour=RED), prop("Large", 6)
    large.data.ovmesh.unit_size, small.location.x = 0.1, 2
    select(large)
    save_as(tmp_path / "a.blend")
    export(tmp_path / "out" / name)
    before = stamps(tmp_path / "out")
    select(small)
    save_as(tmp_path / "a.blend")
    open_file(tmp_path / "a.blend")
    again()
    assert touched(tmp_path / "out", before) == []


def test_a_changed_game_file_is_followed_but_for_the_options_that_were_set(tmp_path):
    settings = put(tmp_path / "game/ovmesh.toml", 'unit_size = 0.5\ntarget = "torchlight"\naxes = "y-up"')
    objects.add("cube", location=(0, 0, 0)).scale.z = 3
    export(path := tmp_path / "game/a.mesh", axes="Y_UP")
    put(settings, 'unit_size = 0.25\ntarget = "kenshi"\naxes = "z-up"')
    again()
    mesh = read(path)
    assert mesh.version != "1.40"
    assert mesh.submeshes[0].geometry.positions.max(axis=0).tolist() == [4, 12, 4]


def test_the_same_objects_go_out_whatever_is_selected_or_renamed(tmp_path):
    sword, _ = prop("Sword", 3), prop("Shield", 6)
    select(sword)
    bpy.ops.export_scene.ogre(filepath=str(tmp_path / "out/sword.mesh"), version="1.8", unit_size=0.5)
    for name in ("Sabre", "Rapier"):
        named("Sabre" if name == "Rapier" else "Sword").name = name
        select(named("Shield"))
        save_as(tmp_path / "arms.blend")
        open_file(tmp_path / "arms.blend")
    named("Rapier").data.vertices[0].co.z = 5
    again()
    mesh = read(tmp_path / "out/sword.mesh")
    assert (mesh.version, len(mesh.submeshes[0].indices), mesh.submeshes[0].geometry.positions.max()) == ("1.8", 3, 10)
    bpy.data.objects.remove(named("Rapier"))
    with pytest.raises(RuntimeError, match="no longer in the scene"):
        again()


def test_a_level_takes_the_objects_that_were_added(tmp_path):
    prop("Floor")
    bpy.ops.export_scene.ogre(filepath=str(tmp_path / "level.scene"))
    prop("Wall")
    again()
    assert (tmp_path / "Wall.mesh").exists()


def test_undo_is_noticed_and_brings_back_no_earlier_export(tmp_path):
    build_level()
    export(tmp_path / "old/level.scene")
    bpy.ops.ed.undo_push(message="Before")
    first_key("Bend").keyframe_points[1].co.y = 0.1
    move_bone()
    export(tmp_path / "new/level.scene")
    bpy.ops.ed.undo_push(message="After")
    edited = contents(tmp_path / "new")
    bpy.ops.ed.undo()
    again()
    assert contents(tmp_path / "new") != edited
    bpy.ops.ed.redo()
    again()
    assert contents(tmp_path / "new") == edited


def test_there_is_nothing_to_repeat_at_first():
    with pytest.raises(RuntimeError, match="nothing has been exported"):
        again()


def test_saving_exports_but_not_a_copy_of_the_file(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    vertex = prop("Cube").data.vertices[0]
    save_as(home / "a.blend")
    export(home / "out/a.mesh")
    before = contents(home / "out")
    vertex.co.z = 2
    bpy.ops.wm.save_mainfile()
    assert contents(home / "out") == before
    bpy.context.scene.ovmesh.export_on_save = True
    bpy.ops.wm.save_as_mainfile(filepath=str(home / "copy.blend"), copy=True)
    assert contents(home / "out") == before
    bpy.ops.wm.save_mainfile()
    assert contents(home / "out") != before

    new_file()
    download = tmp_path / "download"
    download.mkdir()
    open_file(shutil.copy(home / "a.blend", download))
    bpy.ops.wm.save_mainfile()
    assert not (download / "out").exists()
    assert "export it once by hand" in last_report()


def test_the_exporters_of_collections_all_run_again(tmp_path):
    for name in ("Hut", "Tree"):
        bpy.context.scene.collection.children.link(collection := bpy.data.collections.new(name))
        collection.objects.link(prop(name))
        with bpy.context.temp_override(collection=collection):
            bpy.ops.collection.exporter_add(name="IO_FH_ogre")
            collection.exporters[0].export_properties.filepath = str(tmp_path / f"{name}.mesh")
            bpy.ops.collection.exporter_export(index=0)
    before = stamps(tmp_path)
    named("Hut").data.vertices[0].co.z = 2
    again()
    assert touched(tmp_path, before) == ["Hut.mesh"]
    assert last_report() == "Exported Hut, Tree"


def test_the_cache_keeps_to_its_size(monkeypatch):
    monkeypatch.setattr("io_ovmesh.blender.exporter.reuse.cache.MAX_BYTES", 25)
    cache, made = ResultCache(), []
    for subjects in ("abc", "abc", "de", "de"):
        cache.start_export()
        for subject in subjects:
            cache.get(subject, 0, lambda subject=subject: made.append(subject), lambda _: 10, Report())
    assert "".join(made) == "abccde"
