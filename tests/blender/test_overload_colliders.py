import bpy
import numpy as np
import pytest
from lxml import etree
from mathutils import Matrix

import io_ovmesh
from io_ovmesh.blender.exporter.colliders import read_bodies
from io_ovmesh.formats.overload.physics import engine_colliders
from io_ovmesh.geometry.colliders import is_same_shape, pose_of, surface_of, transform_collider
from io_ovmesh.geometry.placement import world_matrices
from io_ovmesh.model.collider import Collider, Motion, Shape
from io_ovmesh.model.report import Report
from io_ovmesh.model.scene import Engine, Node, Scene
from support.overload import Editor, by_name, data_of, export, level_in, load, reported, values_in
from support.scenes import Y_UP, add, shown_points, wedge

SHAPES = ["BOX", "SPHERE", "CAPSULE", "CONVEX_HULL", "MESH"]


def block(name, size=(1, 2, 3), parent=None, **placement):
    bpy.ops.mesh.primitive_cube_add(size=1)
    obj = bpy.context.object
    obj.data.transform(Matrix.Diagonal((*size, 1)))
    obj.name, obj.parent = name, parent
    for key, value in placement.items():
        setattr(obj, key, value)
    return obj


def solid(obj, shape="BOX", kind="PASSIVE", **settings):
    bpy.context.view_layer.objects.active = obj
    bpy.ops.rigidbody.object_add(type=kind)
    for key, value in {"collision_shape": shape, **settings}.items():
        setattr(obj.rigid_body, key, value)
    return obj


def shapes_in_engine(path):
    """Follows OvPhysics: a shape takes its actor's place in the world, and its scale by the rule of its kind."""
    scene, shapes = io_ovmesh.read(path), []
    worlds = world_matrices(scene)
    for node, actor, world in zip(scene.nodes, Editor(path).root.iter("actor"), worlds, strict=True):
        scale = np.linalg.norm(world[:3, :3], axis=0)
        frame = world / [*scale, 1]
        scale = scale if np.linalg.norm(scale) >= 0.01 else np.ones(3)
        for shape in (Shape.BOX, Shape.SPHERE, Shape.CAPSULE):
            if (data := data_of(actor, f"CPhysical{shape.title()}")) is None:
                continue
            if shape is Shape.BOX:
                collider = Collider(shape, size=np.array([float(side.text) for side in data.find("size")]) * 2 * scale)
            elif shape is Shape.SPHERE:
                collider, frame[:3, :3] = Collider(shape, radius=float(data.findtext("radius")) * max(scale)), np.eye(3)
            else:
                radius = float(data.findtext("radius")) * max(scale[0], scale[2])
                collider = Collider(shape, radius=radius, height=float(data.findtext("height")) * scale[1])
            assert np.allclose(frame[:3, :3].T @ frame[:3, :3], np.eye(3), atol=1e-3), f"{node.name} is sheared"
            if data.findtext("is_kinematic") == "false" and node.parent is not None:
                assert np.allclose(worlds[node.parent], np.eye(4)), f"{node.name} would fly off"
            shapes.append(transform_collider(collider, frame))
    return shapes


def shapes_in_blender():
    bpy.context.view_layer.update()
    bodies = read_bodies(list(bpy.context.scene.objects), Report())
    return [transform_collider(one, Y_UP) for body in bodies for one in engine_colliders(body.colliders)]


def assert_same_shapes(ours, theirs):
    assert len(ours) == len(theirs) > 0
    for shape in ours:
        assert any(is_same_shape(shape, other, 1e-3) for other in theirs), shape


def is_box_round(shapes, box):
    """Tells whether the shapes reach each side of a box, and no further."""
    points = (np.vstack([surface_of(shape)[0] for shape in shapes]) - box.position) @ pose_of(box)[:3, :3]
    bounds = [-points.min(axis=0), points.max(axis=0)]
    return box.shape is Shape.BOX and np.allclose(bounds, box.size / 2, atol=0.02 * box.size.max())


def placement(random, uneven=True):
    scale = random.uniform(0.4, 2.5, 3 if uneven else 1) * np.ones(3) * random.choice([1, 1, 1, -1], 3)
    return {"location": random.uniform(-5, 5, 3), "rotation_euler": random.uniform(-3, 3, 3), "scale": scale}


