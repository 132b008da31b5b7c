"""What the tests of both engines' scenes share. Only `in_ogre` works outside Blender."""

import json
import os
import subprocess

import numpy as np

from harness import TOOLS

Y_UP = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1.0]])


def in_ogre(judge, path, *times):
    """The nodes that Ogre's own plug-in loads, by name, and its complaints."""
    output = path.with_name("judged.json")
    command = ["python3", "-B", "-m", "ogre_judge.scene", *map(str, (path, output, *times))]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    result = subprocess.run(
        judge.tree.command(*command) if judge.tree else command,
        env=environment | {"PYTHONPATH": str(TOOLS)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return json.loads(output.read_text()), [line for line in result.stderr.splitlines() if "DotScene" in line]


def moved(matrix, points):
    matrix = np.asarray(matrix)
    return np.asarray(points) @ matrix[:3, :3].T + matrix[:3, 3]


def farthest(first, second):
    """The largest distance from a point of either set to the nearest of the other."""
    distances = np.linalg.norm(np.asarray(first)[:, None] - np.asarray(second)[None], axis=2)
    return max(distances.min(axis=0).max(), distances.min(axis=1).max())


def add(name, data=None, parent=None, **values):
    import bpy

    obj = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(obj)
    obj.parent = parent
    for key, value in values.items():
        setattr(obj, key, value)
    bpy.context.view_layer.update()
    return obj


def wedge(name="Wedge"):
    """A closed mesh with no symmetry, facing outwards."""
    import bpy

    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata([(0, 0, 0), (1, 0, 0), (0, 2, 0), (0.2, 0.1, 3)], [], [(0, 2, 1), (0, 1, 3), (1, 2, 3), (2, 0, 3)])
    return mesh


def shown_points():
    """Every vertex that Blender shows, in the world."""
    import bpy

    return np.concatenate([
        moved(instance.matrix_world, [vertex.co for vertex in instance.object.data.vertices])
        for instance in bpy.context.evaluated_depsgraph_get().object_instances
        if instance.object.type == "MESH" and instance.show_self and len(instance.object.data.polygons)
    ])  # fmt: skip


def start_again():
    import bpy

    for kind in (
        "objects",
        "meshes",
        "materials",
        "images",
        "actions",
        "lights",
        "cameras",
        "armatures",
        "collections",
    ):
        bpy.data.batch_remove(list(getattr(bpy.data, kind)))


def awkward_tree(seed, count=12):
    """Objects on one mesh, with random parents, uneven scales and mirrors."""
    random, mesh, objects = np.random.default_rng(seed), wedge(), []
    for number in range(count):
        parent = objects[random.integers(number)] if number and random.random() < 0.7 else None
        scale = random.uniform(0.6, 1.5, 3) * random.choice([1, 1, 1, -1], 3) if number % 3 else (1, 1, 1)
        values = {"location": random.uniform(-3, 3, 3), "rotation_euler": random.uniform(-3, 3, 3), "scale": scale}
        objects.append(add(f"Thing{number}", mesh, parent, **values))
    return objects
