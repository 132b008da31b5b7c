"""Reads objects into nodes with all that an actor holds: its body, sound, probe, tag and scripts."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....files.suffixes import LUA_SUFFIXES
from ....formats.overload.actor_fields import AUDIO_LISTENER, AUDIO_SOURCE, PROBE, ActorFields, apply_changes
from ....formats.overload.body_actors import BodyArranger
from ....formats.overload.physics import to_component
from ....formats.overload.project import Assets
from ....geometry.axes import Space
from ....geometry.placement import world_matrices
from ....model.scene import Engine
from ...common import access
from ...common.node_axes import AIMED_TYPES, NodeAxes
from ...common.overload_actors import PART_TYPES, ActorMetadata, probe_fields, scripts_of, speaker_fields
from ...common.properties import settings_of
from ...common.selection import is_solid_only
from ..builder import MeshExportBuilder
from ..mesh.evaluation import path_of, walk_depsgraph
from ..scene.nodes import NodeExporter
from .sounds import SoundExporter


class ActorExporter(NodeExporter):
    KNOWN_TYPES = (*NodeExporter.KNOWN_TYPES, *PART_TYPES)

    def __init__(self, objects: Sequence[bpy.types.Object], builder: MeshExportBuilder) -> None:
        chosen = set(objects)
        self._parts = [obj for obj in access.scene().objects if obj.type in PART_TYPES and _is_part_of(obj, chosen)]
        """The speakers and probes that go back on their parent's actor."""
        self._bodies: dict[bpy.types.Object, bpy.types.Object | None] = {}
        """The rigid bodies that do so, each with that parent."""
        self._instanced: dict[int, bpy.types.Object] = {}
        apart = chosen.difference(self._parts)
        super().__init__([obj for obj in objects if obj in apart], builder, NodeAxes(Space(), Engine.OVERLOAD))
        self.imported = [node.extras for node in self.scene.nodes]
        """The actor that each object's node came from, if any."""
        self.added: list[tuple[int, str]] = []
        """For each node that was added for a collider, the node that it serves and a label."""
        self._members = self._find_members()
        self._fields = [ActorFields() for _ in self.origins]
        self._set_visibility_flags()

    def _add_objects(self, objects: Sequence[bpy.types.Object]) -> None:
        chosen = set(objects)
        marked = (obj for obj in objects if obj.rigid_body and ActorMetadata.of(settings_of(obj).actor).is_part)
        self._bodies = {obj: obj.parent for obj in marked if obj.parent in chosen and is_solid_only(obj)}
        parts = {obj for obj in objects if is_solid_only(obj) and self.owners.body_of(obj) in self._bodies}
        super()._add_objects([obj for obj in objects if obj not in parts])

    def _place_of(self, obj: bpy.types.Object) -> int | None:
        return super()._place_of(self._bodies.get(obj) or obj)

    def _add_instanced_lights_and_cameras(self) -> None:
        super()._add_instanced_lights_and_cameras()
        if not (bpy.data.speakers or bpy.data.lightprobes):
            return
        for owner, instance in walk_depsgraph(bpy.context.evaluated_depsgraph_get(), {*self.places, *self.rigs}):
            content: Any = instance.object
            if instance.is_instance and content.type in PART_TYPES:
                place = self._add_instance(owner, content.name, np.array(instance.matrix_world), path_of(instance))
                self._instanced[place] = content.original

    def _find_members(self) -> list[list[bpy.types.Object]]:
        """Returns the objects that each node stands for."""
        members: list[list[bpy.types.Object]] = [[] for _ in self.origins]
        for obj, place in (self.places | self._attached).items():
            members[place].append(obj)
        for obj, holder in (*self.rigs.items(), *((part, part.parent) for part in self._parts)):
            if holder and obj not in self.places and (at := self._place_of(holder)) is not None:
                members[at].append(obj)
        by_name = {obj.name: obj for obj in bpy.data.objects} if len(self.places) < len(members) else {}
        for place, origin in enumerate(self.origins):
            shown = self._instanced.get(place) or by_name.get(origin.instance.rpartition(".")[0])
            if origin.path and shown and shown != origin.obj:
                members[place].append(shown)
        return members

    def _set_visibility_flags(self) -> None:
        """Keeps what is disabled in renders from casting light, shadow or reflection."""
        for shown in self.shown:
            self._show_entity(shown.place, shown.instances[0].owner)
        drawn, parents = {shown.place for shown in self.shown}, {node.parent for node in self.scene.nodes}
        for place, (node, origin) in enumerate(zip(self.scene.nodes, self.origins, strict=True)):
            if node.entities and place not in drawn:
                self._show_entity(place, next((o for o in self._members[place][1:] if o.type == "EMPTY"), origin.obj))
            for light in (light for light in node.lights if not light.visible):
                # An inactive actor would take its children and its other components with it.
                if place in parents or len(self._members[place]) > 1:
                    light.intensity, light.casts_shadows = 0.0, False
                else:
                    node.active = False
            if origin.obj.type == "LIGHT_PROBE" and place not in parents:
                node.active &= origin.obj in self.rendered and not origin.obj.hide_render

    def _show_entity(self, place: int, obj: bpy.types.Object) -> None:
        entity = self.scene.nodes[place].entities[0]
        self._fields[place].is_reflected = entity.visible and obj.visible_glossy and not obj.hide_probe_sphere
        entity.casts_shadows &= entity.visible
        entity.visible &= obj.visible_camera

    def fill_actors(self, assets: Assets, sounds: SoundExporter, needs_listener: bool) -> None:
        """Puts into each node's extras what differs from the actor that it came from."""
        scene, fields = self.scene, self._fields
        shown = [self._imported_fields(place) for place in range(len(fields))]
        for place, objects in enumerate(self._members):
            for obj in objects:
                self._read_object(obj, place, assets, sounds)
        # Where Blender has no active camera, the game takes the first.
        cameras = (place for place, node in enumerate(scene.nodes) if node.cameras and node.active)
        eye = next(cameras, None) if scene.main_camera is None else scene.main_camera
        if needs_listener and eye is not None:
            fields[eye].components[AUDIO_LISTENER] = {}
        if scene.colliders():
            self._arrange_bodies()
        shown += [ActorFields() for _ in self.added]
        for node, before, after in zip(scene.nodes, shown, fields, strict=True):
            node.extras = apply_changes(node.extras, before, after)

    def _imported_fields(self, place: int) -> ActorFields:
        settings = settings_of(self.origins[place].obj).actor
        return ActorMetadata.of(settings).shown_fields() if self.imported[place] else ActorFields()

    def _read_object(self, obj: bpy.types.Object, place: int, assets: Assets, sounds: SoundExporter) -> None:
        fields = self._fields[place]
        fields.tag = fields.tag or settings_of(obj).actor.tag
        scripts = (self._find_script(name, assets) for name in scripts_of(obj))
        fields.scripts = list(dict.fromkeys([*fields.scripts, *scripts]))
        if obj.type == "SPEAKER":
            sound = getattr(obj.data, "sound", None)
            fields.components[AUDIO_SOURCE] = speaker_fields(obj, sounds.export_sound(sound) if sound else "")
        elif obj.type == "LIGHT_PROBE":
            matrix = self.origins[place].matrix if self.origins[place].instance else np.array(obj.matrix_world)
            fields.components[PROBE] = probe_fields(obj, np.linalg.norm(matrix[:3, :3], axis=0))
            kind = "Overload has one kind of light probe, so these became reflection probes of their size"
            self.report.inform(kind, obj.name, getattr(obj.data, "type", "") != "SPHERE")

    def _find_script(self, name: str, assets: Assets) -> str:
        """Returns a script's reference, also where the user gave the whole path of one in the project."""
        path = Path(os.path.normpath(bpy.path.abspath(name)))
        if path.is_relative_to(assets.folder):
            name = assets.reference_to(path)
        is_of_1_8 = not Path(name).anchor and (assets.folder.parent / "Scripts" / f"{name}.lua").is_file()
        is_there = is_of_1_8 or assets.find(name, LUA_SUFFIXES)
        self.report.warn(
            "These scripts were not found in the project; copy them into its Assets folder", name, not is_there
        )
        return name

    def _arrange_bodies(self) -> None:
        scripted = {place for place, fields in enumerate(self._fields) if fields.scripts}
        arranger = BodyArranger(self.scene, self.report, scripted)
        leftovers, self.added = arranger.arrange(), arranger.added
        self._fields += [ActorFields() for _ in self.added]
        for old, new in arranger.model_places.items():
            self._fields[new].is_reflected, self._fields[old].is_reflected = self._fields[old].is_reflected, True
        for shown in self.shown:
            shown.place = arranger.model_places.get(shown.place, shown.place)
            if leftovers is not None:
                shown.leftover = leftovers[shown.place] @ shown.leftover
        for node, fields, world in zip(self.scene.nodes, self._fields, world_matrices(self.scene), strict=True):
            if node.colliders:
                fields.components |= to_component(node.colliders.pop(), world)


def _is_part_of(obj: bpy.types.Object, chosen: set[bpy.types.Object]) -> bool:
    """Tells whether a speaker or probe is still where its import put it, on a parent that is exported."""
    if obj.parent not in chosen or not ActorMetadata.of(settings_of(obj).actor).is_part or obj.children:
        return False
    is_aimed = obj.parent is not None and obj.parent.type in AIMED_TYPES
    turn = NodeAxes(Space(), Engine.OVERLOAD).attachment(is_aimed).T
    local = np.array(obj.matrix_local)
    return np.allclose(
        local[:3] / [*np.linalg.norm(local[:3, :3], axis=0).clip(1e-9), 1], np.c_[turn, [0] * 3], atol=1e-4
    )


def has_new_speakers() -> bool:
    """Tells whether the scene has a speaker that did not come from Overload, whether or not it is exported now."""
    speakers = (obj for obj in access.scene().objects if obj.type == "SPEAKER") if bpy.data.speakers else ()
    return any(ActorMetadata.find(settings_of(obj).actor) is None for obj in speakers)
