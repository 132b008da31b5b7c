"""Reads objects into the nodes of a scene of either engine. The meshes that they show are left to the caller."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from operator import attrgetter
from typing import Any

import bpy
import numpy as np

from ....formats.ogre.dotscene.attributes import convert_attributes, drop_repeated_ids, repeated_ids
from ....formats.overload.actor_reader import MAX_MATERIALS, unshown_components
from ....geometry.axes import Space
from ....geometry.colliders import body_frames, transform_collider
from ....geometry.placement import is_flat, place_nodes
from ....model.choices import Clips, SkeletonOutput
from ....model.errors import OvmeshError
from ....model.scene import Engine, Entity, Node, Scene, UserData
from ....model.vertices import Array
from ...common import access
from ...common.arrays import matrices_of
from ...common.cameras import export_camera
from ...common.collider_objects import Owners, is_collider, is_spacer
from ...common.dependencies import follows_time, is_animated, makes_instances
from ...common.lights import export_light, world_colour
from ...common.names import name_in_file
from ...common.node_axes import AIMED_TYPES, NodeAxes
from ...common.properties import settings_of
from ...common.scene_metadata import ObjectMetadata, SceneMetadata
from ...common.selection import has_content, has_keyed_visibility, is_hidden_for_now, is_solid_only
from ...common.user_data import export_user_data
from ..animation.check import report_keyed_settings
from ..animation.deformers import find_deformers
from ..animation.playback import at_rest
from ..builder import MeshExportBuilder
from ..colliders import Body, read_bodies, report_simulated, with_colliders
from ..mesh.evaluation import MeshInstance, path_of, walk_depsgraph
from .attached import find_attached
from .instances import EntityGeometry

OTHER_ENGINE = "These came from the other engine, and the data that only it reads was left out"
NAME = attrgetter("name_full")
NO_METADATA = ObjectMetadata()


@dataclass
class NodeSource:
    """What a node stands for: an object, or one of its instances."""

    obj: bpy.types.Object
    matrix: Array
    aimed: bool
    instance: str = ""
    """Tells the object's instances apart; empty for the object itself."""
    path: tuple[int, ...] = ()
    """Finds that instance again on other frames."""