def assert_same_points(ours, theirs):
    assert len(ours) == len(theirs)
    assert np.linalg.norm(ours[:, None] - theirs, axis=2).min(axis=1).max() < 1e-3


def drawn_points():
    for obj in bpy.data.objects:
        obj.hide_viewport = obj.hide_render or obj.name.startswith(("UBX", "USP", "UCP", "UCX"))
    return shown_points()


@pytest.mark.parametrize("seed", range(6))
def test_every_shape_survives_under_turned_scaled_and_parented_objects(tmp_path, seed):
    random = np.random.default_rng(seed)
    top = add("Top", **placement(random, seed % 2))
    parents = [None, top, add("Middle", None, top, **placement(random, seed % 3))]
    for number, shape in enumerate(SHAPES):
        obj = block(shape, random.uniform(0.5, 1, 3) * [1, 1.3, 3], parents[(number + seed) % 3], **placement(random))
        obj.data.transform(Matrix.Translation(random.uniform(-1, 1, 3)))
        solid(obj, shape, random.choice(["ACTIVE", "PASSIVE"]))
    house = add("House", wedge(), parents[seed % 3], **placement(random))
    for prefix in ("UBX", "USP", "UCP", "UCX"):
        block(f"{prefix}_House", (1, 1.5, 3), house, **placement(random))
    cart = solid(block("Cart", parent=top, **placement(random, False)), "COMPOUND", "ACTIVE" if seed % 2 else "PASSIVE")
    for shape in SHAPES[:3]:
        solid(block(f"Cart {shape}", parent=cart, hide_render=True, **placement(random, False)), shape)
    path = export(level_in(tmp_path)).path
    expected = shapes_in_engine(path)
    assert len(expected) == len(shapes_in_blender())
    for body in read_bodies(list(bpy.context.scene.objects), Report()):
        shapes = [transform_collider(one, Y_UP) for one in body.colliders]
        for group in [shapes] if shapes[0].motion is Motion.DYNAMIC else ([one] for one in shapes):
            if len(group) == 1 and group[0].is_primitive:
                assert any(is_same_shape(group[0], other, 1e-3) for other in expected), group
            else:
                assert any(is_box_round(group, other) for other in expected), group
    drawn, written = drawn_points(), values_in(path)

    bpy.ops.wm.read_homefile(use_empty=True)
    load(path)
    assert_same_shapes(expected, shapes_in_blender())
    export(path)
    assert values_in(path) == pytest.approx(written, abs=2e-4)
    assert_same_points(drawn, drawn_points())


@pytest.mark.parametrize(("kind", "kinematic"), [("ACTIVE", False), ("PASSIVE", False), ("PASSIVE", True)])
def test_a_bodys_settings_go_out_and_come_back(tmp_path, kind, kinematic):
    settings = {"mass": 7, "friction": 0.25, "restitution": 0.75, "kinematic": kinematic}
    solid(block("Crate"), "BOX", kind, collision_collections=[False] * 20, **settings)
    path = export(level_in(tmp_path)).path
    data, moves = data_of(Editor(path)["Crate"], "CPhysicalBox"), kind == "ACTIVE" or kinematic
    assert {field.tag: [part.text for part in field] or field.text for field in data} == {
        "is_trigger": "true", "is_kinematic": str(kind != "ACTIVE").lower(), "bounciness": "0.75", "friction": "0.25",
        "mass": "7" if moves else "0", "size": ["0.5", "1.5", "1"], "linear_factor": ["1"] * 3,
        "angular_factor": ["1"] * 3, "collision_mode": "0",
    }  # fmt: skip
    assert data_of(Editor(path)["Crate"], "CSkinnedMeshRenderer") is None
    assert not reported("stand still")
    bpy.ops.wm.read_homefile(use_empty=True)
    body = load(path)["Crate"].rigid_body
    assert (body.type, body.collision_shape, any(body.collision_collections)) == (kind, "BOX", False)
    assert {name: getattr(body, name) for name in settings} == settings | {"mass": 7 if moves else 1}


def test_the_report_says_where_a_box_differs_from_the_mesh(tmp_path):
    solid(add("Ramp", wedge()), "MESH")
    solid(block("Wall"), "CONVEX_HULL")
    export(level_in(tmp_path))
    assert "Ramp" in reported("box was fitted")
    assert "Wall" not in reported("box was fitted")


