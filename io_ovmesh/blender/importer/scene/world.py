"""Shows a scene's sky and fog in Blender."""

from itertools import product
from typing import Any, cast

import bpy
import numpy as np

from ....formats.ogre.dotscene.fog import Fog
from ....geometry.colliders import BOX_FACES
from ....model.scene import WHITE, Colour, Engine
from ...common import access
from ...common.compat import turn_on_nodes
from ...common.lights import import_world, world_colour
from ...common.node_builder import NodeBuilder
from ...common.scene_metadata import SceneMetadata
from ...common.worlds import FOG_PROPERTY, cycles_output, is_plain, world_checksum
from ..run import ImportRun

COLUMN_WIDTH = 220


def can_show_sky() -> bool:
    """Tells whether the scene's world is one colour, and so may give way to a file's sky and fog."""
    scene = access.scene()
    metadata, output = SceneMetadata.of(scene), cycles_output(scene.world)
    return is_plain(scene.world) and not (metadata.shows_sky or (output and output.inputs["Volume"].is_linked))


class WorldBuilder:
    """Gives the scene a new world. One that the user had is kept in the file."""

    def __init__(self, name: str, had_world: bool, run: ImportRun) -> None:
        scene: Any = access.scene()
        self.scene, self.run, self.metadata = scene, run, SceneMetadata.of(scene)
        if had_world:
            scene.world.use_fake_user = True
            run.report.inform(
                "The sky and fog were imported as a new world; the earlier world is kept with a fake user",
                scene.world.name,
            )
        if had_world or scene.world is None:
            scene.world = import_world(name, tuple(self.metadata.ambient or (0, 0, 0)))
        self.output = cycles_output(scene.world)

    def add_sky(self, image: bpy.types.Image, lights_objects: bool, tint: Colour = WHITE) -> None:
        """Unless the sky lights the objects, only the camera sees it, and they keep the ambient colour."""
        row, ambient = _NodeRow(self.output), self.output.inputs["Surface"].links[0].from_node
        colour = row.add("TexEnvironment", image=image)[0]
        if tint != WHITE:
            colour = row.add("VectorMath", colour, tint, operation="MULTIPLY")[0]
        surface = row.add("Background", colour)[0]
        if lights_objects:
            self.scene.world.node_tree.nodes.remove(ambient)
        else:
            surface = row.add("MixShader", row.add("LightPath")["Is Camera Ray"], ambient.outputs[0], surface)[0]
        row.end(surface, "Surface")
        self.metadata.shows_sky = True

    def add_fog(self, fog: Fog) -> None:
        """Adds fog, which takes away what lies behind it and adds its own colour, for the camera alone."""
        # The world's volume has no end, and would hide a sky.
        row = _NodeRow(self._add_fog_box() if self.metadata.shows_sky else self.output)
        is_seen = row.add("LightPath")["Is Camera Ray"]
        density = row.add("Math", is_seen, fog.density / self.run.space.unit_size, operation="MULTIPLY")[0]
        absorption = row.add("VolumeAbsorption", (0, 0, 0, 1), density)[0]
        row.end(row.add("AddShader", absorption, row.add("Emission", (*fog.colour, 1), density)[0])[0], "Volume")
        self.metadata.shows_fog = True

    def finish(self, engine: Engine) -> None:
        colour = world_colour(self.scene.world)
        self.metadata.world_colour = None if colour is None else list(colour)
        self.metadata.sky_engine, self.metadata.world_checksum = engine, world_checksum(self.scene.world)
        self.metadata.store(self.scene)

    def _add_fog_box(self) -> Any:
        """Adds a box round the imported objects, and returns its material's output."""
        access.view_layer().update()
        corners = (np.array(obj.matrix_world) @ (*corner, 1) for obj in self.run.made for corner in obj.bound_box)
        points = np.nan_to_num(np.array([*corners] or [(0, 0, 0, 1)])[:, :3])
        margin = np.ptp(points, axis=0).max() / 10 or 1
        mesh, material = bpy.data.meshes.new("Fog"), cast("Any", bpy.data.materials.new("Fog"))
        ends = np.transpose([points.min(axis=0) - margin, points.max(axis=0) + margin])
        mesh.from_pydata(list(product(*ends.tolist())), [], BOX_FACES.tolist())
        mesh.materials.append(material)
        box = bpy.data.objects.new("Fog", mesh)
        self.run.collection.objects.link(box)
        box[FOG_PROPERTY], box.display_type, box.hide_select = True, "BOUNDS", True
        turn_on_nodes(material).nodes.clear()
        return material.node_tree.nodes.new("ShaderNodeOutputMaterial")


class _NodeRow(NodeBuilder):
    """Adds shader nodes from left to right, up to an output node."""

    def __init__(self, output: Any) -> None:
        super().__init__(output.id_data)
        self.output, self._count = output, 0

    def add(self, kind: str, *inputs: Any, **settings: Any) -> Any:
        """Returns the new node's outputs."""
        node = self.add_node(kind, *inputs, **settings)
        node.location, self._count = (COLUMN_WIDTH * self._count, 0), self._count + 1
        return node.outputs

    def end(self, shader: Any, name: str) -> None:
        self.tree.links.new(shader, self.output.inputs[name])
        self.output.location = (COLUMN_WIDTH * self._count, 0)
