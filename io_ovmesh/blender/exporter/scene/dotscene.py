"""Exports a scene: a `.scene` file, and a `.mesh` for each distinct mesh."""

import io
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ....files.game_layout import real_path
from ....files.names import fold, last_part, safe_file_name
from ....files.zip_paths import is_file, through_zips
from ....formats.ogre.collision_meshes import stage_collision_meshes
from ....formats.ogre.dotscene.rounding import differ_only_by_rounding
from ....formats.ogre.dotscene.writer import DotSceneWriter
from ....geometry.placement import is_flat
from ....model.errors import OvmeshError, about_file
from ....model.links import links_of
from ....model.scene import Engine, Scene
from ...common import access
from ...common.blender2ogre import material_name_of
from ...common.clip_sources import find_actions
from ...common.node_axes import NodeAxes
from ...common.origins import Origin
from ..assembly import MeshExport
from ..file_settings import leading_settings, space_of
from ..mesh.evaluation import MeshInstance
from ..mesh.slots import DEFAULT_MATERIAL
from ..run import ExportRun
from .back_faces import find_back_faces
from .collections import MergedCollections, add_batches
from .instances import EntityGeometry, group_by_geometry
from .lighting import convert_lighting
from .mirrored import MIRRORED, needs_other_parity, reverse_parity
from .node_clips import NodeClipExporter
from .nodes import NodeExporter
from .sky import add_sky
from .world import render_world

STARTS_OVER = "The engine plays moving objects from the start of their clips, while Blender now shows"


def export_scene(objects: Sequence[bpy.types.Object], run: ExportRun) -> None:
    if not objects:
        raise OvmeshError("there is nothing to export: no object is chosen")
    settings = leading_settings(objects)
    axes = NodeAxes(space_of(settings, run.options), Engine.OGRE)
    merged = MergedCollections(objects, run.builder)
    gathered = NodeExporter(merged.others, run.builder, axes)
    NodeClipExporter(gathered, run.options, run.reuse).add_clips()
    merged.add_to(gathered)
    add_batches(gathered)
    # A sky box is four faces round.
    world = render_world(Engine.OGRE, 4 * run.options.max_texture_size, run.reuse, run.report)
    # Under ambient light alone, both sides of a face look the same.
    if (world and world.light is not None) or any(node.lights for node in gathered.scene.nodes):
        run.materials.back_faces = find_back_faces(
            (one for shown in gathered.shown for one in shown.instances), run.materials.is_see_through, run.reuse
        )
    run.lock_folder()
    file = _SceneFile(run)
    meshes = _MeshFiles(run, axes, gathered.shown, file.list_earlier_meshes())
    kept = {entity.mesh for entity in gathered.scene.entities()} - {shown.entity.mesh for shown in gathered.shown}
    for name in kept:
        run.folder.reserve_name(last_part(name))
    add_sky(gathered.scene, world, axes.space, run)
    for group in run.progress.step_through(group_by_geometry(gathered.shown)):
        meshes.add(group)
    meshes.add_colliders(gathered.scene)
    source = access.scene()
    if source.frame_current != source.frame_start and (meshes.has_clips or any(n.clips for n in gathered.scene.nodes)):
        run.report.inform(STARTS_OVER, f"frame {source.frame_current}")
    convert_lighting(gathered.scene, run.materials.shadings, run.materials.usual_shading(), run.report)
    file.stage(gathered.scene)
    run.materials.record_user(run.path)


class _SceneFile:
    """The `.scene` file. Make it once the folder is locked."""

    def __init__(self, run: ExportRun) -> None:
        self.run = run
        with about_file(run.path):
            self._present = through_zips(run.path).read_bytes() if is_file(run.path) else b""
        self._meshes_by_content: dict[bytes, set[str]] = run.reuse.get("meshes", tuple, dict, run.report)

    def list_earlier_meshes(self) -> set[str]:
        """Returns the folded names of the meshes of the file that is there, unparsed if the last export wrote it."""
        return self._meshes_by_content.get(self._present) or self.run.folder.meshes_of(self.run.path)

    def stage(self, scene: Scene) -> None:
        """Stages it, or keeps the one that is there if only rounding would change it."""
        DotSceneWriter(file := io.BytesIO(), scene, self.run.report).write()
        content = self._present if differ_only_by_rounding(file.getvalue(), self._present) else file.getvalue()
        self.run.staging.write(self.run.path, content)
        self._meshes_by_content.clear()
        if not (scene.extras or any(node.extras for node in scene.nodes)):
            self._meshes_by_content[content] = {fold(last_part(name)) for name in links_of(scene).files}


