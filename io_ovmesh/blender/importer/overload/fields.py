"""Shows an actor's sound, reflection probe, tag, scripts and visibility on its objects."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....files.suffixes import SOUND_SUFFIXES
from ....formats.overload.actor_fields import AUDIO_SOURCE, GLOBAL, PROBE, ActorFields, Fields, read_fields
from ....formats.overload.physics import KINDS, from_component, to_component
from ....formats.overload.project import Assets, is_engine_asset
from ....model.scene import Entity, Node
from ...common.names import blender_name
from ...common.node_axes import AIMED_TYPES
from ...common.overload_actors import ActorMetadata, probe_fields, speaker_fields
from ...common.properties import settings_of
from ...common.scene_metadata import AssetMetadata
from ..scene.builder import ImportedObject, SceneBuilder

PART_KINDS = (AUDIO_SOURCE, PROBE)


class ActorBuilder(SceneBuilder):
    """An actor that is only a sound or a probe becomes such an object; others get one as a child."""

    def _add_attachments(self, place: int, made: list[ImportedObject], lighting: Any) -> None:
        node = self.scene.nodes[place]
        shows_more = made or node.cameras or node.colliders or any(light.kind != "ambient" for light in node.lights)
        parts = {} if shows_more else read_fields(node.extras).components
        kinds = [kind for kind in PART_KINDS if kind in parts]
        # A probe has one distance, and the object's scale is the actor's.
        if kinds == [AUDIO_SOURCE] or (kinds == [PROBE] and _is_even(self._probe_sides(place, parts[PROBE]))):
            made.append(ImportedObject(obj := self._new_object(node.name, _new_data(kinds[0], node.name)), obj))
        super()._add_attachments(place, made, lighting)

    def _scale_of(self, place: int) -> Any:
        """Returns an actor's scale in the world, along Blender's axes."""
        return np.linalg.norm(self.worlds[place, :3, :3], axis=0)[[0, 2, 1]].clip(1e-9)

    def _probe_sides(self, place: int, values: Fields) -> Any:
        return np.abs(values["influence_size"])[[0, 2, 1]].clip(1e-6) / self._scale_of(place)

    def show_fields(self, assets: Assets) -> None:
        """Fills the objects that `build` made, and notes on each what Blender shows of its actor."""
        holders = set(self.objects)
        # Only a mesh can be a rigid body, so any other object has got a child for that.
        for obj in self.run.made:
            if obj.rigid_body and obj not in holders and obj.parent and obj.parent.type != "MESH":
                ActorMetadata(is_part=True).store(settings_of(obj).actor)
        shown_by = {id(made.entity): made.shown for made in self.entities}
        for place, (node, obj) in enumerate(zip(self.scene.nodes, self.objects, strict=True)):
            fields, settings = read_fields(node.extras), settings_of(obj).actor
            settings.tag = fields.tag
            for name in fields.scripts:
                settings.scripts.add().name = name
            shown = ActorFields(fields.tag, [name for name in fields.scripts if name.strip()], fields.is_reflected)
            for entity in node.entities:
                _show_visibility(shown_by[id(entity)], entity, fields.is_reflected, node)
            if node.colliders:
                kind = KINDS[node.colliders[0].shape]
                collider = from_component(kind, fields.components[kind], node.name, self.worlds[place])
                shown.components |= to_component(collider, self.worlds[place])
            for kind in (kind for kind in PART_KINDS if kind in fields.components):
                shown.components[kind] = self._show_part(place, kind, fields.components[kind], assets)
            ActorMetadata(vars(shown)).store(settings)

    def _show_part(self, place: int, kind: str, values: Fields, assets: Assets) -> Fields:
        part = holder = self.objects[place]
        if holder.type != ("SPEAKER" if kind == AUDIO_SOURCE else "LIGHT_PROBE"):
            name = blender_name(f"{holder.name}_{'speaker' if kind == AUDIO_SOURCE else 'probe'}")
            part = self.run.new_object(name, _new_data(kind, name))
            part.parent = holder
            part.rotation_euler = Matrix(self.axes.attachment(holder.type in AIMED_TYPES).T.tolist()).to_euler()
            ActorMetadata(is_part=True).store(settings_of(part).actor)
        data: Any = part.data
        if kind == AUDIO_SOURCE:
            data.muted, data.attenuation = not values["autoplay"], float(values["spatial"])
            data.volume, data.pitch = values["volume"], values["pitch"]
            data.distance_reference, settings_of(part).actor.loops = values["attenuation_threshold"], values["looped"]
            data.sound = self._load_sound(values["audio_clip"], assets)
            return speaker_fields(part, values["audio_clip"] if data.sound else "")
        sides = self._probe_sides(place, values)
        data.influence_type, data.influence_distance = "BOX", sides.max()
        data.use_custom_parallax, data.parallax_type = not values["box_projection"], "ELIPSOID"
        data.parallax_distance = data.influence_distance
        settings_of(part).actor.is_global = values["influence_policy"] == GLOBAL
        if part != holder:
            part.scale = sides / sides.max()
        return probe_fields(part, self._scale_of(place) * sides / sides.max())

    def _load_sound(self, reference: str, assets: Assets) -> bpy.types.Sound | None:
        path = assets.find(reference, SOUND_SUFFIXES) if reference else None
        if path is None:
            kind = "Sounds were not found; their references are kept for export"
            self.run.report.warn(kind, reference, bool(reference) and not is_engine_asset(reference))
            return None
        sound = bpy.data.sounds.load(str(path), check_existing=True)
        AssetMetadata(reference, str(assets.folder), str(path)).store(sound)
        return sound


def _new_data(kind: str, name: str) -> bpy.types.ID:
    name = blender_name(name)
    return bpy.data.speakers.new(name) if kind == AUDIO_SOURCE else bpy.data.lightprobes.new(name, "SPHERE")


def _is_even(sides: Any) -> bool:
    return bool(np.ptp(sides) <= 1e-5 * sides.max())


def _show_visibility(obj: bpy.types.Object, entity: Entity, is_reflected: bool, node: Node) -> None:
    # A rigid body that is disabled in renders would be exported without its model.
    obj.hide_render = not (entity.visible or entity.casts_shadows or is_reflected or node.colliders)
    obj.visible_camera, obj.visible_shadow, obj.visible_glossy = (
        obj.hide_render or flag for flag in (entity.visible, entity.casts_shadows, is_reflected)
    )