class NodeExporter:
    KNOWN_TYPES: tuple[str, ...] = (*AIMED_TYPES, "EMPTY", "LATTICE")

    def __init__(self, objects: Sequence[bpy.types.Object], builder: MeshExportBuilder, axes: NodeAxes) -> None:
        self.axes, self.report, self.dependencies = axes, builder.report, builder.dependencies
        self.player_for = builder.player
        self.scene, self.owners = Scene(engine=axes.engine), Owners()
        self.origins: list[NodeSource] = []
        self.shown: list[EntityGeometry] = []
        self.places: dict[bpy.types.Object, int] = {}
        self._attached: dict[bpy.types.Object, int] = {}
        """The objects that go on their parent's node."""
        self.signs: Array = np.empty((0, 3))
        """Of each node's scale."""
        self._metadata_of = cache(lambda obj: ObjectMetadata.find(obj) or NO_METADATA)
        self._entity_data: dict[bpy.types.Object, UserData] = {}
        self._instance_counts: dict[tuple[int | None, str], int] = {}
        self.rendered = set(_rendered_objects(access.scene().collection))
        """The objects that no collection disables in renders."""

        options, is_ogre = builder.options, axes.engine is Engine.OGRE
        has_clips = options.clips != Clips.NONE and (is_ogre or options.skeleton != SkeletonOutput.NONE)
        objects = with_colliders([obj for obj in objects if has_clips or not is_hidden_for_now(obj)])
        self.objects = objects
        """All that are exported, whether or not they have a node of their own."""
        kinds = {obj: obj.type for obj in objects}
        self._aimed = {obj for obj, kind in kinds.items() if kind in AIMED_TYPES}
        drawn = [obj for obj, kind in kinds.items() if kind != "ARMATURE" and has_content(obj)]
        self._drawn, evaluator = set(drawn), builder.evaluator(drawn)
        self.movable = dict.fromkeys(filter(self.dependencies.may_move, objects)) if has_clips else {}
        """Those that anything animates. Most of a level's are spared all further questions about motion."""
        moving = [obj for obj in self.movable if obj in self._drawn]
        self.rigs = evaluator.armatures
        """The armature of each object that is part of a rig's mesh."""
        self.restless = dict.fromkeys(obj for obj in moving if is_ogre and self._is_restless(obj))
        """The objects whose meshes need nodes of their own: they may hide, or move inside the object."""
        self._joined = set() if is_ogre else set(moving)
        """The objects whose instances go into one model with a bone each, rather than into an animated model each."""
        self._hiding = set(filter(has_keyed_visibility, self.restless))
        with at_rest(self.movable, self.dependencies) if has_clips else builder.at_rest(objects):
            found = evaluator.instances(drawn)
            self._add_objects(objects)
            self._add_instances({obj: [one for one in found[obj] if one.surface.parts] for obj in found})
            self._add_instanced_lights_and_cameras()
            bodies = self._add_bodies(read_bodies(objects, self.report))
            self._place_nodes()
            self._place_colliders(bodies)
        if has_clips:
            report_simulated(bodies.values(), self.report)
            for shown in self.shown if moving else ():
                shown.movers = self._find_movers(shown)
            self._report_lost_motion(objects)
        self._apply_visibility()
        self._add_surroundings()
        for obj in (obj for obj in objects if obj not in self._drawn):
            kind = "Objects that the engine has no counterpart of became empty nodes"
            is_known = obj.type in self.KNOWN_TYPES or has_content(obj) or is_collider(obj)
            self.report.warn(kind, obj.name, not is_known)

    def _is_restless(self, obj: bpy.types.Object) -> bool:
        if obj in self.rigs:
            return False
        return makes_instances(obj) or follows_time(obj) or has_keyed_visibility(obj)

    def _find_movers(self, shown: EntityGeometry) -> frozenset[Hashable]:
        if self.scene.engine is Engine.OGRE:
            return find_deformers(shown.instances, self.dependencies)
        # Overload's actors stand still, so a model holds all motion, as seen from its own actor.
        owners = (one.owner for one in shown.instances if self.dependencies.may_move(one.owner))
        blocks = (block for owner in owners for block in self.dependencies.of(owner))
        moves = any(follows_time(block) or (is_animated(block) and block != shown.armature) for block in blocks)
        return frozenset([shown.holder, shown.instances[0].path] if moves else ())

    def _report_lost_motion(self, objects: Sequence[bpy.types.Object]) -> None:
        aimed = [obj for obj in objects if obj in self._aimed]
        blocks: list[Any] = [access.scene().world, *(obj.data for obj in aimed)]
        if self.scene.engine is Engine.OVERLOAD:
            blocks += [slot.material for shown in self.shown for one in shown.instances for slot in one.slots]
        report_keyed_settings(blocks, self.report)
        for obj in (obj for obj in aimed if obj.type == "LIGHT" and has_keyed_visibility(obj)):
            self.report.warn("Lights cannot be hidden by keys in the engine, so these stay on", obj.name)

    def _add_objects(self, objects: Sequence[bpy.types.Object]) -> None:
        """Adds a node for each object. A rig's meshes and a body's parts need none, unless something hangs on them."""
        parents = {obj.parent for obj in objects if obj not in self.rigs}
        chosen = set(objects)
        bodies = {obj: self.owners.body_of(obj) for obj in objects if obj not in self._drawn and is_solid_only(obj)}
        parts = {obj for obj, body in bodies.items() if body != obj and body in chosen}
        nodeless = parts.union(obj for obj in self.rigs if not obj.rigid_body)
        wanted = {obj for obj in objects if obj not in nodeless or obj in parents or self._user_data(obj)}
        wanted = {obj for obj in wanted if obj in self._drawn or not is_spacer(obj)}.union(self.rigs.values())
        attached = find_attached(wanted, self.axes) if any(parents) or self.rigs else []
        matrices = dict(zip(bpy.data.objects, matrices_of(bpy.data.objects, "matrix_world"), strict=True))
        for obj in sorted(wanted.difference(attached), key=NAME):
            metadata = self._metadata_of(obj)
            node = Node(name_in_file(obj), active=not metadata.inactive)
            if metadata.engine == self.scene.engine:
                metadata.give_extras(node)
            self.places[obj] = self.add_node(node, NodeSource(obj, matrices[obj], obj in self._aimed))
        self._attached = {obj: self.places[obj.parent] for obj in attached if obj.parent}
        for obj, place in (self.places | self._attached).items():
            self._fill(self.scene.nodes[place], obj)
        for obj, place in self.places.items():
            parent = obj.parent
            while parent and parent not in self.places:
                parent = parent.parent
            self.scene.nodes[place].parent = self.places[parent] if parent else None

    def _user_data(self, block: Any) -> dict[str, Any]:
        data = export_user_data(block, self.report)
        if self.scene.engine is Engine.OGRE:
            return data
        self.report.inform("Overload has no place for custom properties", block.name, len(data))
        return {}

    def _place_of(self, obj: bpy.types.Object) -> int | None:
        return self.places.get(obj, self._attached.get(obj))

    def add_node(self, node: Node, origin: NodeSource) -> int:
        self.scene.nodes.append(node)
        self.origins.append(origin)
        return len(self.origins) - 1

    def _fill(self, node: Node, obj: bpy.types.Object) -> None:
        """Fills a node with all that its object holds, except meshes."""
        metadata, data = self._metadata_of(obj), self._user_data(obj)
        name = name_in_file(obj) if obj in self._attached else ""
        if metadata.engine == self.scene.engine:
            self._entity_data[obj] = {key: data.pop(key) for key in metadata.entity.get("user_data", ()) if key in data}
            data |= metadata.node_user_data
            name = name or metadata.data_name
        node.user_data |= data
        if (kind := obj.type) == "LIGHT":
            node.lights.append(replace(export_light(obj, self.axes, self.report), name=name))
        elif kind == "CAMERA":
            node.cameras.append(replace(export_camera(obj, self.axes, self.report), name=name))
        elif metadata.entity.get("placeholder") and metadata.engine == self.scene.engine:
            node.entities.append(self._build_entity(obj, obj))
        if metadata.engine not in ("", self.scene.engine):
            held = (
                metadata.extras
                if metadata.engine == Engine.OGRE
                else unshown_components(Node("", extras=metadata.extras))
            )
            self.report.warn(
                OTHER_ENGINE, obj.name, bool(held or metadata.attributes or metadata.entity.get("placeholder"))
            )

    def _add_instance(
        self, owner: bpy.types.Object, name: str, matrix: Array, path: tuple[int, ...], aimed: bool = False
    ) -> int:
        parent = self._place_of(holder := self.rigs.get(owner, owner))
        number = self._instance_counts[parent, name] = self._instance_counts.get((parent, name), 0) + 1
        label = f"{name}.{number}"
        return self.add_node(Node(f"{holder.name}/{label}", parent), NodeSource(holder, matrix, aimed, label, path))

    def _build_entity(self, holder: bpy.types.Object, visible: bpy.types.Object) -> Entity:
        metadata = self._metadata_of(holder)
        known = metadata.entity if metadata.engine == self.scene.engine else {}
        entity = Entity("")
        if known:
            entity = replace(entity, **{item.name: known[item.name] for item in fields(Entity) if item.name in known})
            entity.materials = {int(index): name for index, name in entity.materials.items()}
        entity.visible, entity.casts_shadows = not visible.hide_render, visible.visible_shadow
        entity.user_data = self._entity_data.get(holder, {})
        return entity

    def _add_entity(
        self, place: int, holder: bpy.types.Object, instances: list[MeshInstance], has_instances: bool = False
    ) -> None:
        node, origin, owner = self.scene.nodes[place], self.origins[place], instances[0].owner
        if origin.instance and origin.path:
            entity = Entity("", visible=not owner.hide_render, casts_shadows=owner.visible_shadow)
        else:
            entity = self._build_entity(holder, owner)
            entity.material, entity.materials = "", {}
        node.entities.append(entity)
        self.shown.append(EntityGeometry(entity, place, holder, instances, origin.matrix, has_instances))

    def _add_instances(self, instances: dict[bpy.types.Object, list[MeshInstance]]) -> None:
        of_rigs: dict[bpy.types.Object, list[MeshInstance]] = {}
        places = self.places | self._attached
        for obj in sorted(instances, key=NAME):
            if obj in self.rigs:
                of_rigs.setdefault(self.rigs[obj], []).extend(instances[obj])
                continue
            place = places[obj]
            own_matrix = self.origins[place].matrix if obj in self.places else np.array(obj.matrix_world)
            if obj in self._joined and len(instances[obj]) > 1 and not is_flat(own_matrix):
                self._add_joined(obj, place, instances[obj])
                continue
            for mesh_instance in instances[obj]:
                matrix, path = mesh_instance.matrix, mesh_instance.path
                # A scale of 0 hides a node's children too, so what hides gets a node below the object's.
                is_apart = obj in self.restless and (bool(path) or obj in self._hiding)
                own = not is_apart and matrix.tolist() == own_matrix.tolist()
                taken = bool(self.scene.nodes[place].entities)
                at = place if own and not taken else self._add_instance(obj, mesh_instance.name, matrix, path)
                self._add_entity(at, obj, [mesh_instance], (at != place and bool(path)) or len(instances[obj]) > 1)
        for armature, found in of_rigs.items():
            if found:
                self._add_entity(places[armature], armature, found)

    def _add_joined(self, obj: bpy.types.Object, place: int, instances: list[MeshInstance]) -> None:
        """Puts instances into as few models as Overload's limit on materials allows."""
        size = max(MAX_MATERIALS // max(len(instance.surface.parts) for instance in instances), 1)
        for first in range(0, len(instances), size):
            at = self._add_instance(obj, obj.name, np.array(obj.matrix_world), ()) if first else place
            self._add_entity(at, obj, instances[first : first + size], has_instances=len(instances) > size)
            self.shown[-1].is_joined = True

    def _add_instanced_lights_and_cameras(self) -> None:
        holders = {obj for obj in (*self.places, *self.rigs) if obj.is_instancer or obj.modifiers}
        for owner, instance in walk_depsgraph(bpy.context.evaluated_depsgraph_get(), holders) if holders else ():
            if instance.is_instance and (content := instance.object).type in AIMED_TYPES:
                place = self._add_instance(
                    owner, content.name, np.array(instance.matrix_world), path_of(instance), aimed=True
                )
                self._fill(self.scene.nodes[place], content)

    def _add_bodies(self, bodies: Sequence[Body]) -> dict[int, Body]:
        """Finds each body's node. An instance that is not drawn gets one here."""
        drawn = self.shown if bodies else ()
        instances = {(one.owner, one.path): shown.place for shown in drawn for one in shown.instances}
        found: dict[int, Body] = {}
        for body in bodies:
            place = instances.get((body.holder, body.path)) if body.path else self._place_of(body.obj)
            if place is None or place in found:
                place = self._add_instance(body.holder, body.obj.name, body.matrix, body.path)
            found[place] = body
        return found

    def _place_colliders(self, bodies: dict[int, Body]) -> None:
        frames = body_frames(self.scene) if bodies else np.empty(0)
        for place, body in bodies.items():
            to_node = np.linalg.inv(frames[place]) @ self.axes.space.to_file
            self.scene.nodes[place].colliders = [transform_collider(one, to_node) for one in body.colliders]

    def _place_nodes(self) -> None:
        nodes, is_ogre = self.scene.nodes, self.scene.engine is Engine.OGRE
        aimed = np.array([origin.aimed for origin in self.origins], bool)
        scales = np.reshape([(1, 1, 1) if one.instance else one.obj.scale[:] for one in self.origins], (-1, 3))
        # The signs of the user's scales are kept, but never so that a light or camera would aim backwards.
        self.signs = np.where(scales < 0, -1.0, 1.0) @ np.abs(self.axes.own_axes(False))
        self.signs[aimed] = 1
        for rows in self.scene.generations()[1:] if is_ogre else ():
            self.signs[rows] *= self.signs[np.array([nodes[row].parent for row in rows])]
            self.signs[aimed] = 1
        may_mirror = np.array([is_ogre or any(entity.mesh for entity in node.entities) for node in nodes], bool)
        may_mirror[[shown.place for shown in self.shown]] = is_ogre
        matrices = np.array([origin.matrix for origin in self.origins], np.float64).reshape(-1, 4, 4)
        if not (is_finite := np.isfinite(matrices).all(axis=(1, 2))).all():
            raise OvmeshError(f"the transform of {self.origins[is_finite.argmin()].obj.name!r} is not a number")
        leftovers = place_nodes(self.scene, self.axes.to_file(matrices, aimed), self.signs, may_mirror)
        for shown in self.shown:
            shown.leftover = leftovers[shown.place]

    def _apply_visibility(self) -> None:
        """Hides the entities and lights that a collection, or the holder of their instance, disables in renders."""
        for node, origin in zip(self.scene.nodes, self.origins, strict=True):
            for light in node.lights:
                light.visible &= origin.obj in self.rendered and not (origin.instance and origin.obj.hide_render)
            for entity in node.entities:
                entity.visible &= not entity.mesh or origin.obj in self.rendered  # One with a mesh is a placeholder.
        for shown in self.shown:
            shown.entity.visible &= any(one.owner in self.rendered for one in shown.instances)

    def _add_surroundings(self) -> None:
        source, scene = access.scene(), self.scene
        metadata, colour = SceneMetadata.of(source), world_colour(source.world)
        scene.ambient = scene.background = colour
        if metadata.world_colour == (colour and list(colour)):
            kept = metadata.ambient, metadata.background
            scene.ambient, scene.background = (tuple(parts) if parts else None for parts in kept)
        if source.camera and source.camera.type == "CAMERA":
            scene.main_camera = self._place_of(source.camera)
        if scene.engine is Engine.OGRE:
            scene.user_data = export_user_data(source, self.report)
            self._add_extras(metadata)

    def _add_extras(self, metadata: SceneMetadata) -> None:
        scene, space = self.scene, self.axes.space
        imported = Space(metadata.axes, metadata.unit_size) if metadata.axes else space
        scene.attributes, scene.extras = convert_attributes(metadata.attributes, imported, space), metadata.extras
        if not np.allclose(imported.to_file, space.to_file, atol=0):
            for name in [*(["<scene>"] if scene.extras else []), *(node.name for node in scene.nodes if node.extras)]:
                self.report.warn(
                    "Imported elements that Blender does not show were not converted to the new axes or unit size", name
                )
        # An object keeps its id before its copies, which have other names than the imported one.
        if repeated_ids(scene.nodes):
            is_copy = [bool(one.instance) or settings_of(one.obj).shown_name != one.obj.name for one in self.origins]
            order = np.argsort(is_copy, kind="stable")
            drop_repeated_ids([scene.nodes[place] for place in order], metadata.repeated_ids, self.report)


def _rendered_objects(collection: bpy.types.Collection) -> Iterator[bpy.types.Object]:
    if not collection.hide_render:
        yield from collection.objects
        for child in collection.children:
            yield from _rendered_objects(child)