class _MeshFiles:
    def __init__(self, run: ExportRun, axes: NodeAxes, everything: Sequence[EntityGeometry], earlier: set[str]) -> None:
        self.run, self.space, folder = run, axes.space, run.folder
        folder.spare_other_scenes()
        self._objects = [run.path.name]
        """What the manifest says that the scene's meshes were made of."""
        sources = {instance.source for shown in everything for instance in shown.instances if instance.source}
        self._imported = {real_path(Path(file)) for source in sources if (file := Origin.of(source).file)}
        named = (folder.finder.folders.file(folder.path, name) for name in earlier)
        self._earlier = {path for path in named if path and folder.is_writable(path)}
        folder.replaced |= {fold(path.name) for path in self._earlier if self._may_replace(path)}
        self.has_clips = False
        self._overrides: dict[bpy.types.Material, str] = {}
        # Levels of detail belong to an object as a whole, so they do not fit one of its instances.
        self._without_levels = copy(run.builder)
        self._without_levels.options = replace(run.builder.options, generated_lods=0)
        self._without_levels.level_objects = {}

    def add(self, group: list[EntityGeometry]) -> None:
        """Exports a mesh. An entity can replace all of its materials by one; other differences need another file."""
        variants: dict[tuple[Any, ...], list[EntityGeometry]] = {}
        for shown in group:
            is_reversed = needs_other_parity(shown, self.run.materials.read)
            if (material := _override_of(shown.instances)) and not self._needs_baking(shown.instances[0]):
                if material not in self._overrides:
                    self._overrides[material] = self._export_override(shown)
                shown.entity.material = self._overrides[material]
                shown.instances = [_with_own_materials(instance) for instance in shown.instances]
            key = tuple((slot.material, slot.material_name) for p in shown.instances for slot in p.slots)
            variants.setdefault((is_reversed, key), []).append(shown)
        for (is_reversed, _), users in variants.items():
            may_differ = self.run.builder.level_objects or users[0].armature or users[0].has_instances
            name = self._stage(max(users, key=self._completeness) if may_differ else users[0], is_reversed)
            for shown in users:
                shown.entity.mesh = name

    def add_colliders(self, scene: Scene) -> None:
        stage_collision_meshes(scene, self.run.folder, self._may_replace, self._objects)

    def _needs_baking(self, instance: MeshInstance) -> bool:
        """Tells whether it, or its mesh's own materials, have maps that go with one mesh file."""
        baker, source, surface = self.run.builder.baker, instance.source, instance.surface
        own = baker and source and baker.materials_to_bake(source.materials, source, source, surface.uv_sets)
        return bool(surface.appearances or own)

    def _stage(self, shown: EntityGeometry, is_reversed: bool) -> str:
        stem = safe_file_name(shown.file_stem())
        stem = stem.removesuffix(MIRRORED) + MIRRORED if is_reversed else stem
        for name in shown.attached_names():
            self.run.report.inform(
                "A scene cannot attach to bones, so these were joined with a copy of their rig's mesh", name
            )
        model = self._build(shown, stem)
        assert model.mesh is not None
        self.has_clips |= bool(model.mesh.clips or (model.bones and model.bones.skeleton.clips))
        if is_reversed:
            reverse_parity(model)
        elif not (shown.is_reshaped or shown.is_modified) and shown.instances[0].surface.as_imported:
            self.run.unedited.add(f"{stem}.mesh")
        return self.run.stage_beside(model, model.mesh, f"{stem}.mesh", self._may_replace, self._objects).name

    def _may_replace(self, there: Path) -> bool:
        """Allows what was written for this scene, what its objects came from, and a mesh that only it has named."""
        staging = self.run.staging
        entry = staging.manifest.get(there)
        if entry and entry.objects == self._objects:
            return there in self._earlier or staging.is_own_source(entry.marks)
        is_unrecorded = entry is None and staging.manifest.get(self.run.path) is None
        is_asked_for = is_unrecorded or real_path(there) in self._imported
        return staging.source.takes_over or (there in self._earlier and is_asked_for)

    def _completeness(self, shown: EntityGeometry) -> tuple[int, ...]:
        levels = 0 if shown.has_instances else len(self.run.builder.level_objects.get(shown.instances[0].owner, ()))
        return levels, len(find_actions(shown.armature)) if shown.armature else 0, not shown.has_instances

    def _export_override(self, shown: EntityGeometry) -> str:
        model = self._build(shown, shown.holder.name)
        self.run.materials.add(model)
        return model.mesh.submeshes[0].material if model.mesh else ""

    def _build(self, shown: EntityGeometry, name: str) -> MeshExport:
        builder = self.run.builder
        has_own_levels = shown.instances[0].owner in builder.level_objects
        has_levels = has_own_levels or bool(builder.options.generated_lods)
        instances, to_file = shown.in_file(self.space, has_own_levels)
        by_owner: dict[bpy.types.Object, list[MeshInstance]] = {}
        for instance in instances:
            by_owner.setdefault(instance.owner, []).append(instance)
        if shown.has_instances or (has_levels and is_flat(shown.matrix)):
            self.run.report.warn("Instances were written without levels of detail", name, has_levels)
            builder = self._without_levels
        return builder.build([*filter(None, [shown.armature]), *by_owner], name, by_owner, to_file)


def _override_of(instances: list[MeshInstance]) -> bpy.types.Material | None:
    """Returns the one material that an object has put in place of all of its mesh's."""
    materials = {slot.material for slot in instances[0].slots}
    if len(instances) > 1 or len(materials) > 1 or None in materials or (source := instances[0].source) is None:
        return None
    own = list(source.materials)
    linked = any(slot.link == "OBJECT" for slot in instances[0].owner.material_slots)
    return materials.pop() if linked and len(own) == len(instances[0].slots) and set(own) != materials else None


def _with_own_materials(instance: MeshInstance) -> MeshInstance:
    source: Any = instance.source
    slots = [
        replace(slot, material=material, material_name=material_name_of(material) if material else DEFAULT_MATERIAL)
        for slot, material in zip(instance.slots, source.materials, strict=True)
    ]
    return replace(instance, slots=slots)
