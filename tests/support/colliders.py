"""Makes rigid bodies in Blender, and compares colliders."""

import numpy as np

from io_ovmesh.geometry.colliders import is_same_shape
from io_ovmesh.model.collider import Motion
from io_ovmesh.model.report import Report
from support.scenes import add, wedge

SHAPES = ("BOX", "SPHERE", "CAPSULE", "CONVEX_HULL", "MESH")
PREFIXES = ("UBX_", "USP_", "UCP_", "UCX_")


def block(size=(1, 1.4, 3), middle=(0, 0, 0)):
    import bpy

    from io_ovmesh.geometry.colliders import BOX_CORNERS, BOX_FACES

    mesh = bpy.data.meshes.new("Block")
    mesh.from_pydata((BOX_CORNERS * size + middle).tolist(), [], BOX_FACES.tolist())
    return mesh


def make_solid(obj, shape, kind="PASSIVE", **settings):
    import bpy

    with bpy.context.temp_override(object=obj, active_object=obj):
        bpy.context.view_layer.objects.active = obj
        bpy.ops.rigidbody.object_add(type=kind)
    for name, value in {"collision_shape": shape, **settings}.items():
        setattr(obj.rigid_body, name, value)
    return obj


def add_body(name, shape, parent=None, kind="PASSIVE", **values):
    return make_solid(
        add(name, wedge() if shape in ("CONVEX_HULL", "MESH") else block(), parent, **values), shape, kind
    )


def awkward_bodies(seed):
    """Every shape as a rigid body, a part of a compound and a named object, below turned and mirrored parents."""
    random = np.random.default_rng(seed)

    def placement():
        scale = random.uniform(0.6, 1.5, 3) * random.choice([1, 1, -1], 3)
        return {"location": random.uniform(-3, 3, 3), "rotation_euler": random.uniform(-3, 3, 3), "scale": scale}

    parents = [None, add("Top", **placement())]
    parents.append(add("Middle", wedge(), parents[1], **placement()))
    for shape in (*SHAPES, "CYLINDER", "COMPOUND"):
        kind = "PASSIVE" if shape == "MESH" else random.choice(["ACTIVE", "PASSIVE"])
        is_hidden = bool(random.integers(2))
        obj = add_body(shape.title(), shape, parents[random.integers(3)], kind, hide_render=is_hidden, **placement())
        body = obj.rigid_body
        body.mass, body.friction, body.restitution = random.uniform(0.1, 1, 3)
        body.kinematic, obj.ovmesh_trigger = random.random() < 0.3, random.random() < 0.3
    for shape in SHAPES:
        add_body(f"Part {shape}", shape, obj, hide_render=bool(random.integers(2)), **placement())
    for prefix in PREFIXES:
        add(f"{prefix}Middle", block(random.uniform(0.5, 3, 3), (1, 0, 2)), parents[2], **placement())
        add(f"{prefix}Alone", block(random.uniform(0.5, 3, 3), (0, 1, 0)), **placement())


def colliders_in_blender():
    import bpy

    from io_ovmesh.blender.exporter.colliders import read_bodies

    return [body.colliders for body in read_bodies(list(bpy.context.scene.objects), Report())]


def assert_same_bodies(ours, theirs):
    """Each is a list of bodies, each a list of colliders in the same space."""
    assert sorted(map(len, ours)) == sorted(map(len, theirs))
    for body in ours:
        other = next((other for other in theirs if any(is_same_shape(body[0], one, 1e-3) for one in other)), [])
        for one in body:
            match = next((match for match in other if is_same_shape(one, match, 1e-3)), None)
            assert match, f"{one} is missing or changed"
            assert (match.motion, match.trigger) == (one.motion, one.trigger)
            assert np.allclose((match.friction, match.bounce), (one.friction, one.bounce))
        if body[0].motion is not Motion.STATIC:
            assert np.isclose(sum(one.mass for one in body), sum(one.mass for one in other))