def test_a_falling_body_keeps_its_scripts_and_carries_its_model(tmp_path):
    rock = solid(add("Rock", wedge()), "CONVEX_HULL", "ACTIVE")
    rock.ovmesh.actor.scripts.add().name = "Roll.lua"
    nodes = by_name(scene := export(level_in(tmp_path)))
    assert nodes["Rock"].colliders[0].motion is Motion.DYNAMIC
    assert Editor(scene.path)["Rock"].findtext("behaviours/behaviour/type") == "Roll.lua"
    assert (nodes["Rock"].entities, scene.nodes[nodes["Rock model"].parent].name) == ([], "Rock")
    assert {name: node.actor_id for name, node in by_name(export(scene.path)).items()} == {
        name: node.actor_id for name, node in nodes.items()
    }


def test_a_tiny_scale_which_the_engine_ignores_is_in_the_shape(tmp_path):
    solid(block("Statue", (200, 300, 400), scale=[0.004] * 3))
    assert_same_shapes(shapes_in_blender(), shapes_in_engine(export(level_in(tmp_path)).path))


def test_exporting_again_keeps_the_editors_physics_and_removes_what_blender_has_lost(tmp_path):
    crate, wall = solid(block("Crate"), kind="ACTIVE"), solid(block("Wall"))
    part = block("UBX_Hut", parent=add("Hut", wedge()), location=(3, 0, 0))
    path = export(level_in(tmp_path)).path
    with Editor(path) as editor:
        data = data_of(editor["Crate"], "CPhysicalBox")
        data.find("mass").text, data.find("size/x").text, data.find("angular_factor/y").text = "40", "4", "0"
        editor["Wall"].find("behaviours").append(etree.fromstring("<behaviour><type>a.lua</type><data/></behaviour>"))
    crate.rigid_body.friction, crate.rotation_euler = 0.125, (0.3, 0.4, 0.5)
    bpy.data.batch_remove([wall, part])
    nodes = by_name(export(path))
    data = data_of(Editor(path)["Crate"], "CPhysicalBox")
    assert [data.findtext(name) for name in ("mass", "size/x", "angular_factor/y", "friction")] == [
        "40",
        "4",
        "0",
        "0.125",
    ]
    assert (set(nodes), nodes["Wall"].colliders) == ({"Crate", "Wall", "Hut", "World"}, [])

    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.view_layer.objects.active = load(path)["Crate"]
    bpy.ops.rigidbody.object_remove()
    bpy.data.batch_remove(bpy.context.object.children)
    assert not export(path).colliders()


@pytest.mark.parametrize("holds", ["placeholder", "light", "second body"])
def test_an_actor_that_is_no_plain_mesh_keeps_its_body(tmp_path, holds):
    solid(block("Crate", rotation_euler=(1, 2, 3), scale=(1, 2, 3)), kind="ACTIVE")
    lamp = add("Lamp", bpy.data.lights.new("Lamp", "POINT"))
    path = export(level_in(tmp_path)).path
    with Editor(path) as editor:
        parts = editor["Crate"].find("components")
        if holds == "placeholder":
            parts.find(".//model").text = ":Models\\Cube.fbx"
        elif holds == "light":
            parts.append(data_of(editor[lamp.name], "CPointLight").getparent())
        else:
            sphere = "<type>class OvCore::ECS::Components::CPhysicalSphere</type><data><radius>9</radius></data>"
            parts.append(etree.fromstring(f"<component>{sphere}</component>"))
    written = values_in(path)
    bpy.ops.wm.read_homefile(use_empty=True)
    load(path)
    export(path)
    assert values_in(path) == pytest.approx(written, abs=1e-4)


def test_the_library_writes_and_removes_colliders(tmp_path):
    aside = Collider(Shape.CAPSULE, position=np.array([1.0, 2, 3]), rotation=np.array([0.8, 0.6, 0, 0]))
    shapes = [Collider(Shape.SPHERE, radius=2.0), aside]
    path = tmp_path / "a.ovscene"
    io_ovmesh.write(Scene([Node("Post", scale=np.array([1.0, 2, 4]), colliders=shapes)], Engine.OVERLOAD), path)
    assert_same_shapes(shapes, shapes_in_engine(path))
    scene = io_ovmesh.read(path)
    scene.nodes[0].colliders = []
    io_ovmesh.write(scene, path)
    assert_same_shapes([aside], shapes_in_engine(path))
