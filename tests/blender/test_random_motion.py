"""Random scenes of parents, constraints, drivers and modifiers play in Ogre as in Blender, or the report says so."""

import os

import bpy
import numpy as np
import pytest
from mathutils import Vector

from io_ovmesh.blender.common import compat
from support.again import again, assert_is_fresh, export
from support.motion import LIMIT, gap_in_ogre, gap_in_overload, warnings
from support.objects import animate, arm
from support.scenes import add, wedge

SEEDS = int(os.environ.get("OVMESH_MOTION_SEEDS", "5"))
CONSTRAINTS = ("COPY_LOCATION", "COPY_ROTATION", "DAMPED_TRACK", "CHILD_OF", "COPY_SCALE", "LIMIT_DISTANCE")
CHANNELS = {
    "location": (-1, 1), "rotation_euler": (-1, 1), "scale": (0.6, 1.5), "delta_location": (-1, 1),
    "delta_rotation_euler": (-1, 1),
}  # fmt: skip


def pick(random, choices):
    return choices[random.integers(len(choices))]


def add_keys(random, holder, _others):
    path = pick(random, [path for path in CHANNELS if hasattr(holder, path)])
    animate(holder, path, {frame: random.uniform(*CHANNELS[path], 3) for frame in (1, int(random.integers(3, 10)), 12)})


def add_constraint(random, holder, others):
    constraint = holder.constraints.new(pick(random, CONSTRAINTS))
    constraint.target, constraint.influence = pick(random, others), pick(random, (1, 0.5))


def add_driver(random, holder, others):
    driver = holder.driver_add(pick(random, ("location", "rotation_euler")), int(random.integers(3))).driver
    variable = driver.variables.new()
    variable.type, variable.targets[0].id = "TRANSFORMS", pick(random, others)
    driver.expression = pick(random, ("var / 2", "sin(frame / 4)"))


def add_modifier(random, obj, others):
    modifier = obj.modifiers.new("Modifier", pick(random, ("WAVE", "SIMPLE_DEFORM", "HOOK", "CAST", "SUBSURF")))
    if modifier.type == "SIMPLE_DEFORM":
        animate(modifier, "angle", {1: 0, 12: 1})
    elif modifier.type in ("HOOK", "CAST"):
        modifier.object = pick(random, others)
    if modifier.type == "HOOK":
        modifier.vertex_indices_set([0, 1])
    if modifier.type == "SUBSURF":
        modifier.levels = 1


def add_blinking(random, obj, _others):
    animate(obj, "hide_viewport", {1: False, int(random.integers(2, 6)): True, int(random.integers(6, 12)): False})


def build_scene(random):
    """Each object depends only on earlier ones, so there are no cycles."""
    others = [add("Floor", wedge(), location=(0, 0, -4)), add("Target")]
    add_keys(random, others[1], ())
    for number in range(4):
        holders = []
        if random.random() < 0.3:
            obj, mesh = arm()
            for bone in obj.pose.bones:
                bone.rotation_mode = "XYZ"
                holders.append(bone)
        else:
            obj = mesh = add(f"Thing{number}", wedge())
        obj.location, obj.rotation_euler = random.uniform(-2, 2, (2, 3))
        if random.random() < 0.6:
            obj.parent = pick(random, others)
            if obj.parent.type == "ARMATURE":
                obj.parent_type, obj.parent_bone = "BONE", "lower"
        for holder in (obj, *holders):
            for change in (add_keys, add_constraint, add_driver):
                if random.random() < 0.35:
                    change(random, holder, others)
        for change, chance in ((add_modifier, 0.35), (add_blinking, 0.1)):
            if random.random() < chance:
                change(random, mesh, others)
        others.append(obj)
    bpy.context.scene.frame_set(int(random.integers(1, 13)))


def names_motion():
    return any(" in " in line.partition(": ")[2] for line in warnings())


@pytest.mark.parametrize("name", ["a.mesh", "a.scene"])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_scene_plays_alike_or_is_named(tmp_path, judge, seed, name):
    build_scene(np.random.default_rng(seed))
    gap = gap_in_ogre(judge, tmp_path / name, clips="TIMELINE")
    assert gap < LIMIT or names_motion()


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_scene_plays_alike_in_overload_or_is_named(tmp_path, seed):
    build_scene(np.random.default_rng(seed))
    gap = gap_in_overload(tmp_path)
    assert gap < LIMIT or names_motion()


def add_instancers(random):
    for number in range(2):
        blade, parts = add(f"Blade{number}", wedge()), bpy.data.collections.new("Parts")
        add_keys(random, blade, ())
        parts.objects.link(blade)
        bpy.context.scene.collection.objects.unlink(blade)
        add(f"Mill{number}", instance_type="COLLECTION", instance_collection=parts)


def drop_drivers_on_keyed_properties():
    """Blender 5.2 now and then applies the keys last, so that no two runs agree."""
    for data in (obj.animation_data for obj in bpy.data.objects if obj.animation_data and obj.animation_data.action):
        keyed = {curve.data_path for curve in compat.curves_of(data.action, compat.slot_of(data))}
        for curve in [curve for curve in data.drivers if curve.data_path in keyed]:
            data.drivers.remove(curve)


def shift_a_key(random):
    action = pick(random, list(bpy.data.actions))
    curve = pick(random, compat.curves_of(action, next(iter(getattr(action, "slots", [None])))))
    pick(random, list(curve.keyframe_points)).co += Vector((random.integers(-1, 2), random.uniform(-0.5, 0.5)))
    curve.update()
    action.update_tag()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_what_is_spared_after_an_edit_of_keys_is_what_a_first_export_gives(tmp_path, seed):
    build_scene(random := np.random.default_rng(seed))
    add_instancers(random)
    drop_drivers_on_keyed_properties()
    if seed % 2:
        add("Flag", wedge(), pick(random, list(bpy.context.scene.objects))).modifiers.new("Cloth", "CLOTH")
    bpy.context.scene.frame_end = 12
    bpy.context.scene.frame_set(1)
    export(tmp_path / "a.scene")
    for _ in range(3):
        shift_a_key(random)
        again()
        assert_is_fresh(tmp_path, tmp_path / "a.scene")
