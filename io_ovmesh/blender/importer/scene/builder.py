"""Makes the objects of a scene of either engine."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ....formats.ogre.dotscene.attributes import convert_attributes, repeated_ids
from ....formats.ogre.dotscene.extras import merge_extras
from ....formats.ogre.dotscene.lighting import Lighting, Shading, physical_colours
from ....geometry import quaternions
from ....geometry.axes import Space
from ....geometry.bones import Transforms
from ....geometry.colliders import body_frames, transform_collider
from ....geometry.node_keyframes import linear_track
from ....geometry.placement import compose, is_flat, world_matrices
from ....model.budgets import require_within
from ....model.scene import Engine, Entity, HasExtras, Node, NodeClip, Scene
from ...common import access, compat
from ...common.actions import KEYED, NO_ACTION, ActionBuilder, fits_timeline
from ...common.cameras import import_camera
from ...common.lights import import_light, import_world, world_colour
from ...common.names import blender_name
from ...common.node_axes import AIMED_TYPES, NodeAxes
from ...common.scene_metadata import ElementMetadata, ObjectMetadata, SceneMetadata
from ...common.user_data import import_user_data
from ..colliders import add_rigid_bodies, new_body_object
from ..run import ImportRun
from .object_names import ObjectNames, sort_key

SPARE_OBJECTS, OBJECTS_PER_ENTITY = 10_000, 16
NODES_PER_MESH = 100
"""About as many take as long as loading one mesh."""


class ImportedObject(NamedTuple):
    """The object of an entity, light or camera. `top` is the armature of a skinned mesh."""

    top: bpy.types.Object
    shown: bpy.types.Object
    entity: Entity | None = None


class SceneBuilder:
    """`load` makes the objects of a mesh, and returns the one that shows it; it is called once for each mesh."""

    def __init__(self, scene: Scene, run: ImportRun, load: Callable[[Entity], bpy.types.Object | None]) -> None:
        self.scene, self.run, self._load = scene, run, load
        self.axes = NodeAxes(run.space, scene.engine)
        self.worlds = world_matrices(scene)
        self.objects: list[bpy.types.Object] = []
        """Of each node."""
        self.entities: list[ImportedObject] = []
        self._names = ObjectNames()
        self._uses = Counter(entity.mesh for entity in scene.entities())
        """Of each mesh, by the entities that have no object yet."""
        self._spares: dict[str, list[bpy.types.Object]] = {}
        """For each mesh, the loaded object that shows it and its copies."""
        showing = [bool(node.entities) for node in scene.nodes]
        self._middle = self.worlds[showing, :3, 3].mean(axis=0) if any(showing) else np.zeros(3)

    def build(self, name: str, find_shading: Callable[[], Shading] = lambda: Shading.UNKNOWN) -> bpy.types.Object:
        """Returns the first top object. `find_shading` is called once the entities are there."""
        nodes = self.scene.nodes
        loading = len(self._uses) * NODES_PER_MESH
        with self.run.progress.part(loading / (loading + len(nodes) + 1)):
            self._load_meshes()
        self.entities = [ImportedObject(obj := self._spares[one.mesh][0], obj, one) for one in self.scene.entities()]
        lighting = self._set_world(name, find_shading())
        with self.run.progress.part(0.7):
            self._build_objects(lighting)
        self._names.apply()
        self._place()
        self._add_bodies()
        for node, obj in zip(nodes, self.objects, strict=True):
            for clip in node.clips:
                self._add_clip(obj, node, clip)
        self._set_environment()
        return next((obj for obj in self.objects if not obj.parent), None) or self.run.new_object(
            blender_name(name), None
        )

    def _build_objects(self, lighting: Lighting) -> None:
        nodes, objects, entities = self.scene.nodes, {}, {}
        for place in self.run.progress.step_through(sorted(range(len(nodes)), key=lambda at: _order_of(nodes[at]))):
            entities[place] = list(map(self._take_object, nodes[place].entities))
            self._add_attachments(place, made := [*entities[place]], lighting)
            objects[place] = self._build_node_object(nodes[place], made)
        self.objects = [objects[place] for place in range(len(nodes))]
        self.entities = [entity for place in range(len(nodes)) for entity in entities[place]]

    def _add_attachments(self, place: int, made: list[ImportedObject], lighting: Lighting) -> None:
        """Adds a node's lights and cameras to the objects of its entities, and names them all."""
        run, axes, node = self.run, self.axes, self.scene.nodes[place]
        distance = max(float(np.linalg.norm(self.worlds[place, :3, 3] - self._middle)), 1 / run.space.unit_size)
        for light in (light for light in node.lights if light.kind != "ambient"):
            physical = lighting.to_physical(replace(light, matched_at=distance))
            scale = np.linalg.norm(self.worlds[place, :3, :3], axis=0).tolist()
            data = import_light(physical, light.name or node.name, scale, axes, run.report)
            made.append(ImportedObject(obj := self._new_object(data.name, data), obj))
            obj.hide_render = not light.visible
        for camera in node.cameras:
            lens = import_camera(camera, camera.name or node.name, axes, run.report)
            made.append(ImportedObject(obj := self._new_object(lens.name, lens), obj))
        for top, shown, entity in made:
            name = (entity.name or node.name) if entity else self._names.wanted[top]
            if shown != top:
                self._names.wanted[shown] = blender_name(f"{node.name or name}_mesh")
            if name := (node.name or name) if len(made) == 1 else name:
                self._names.give(top, name)

    def _new_object(self, name: str, data: Any = None) -> bpy.types.Object:
        obj = self.run.new_object(self._names.placeholder(), data)
        self._names.wanted[obj] = blender_name(name)
        return obj

    def _load_meshes(self) -> None:
        """Loads each mesh, and copies those that are more than a plain object while they are still as loaded."""
        needed, limit = 0, SPARE_OBJECTS + OBJECTS_PER_ENTITY * self._uses.total()
        firsts = {entity.mesh: entity for entity in reversed(self.scene.entities())}
        for mesh, uses in self.run.progress.step_through(list(self._uses.items())):
            start = len(self.run.made)
            shown = self._load(firsts[mesh])
            family = self.run.made[start:]
            needed += uses * len(family)
            require_within(limit, needed, "objects", "Turn off Levels of Detail to import the rest")
            for obj in family:
                self._names.set_aside(obj)
            spares = self._spares[mesh] = [shown or self._new_object(mesh)]
            if shown and not _is_plain(family):
                place = family.index(shown)
                for _ in range(uses - 1):
                    family = self._copy(family)
                    spares.append(family[place])

    def _take_object(self, entity: Entity) -> ImportedObject:
        """Returns a spare object of the entity's mesh. The last one is the model for new ones while more are needed."""
        spares = self._spares[entity.mesh]
        self._uses[entity.mesh] -= 1
        is_spare = len(spares) > self._uses[entity.mesh]
        shown = spares.pop() if is_spare else self._new_object(self._names.wanted[spares[0]], spares[0].data)
        if shown.type == "EMPTY":
            shown.empty_display_type = "CUBE"
        return ImportedObject(shown.parent or shown, shown, entity)

    def _copy(self, originals: list[bpy.types.Object]) -> list[bpy.types.Object]:
        copies = {original: self._names.copy(original) for original in originals}
        for original, copy in copies.items():
            self.run.collection.objects.link(copy)
            self.run.made.append(copy)
            copy.parent = original.parent and copies[original.parent]
            for modifier in copy.modifiers:
                if isinstance(modifier, bpy.types.ArmatureModifier):
                    modifier.object = modifier.object and copies[modifier.object]
            if original in self.run.hidden:
                self.run.hidden.add(copy)
        return list(copies.values())

    def _build_node_object(self, node: Node, made: list[ImportedObject]) -> bpy.types.Object:
        # An armature's own motion belongs to its skeleton's clips, so a node that moves stays apart from it.
        if len(made) == 1 and not (node.clips and made[0].top.type == "ARMATURE"):
            obj = made[0].top
        else:
            for top, *_ in (one for one in made if self._names.wanted[one.top] == blender_name(node.name)):
                self._names.wanted[top] = blender_name(f"{node.name}_{top.type.lower()}")
            if node.colliders:
                self._names.set_aside(obj := new_body_object(node.name or "Node", self.run))
            else:
                obj = self._new_object(node.name)
            self._names.give(obj, node.name)
        metadata_of = {holder: ObjectMetadata(self.scene.engine) for holder in (obj, *(one.top for one in made))}
        metadata_of[obj].take_extras(node).inactive = not node.active
        if obj.type in AIMED_TYPES and self.scene.engine is Engine.OGRE:
            names = [light.name for light in node.lights] + [camera.name for camera in node.cameras]
            metadata_of[obj].data_name = "" if names[0] == node.name else names[0]
        import_user_data(obj, node.user_data, self.run.report)
        for top, shown, entity in made:
            if top != obj:
                top.parent = obj
                top.rotation_euler = Matrix(self.axes.attachment(top.type in AIMED_TYPES).tolist()).to_euler()
                metadata_of[top].attached = True
            if entity:
                shown.hide_render, shown.visible_shadow = not entity.visible, entity.casts_shadows
                import_user_data(top, entity.user_data, self.run.report)
                if top == obj:
                    metadata_of[top].node_user_data = {k: v for k, v in node.user_data.items() if k in entity.user_data}
                metadata_of[top].entity = asdict(entity) | {"placeholder": shown.type == "EMPTY"}
                # An entity that is named after its node follows when the user renames that.
                metadata_of[top].entity["name"] = "" if entity.name == node.name else entity.name
        for holder, metadata in metadata_of.items():
            metadata.store(holder)
        return obj

    def _place(self) -> None:
        """Gives an object its node's channels; where Blender inherits otherwise, the parent inverse makes up."""
        aimed = np.array([obj.type in AIMED_TYPES for obj in self.objects], bool)
        local, worlds = Transforms.of(self.scene.nodes), self.axes.to_blender(self.worlds, aimed)
        both = zip(self.axes.channels(local, True), self.axes.channels(local, False), strict=True)
        channels = Transforms(*(np.where(aimed[:, None], *tables) for tables in both))
        bases = compose(channels)
        invertible = ~(is_flat(bases) | is_flat(worlds))
        for place, (node, obj) in enumerate(zip(self.scene.nodes, self.objects, strict=True)):
            obj.rotation_mode = "QUATERNION"
            obj.location, obj.rotation_quaternion, obj.scale = (table[place].tolist() for table in channels)
            if node.parent is None:
                continue
            obj.parent = self.objects[node.parent]
            if invertible[place]:
                between = np.linalg.solve(worlds[node.parent], worlds[place]) @ np.linalg.inv(bases[place])
                if np.abs(between - np.eye(4)).max() > 1e-7:
                    obj.matrix_parent_inverse = Matrix(between.tolist())

    def _add_bodies(self) -> None:
        if not self.scene.colliders():
            return
        frames = np.linalg.inv(self.run.space.to_file) @ body_frames(self.scene)
        bodies = [
            (obj, [transform_collider(one, frame) for one in node.colliders])
            for node, obj, frame in zip(self.scene.nodes, self.objects, frames, strict=True)
            if node.colliders
        ]
        for (obj, (first, *_)), parts in zip(bodies, add_rigid_bodies(bodies, self.run), strict=True):
            if parts == [obj] and self.scene.engine is Engine.OGRE:
                replace(ObjectMetadata.of(obj), collider={"name": first.name, "file": first.file}).store(obj)

    def _add_clip(self, obj: bpy.types.Object, node: Node, clip: NodeClip) -> None:
        if not fits_timeline(clip.length, [clip.track.times]):
            self.run.report.warn(f"{NO_ACTION}, and were left out", clip.name)
            return
        track = linear_track(clip)
        kind = "Spline rotations became linear between their keys"
        self.run.report.warn(kind, clip.name, clip.spline and len(np.unique(track.rotations, axis=0)) > 1)
        rotations = quaternions.multiply(quaternions.normalise(node.rotation), track.rotations)
        keys = Transforms(node.position + track.translations, rotations, node.scale * track.scales)
        locations, rotations, scales = self.axes.channels(keys, obj.type in AIMED_TYPES)
        builder = ActionBuilder(clip.name, clip.length, obj, "")
        tables = locations, quaternions.without_flips(rotations), scales
        for path, values in zip(KEYED, tables, strict=True) if len(track.times) else ():
            builder.add(path, track.times, values, "Object Transforms")
        builder.action.use_cyclic = clip.loops
        ElementMetadata().take_extras(clip).store(builder.action)
        builder.stash()
        data: Any = obj.animation_data
        if clip.enabled and data.action is None:
            compat.assign_action(data, builder.action, builder.slot)

    def _set_world(self, name: str, shading: Shading) -> Lighting:
        """Gives the Blender scene a world, unless it has one. Returns how export will convert its light."""
        target: Any = access.scene()
        metadata, is_ogre = SceneMetadata.of(target), self.scene.engine is Engine.OGRE
        if is_ogre and not metadata.axes:
            metadata.shading = shading
        shading = Shading(metadata.shading) if is_ogre else Shading.UNKNOWN
        ambient, background = physical_colours(self.scene, shading)
        if target.world is None and (colour := ambient or background):
            target.world = import_world(name, colour)
        shown = world_colour(target.world)
        if not (metadata.ambient or metadata.background):
            metadata.ambient, metadata.background, metadata.world_colour = (
                None if colour is None else list(colour) for colour in (ambient, background, shown)
            )
        metadata.store(target)
        is_kept = metadata.world_colour == (shown and list(shown))
        return Lighting(shading, tuple(metadata.ambient or ()) if is_kept else shown)

    def _set_environment(self) -> None:
        """Sets the scene's environment. The user's own camera stays."""
        scene = self.scene
        target: Any = access.scene()
        main = [] if scene.main_camera is None else [self.objects[scene.main_camera]]
        cameras = [obj for obj in (*main, *self.objects, *self.run.made) if obj.type == "CAMERA"]
        target.camera = target.camera or next(iter(cameras), None)
        metadata = SceneMetadata.of(target)
        if scene.engine is Engine.OGRE:
            import_user_data(target, {k: v for k, v in scene.user_data.items() if k not in target}, self.run.report)
            self._add_extras(metadata)
        metadata.store(target)

    def _add_extras(self, metadata: SceneMetadata) -> None:
        scene, space = self.scene, self.run.space
        if not metadata.axes:
            metadata.axes, metadata.unit_size = space.axes, space.unit_size
        attributes = convert_attributes(scene.attributes, space, Space(metadata.axes, metadata.unit_size))
        merge_extras(metadata, HasExtras(attributes=attributes, extras=scene.extras), self.run.report)
        metadata.repeated_ids = sorted(repeated_ids(scene.nodes).union(metadata.repeated_ids))


def _order_of(node: Node) -> bytes:
    """Sorts nodes as the names of their objects will, as far as that is known before they are made."""
    names = (node.name, *(name for entity in node.entities for name in (entity.name, entity.mesh)), "Node")
    return sort_key(next(filter(None, names)))


def _is_plain(family: list[bpy.types.Object]) -> bool:
    """Tells whether a new object of the same mesh is as good as a copy."""
    obj: Any = family[0]
    return len(family) == 1 and not (obj.modifiers or obj.keys() or obj.animation_data) and obj.matrix_basis.is_identity


def set_material(obj: bpy.types.Object, index: int, material: bpy.types.Material | None) -> None:
    """Sets a material for this object only, where its mesh has another."""
    slot = obj.material_slots[index]
    if slot.material != material:
        slot.link = "OBJECT"
        slot.material = material
