"""Blender's own simulation judges the sizes that export reads from rigid bodies."""

import bpy
import numpy as np
import pytest
from mathutils import Euler

from io_ovmesh.blender.exporter.colliders import read_bodies
from io_ovmesh.geometry.colliders import surface_of
from io_ovmesh.model.report import Report

UPWARDS = {"z": (0, 0, 0), "x": (0, -np.pi / 2, 0), "y": (np.pi / 2, 0, 0)}


def add_body(shape, size=(2, 2, 2), kind="PASSIVE", **placement):
    bpy.ops.mesh.primitive_cube_add(size=1)
    obj = bpy.context.object
    for vertex in obj.data.vertices:
        vertex.co = np.multiply(vertex.co, size)
    for name, value in placement.items():
        setattr(obj, name, value)
    bpy.ops.rigidbody.object_add(type=kind)
    obj.rigid_body.collision_shape = shape
    obj.rigid_body.use_margin, obj.rigid_body.collision_margin = True, 0.01
    return obj


def top_in_simulation():
    """Lowers a plate that cannot tilt onto all that is there, and returns the height at which it rests."""
    plate = add_body("BOX", (30, 30, 1), "ACTIVE", location=(0, 0, 6))
    plate.rigid_body.angular_damping, plate.rigid_body.linear_damping = 1.0, 0.5
    for frame in range(1, 70):
        bpy.context.scene.frame_set(frame)
    return plate.matrix_world.translation.z - 0.5


def top_in_export():
    bodies = read_bodies(list(bpy.context.scene.objects), Report())
    return max(surface_of(collider)[0][:, 2].max() for body in bodies for collider in body.colliders)


@pytest.mark.parametrize("up", UPWARDS)
@pytest.mark.parametrize("shape", ["BOX", "SPHERE", "CAPSULE", "CYLINDER", "CONE", "CONVEX_HULL", "MESH"])
def test_a_shape_is_as_large_as_in_the_simulation(shape, up):
    # A cylinder that is scaled less in Y than in X sticks out of its own bounds, and Bullet throws the plate off.
    scale = (0.7, 1.5, 1.2) if shape == "CYLINDER" else (1.5, 0.7, 1.2)
    add_body(shape, (1, 1.4, 3), scale=scale, rotation_euler=Euler(UPWARDS[up]))
    assert top_in_export() == pytest.approx(top_in_simulation(), abs=0.05)


def test_a_box_lies_round_the_origin_and_not_round_its_mesh():
    for vertex in add_body("BOX").data.vertices:
        vertex.co.z += 1
    assert top_in_export() == pytest.approx(top_in_simulation(), abs=0.05) == 1


@pytest.mark.parametrize("shape", ["BOX", "SPHERE", "CONVEX_HULL"])
def test_a_compound_is_its_children(shape):
    compound = add_body("COMPOUND", (6, 6, 6), scale=(1.5, 1.5, 1.5))
    add_body(shape, (1, 1, 1), parent=compound, location=(0, 0, 0.5))
    assert top_in_export() == pytest.approx(top_in_simulation(), abs=0.05)


def test_a_scaled_part_is_as_large_as_it_is_shown_although_the_simulation_ignores_its_scale():
    add_body("BOX", (1, 1, 1), parent=add_body("COMPOUND"), scale=(3, 3, 3))
    report = Report()
    read_bodies(list(bpy.context.scene.objects), report)
    assert "physics ignores the scale" in repr(report)
    assert (top_in_export(), top_in_simulation()) == pytest.approx((1.5, 0.5), abs=0.05)
