"""Reads objects into the nodes of a scene of either engine. The meshes that they show are left to the caller."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import bpy
import numpy as np

from ...formats.overload.actor_reader import additions
from ...geometry.axes import Space
from ...geometry.placement import place_nodes
from ...model.errors import OvmeshError
from ...model.scene import Engine, Entity, Node, Scene, UserData
from ...model.vertices import Array
from .. import access
from ..exporting.evaluation import Piece
from ..exporting.models import ModelBuilder
from ..exporting.selection import has_content
from ..names import name_in_file
from ..properties import settings_of
from .attached import still_attached
from .cameras import camera_of
from .extras import convert_attributes, drop_repeated_ids
from .frames import AIMED_TYPES, Frames
from .lights import light_of, world_colour
from .notes import ObjectNote, SceneNote
from .showing import Shown
from .user_data import user_data_of


@dataclass
class Origin:
    """What a node stands for: an object, or one of its instances."""

    obj: bpy.types.Object
    matrix: Array
    aimed: bool
    instance: str = ""
    """Tells the object's instances apart; empty for the object itself."""


class SceneGatherer:
    def __init__(self, objects: Sequence[bpy.types.Object], builder: ModelBuilder, frames: Frames) -> None:
        self.frames, self.report = frames, builder.report
        self.scene = Scene(engine=frames.engine)
        self.origins: list[Origin] = []
        self.shown: list[Shown] = []
        self.places: dict[bpy.types.Object, int] = {}
        self._attached: dict[bpy.types.Object, int] = {}
        """The objects that go on their parent's node."""
        self.signs: Array = np.empty((0, 3))
        """Of each node's scale."""
        self._entity_data: dict[bpy.types.Object, UserData] = {}
        self._shown_at: list[int] = []
        self._instance_counts: dict[tuple[int | None, str], int] = {}

        drawn = [obj for obj in objects if has_content(obj) and obj.type != "ARMATURE"]
        evaluator = builder.evaluator(drawn)
        self.rigs = evaluator.armatures
        """The armature of each object that is part of a rig's mesh."""
        pieces = {obj: [p for p in found if p.surface.parts] for obj, found in evaluator.pieces(drawn).items()}
        self._add_objects(objects)
        self._add_pieces(pieces)
        self._add_instanced_lights_and_cameras()
        self._place()
        self._add_surroundings()
        for obj in objects:
            kind = "Objects that the engine has no counterpart of became empty nodes"
            self.report.warn(kind, obj.name, obj.type not in (*AIMED_TYPES, "EMPTY") and not has_content(obj))

    def _add_objects(self, objects: Sequence[bpy.types.Object]) -> None:
        """The meshes of a rig need no nodes, unless something hangs on them."""
        parents = {obj.parent for obj in objects if obj not in self.rigs}
        wanted = {obj for obj in objects if obj not in self.rigs or obj in parents or self._user_data(obj)}
        wanted |= set(self.rigs.values())
        attached = still_attached(wanted, self.frames)
        for obj in sorted(wanted.difference(attached), key=lambda obj: obj.name_full):
            note = ObjectNote.of(obj)
            node = Node(name_in_file(obj), active=not note.inactive)
            if note.engine == self.scene.engine:
                note.give_extras(node)
            self.places[obj] = self._added(node, Origin(obj, np.array(obj.matrix_world), obj.type in AIMED_TYPES))
        self._attached = {obj: self.places[obj.parent] for obj in attached if obj.parent}
        for obj, place in (self.places | self._attached).items():
            self._fill(self.scene.nodes[place], obj)
        for obj, place in self.places.items():
            parent = obj.parent
            while parent and parent not in self.places:
                parent = parent.parent
            self.scene.nodes[place].parent = self.places[parent] if parent else None

    def _user_data(self, block: Any) -> dict[str, Any]:
        data = user_data_of(block, self.report)
        if self.scene.engine is Engine.OGRE:
            return data
        self.report.warn("Overload has no place for custom properties", block.name, len(data))
        return {}

    def _place_of(self, obj: bpy.types.Object) -> int | None:
        return self.places.get(obj, self._attached.get(obj))

    def _added(self, node: Node, origin: Origin) -> int:
        if not np.isfinite(origin.matrix).all():
            raise OvmeshError(f"the transform of {origin.obj.name!r} is not a number")
        self.scene.nodes.append(node)
        self.origins.append(origin)
        return len(self.origins) - 1

    def _fill(self, node: Node, obj: bpy.types.Object) -> None:
        """With all that an object holds, except meshes."""
        note, data = ObjectNote.of(obj), self._user_data(obj)
        name = name_in_file(obj) if obj in self._attached else ""
        if note.engine == self.scene.engine:
            self._entity_data[obj] = {key: data.pop(key) for key in note.entity.get("user_data", ()) if key in data}
            data |= note.node_user_data
            name = name or note.data_name
        node.user_data |= data
        if obj.type == "LIGHT":
            node.lights.append(replace(light_of(obj, self.frames, self.report), name=name))
        elif obj.type == "CAMERA":
            node.cameras.append(replace(camera_of(obj, self.frames, self.report), name=name))
        elif note.entity.get("placeholder") and note.engine == self.scene.engine:
            node.entities.append(self._entity(obj, obj))
        if note.engine not in ("", self.scene.engine):
            held = note.extras if note.engine == Engine.OGRE else additions(Node("", extras=note.extras))
            kind = "What only the other engine understands was left out"
            self.report.warn(kind, obj.name, bool(held or note.attributes or note.entity.get("placeholder")))

    def _add_instance(self, owner: bpy.types.Object, name: str, matrix: Array, aimed: bool = False) -> int:
        parent = self._place_of(owner) if owner not in self.rigs else self._place_of(self.rigs[owner])
        number = self._instance_counts[parent, name] = self._instance_counts.get((parent, name), 0) + 1
        holder, label = self.rigs.get(owner, owner), f"{name}.{number}"
        return self._added(Node(f"{holder.name}/{label}", parent), Origin(holder, matrix, aimed, label))

    def _entity(self, holder: bpy.types.Object, visible: bpy.types.Object) -> Entity:
        note = ObjectNote.of(holder)
        known = note.entity if note.engine == self.scene.engine else {}
        entity = Entity(
            **{"mesh": "", **{item.name: known[item.name] for item in fields(Entity) if item.name in known}}
        )
        entity.materials = {int(index): name for index, name in entity.materials.items()}
        entity.visible, entity.casts_shadows = not visible.hide_render, visible.visible_shadow
        entity.user_data = self._entity_data.get(holder, {})
        return entity

    def _show(self, place: int, holder: bpy.types.Object, pieces: list[Piece], has_instances: bool = False) -> None:
        node, origin, owner = self.scene.nodes[place], self.origins[place], pieces[0].owner
        if origin.instance:
            entity = Entity("", visible=not owner.hide_render, casts_shadows=owner.visible_shadow)
        else:
            entity = self._entity(holder, owner)
            entity.material, entity.materials = "", {}
        node.entities.append(entity)
        self.shown.append(Shown(entity, holder, pieces, origin.matrix, has_instances))
        self._shown_at.append(place)

    def _add_pieces(self, pieces: dict[bpy.types.Object, list[Piece]]) -> None:
        of_rigs: dict[bpy.types.Object, list[Piece]] = {}
        places = self.places | self._attached
        for obj in sorted(pieces, key=lambda obj: obj.name_full):
            if obj in self.rigs:
                of_rigs.setdefault(self.rigs[obj], []).extend(pieces[obj])
                continue
            place = places[obj]
            for piece in pieces[obj]:
                own = np.array_equal(piece.matrix, np.array(obj.matrix_world))
                taken = bool(self.scene.nodes[place].entities)
                at = place if own and not taken else self._add_instance(obj, piece.name, piece.matrix)
                self._show(at, obj, [piece], at != place or len(pieces[obj]) > 1)
        for armature, found in of_rigs.items():
            if found:
                self._show(places[armature], armature, found)

    def _add_instanced_lights_and_cameras(self) -> None:
        for instance in bpy.context.evaluated_depsgraph_get().object_instances:
            content: Any = instance.object
            if instance.is_instance and instance.parent and content.type in AIMED_TYPES:
                owner: Any = instance.parent.original
                if owner in self.places or owner in self.rigs:
                    place = self._add_instance(owner, content.name, np.array(instance.matrix_world), aimed=True)
                    self._fill(self.scene.nodes[place], content)

    def _place(self) -> None:
        nodes, is_ogre = self.scene.nodes, self.scene.engine is Engine.OGRE
        aimed = np.array([origin.aimed for origin in self.origins], bool)
        scales = np.reshape([(1, 1, 1) if one.instance else one.obj.scale[:] for one in self.origins], (-1, 3))
        # The signs of the user's scales are kept, but never so that a light or camera would aim backwards.
        self.signs = np.where(scales < 0, -1.0, 1.0) @ np.abs(self.frames.own_axes(False))
        self.signs[aimed] = 1
        for rows in self.scene.generations()[1:] if is_ogre else ():
            self.signs[rows] *= self.signs[np.array([nodes[row].parent for row in rows])]
            self.signs[aimed] = 1
        may_mirror = np.array([is_ogre or any(entity.mesh for entity in node.entities) for node in nodes], bool)
        may_mirror[self._shown_at] = is_ogre
        matrices = np.array([origin.matrix for origin in self.origins], np.float64).reshape(-1, 4, 4)
        leftovers = place_nodes(self.scene, self.frames.to_file(matrices, aimed), self.signs, may_mirror)
        for shown, place in zip(self.shown, self._shown_at, strict=True):
            shown.leftover = leftovers[place]

    def _add_surroundings(self) -> None:
        source, scene = access.scene(), self.scene
        note, colour = SceneNote.of(source), world_colour(source.world)
        scene.ambient = scene.background = colour
        if note.world_colour == (colour and list(colour)):
            kept = note.ambient, note.background
            scene.ambient, scene.background = (tuple(parts) if parts else None for parts in kept)
        if source.camera and source.camera.type == "CAMERA":
            scene.main_camera = self._place_of(source.camera)
        if scene.engine is Engine.OGRE:
            scene.user_data = user_data_of(source, self.report)
            self._add_extras(note)

    def _add_extras(self, note: SceneNote) -> None:
        scene, space = self.scene, self.frames.space
        imported = Space(note.axes, note.unit_size) if note.axes else space
        scene.attributes, scene.extras = convert_attributes(note.attributes, imported, space), note.extras
        if not np.allclose(imported.to_file, space.to_file, atol=0):
            for name in [*(["<scene>"] if scene.extras else []), *(node.name for node in scene.nodes if node.extras)]:
                self.report.warn("What Blender does not show keeps the axes and units that it was imported with", name)
        # An object keeps its id before its copies, which have other names than the imported one.
        is_copy = [bool(one.instance) or settings_of(one.obj).shown_name != one.obj.name for one in self.origins]
        order = np.argsort(is_copy, kind="stable")
        drop_repeated_ids([scene.nodes[place] for place in order], note.repeated_ids, self.report)
