"""Imports a scene."""

from collections import Counter
from pathlib import Path

import bpy

from ....files.names import safe_file_name
from ....files.suffixes import stem_of
from ....formats.assets import read_as
from ....formats.ogre.dotscene.extras import unread_tags
from ....formats.ogre.dotscene.lighting import Shading, commonest_shading
from ....formats.ogre.material.scene_light import shading_of
from ....model.errors import about_file
from ....model.mesh import Mesh
from ....model.scene import Entity, Scene
from ...common import access
from ...common.material_metadata import MaterialMetadata
from ...common.names import name_in_file
from ..assets import import_mesh
from ..run import ImportRun
from .builder import ImportedObject, SceneBuilder, set_material
from .collections import sort_into_batches
from .sky import import_environment


def import_scene(scene: Scene, name: str, run: ImportRun) -> bpy.types.Object:
    """Returns the first top object."""
    beside = scene.path or Path(name)
    selected, run.selected_armature = run.selected_armature, None
    builder = SceneBuilder(scene, run, lambda entity: _load(entity, beside, run))
    had_world = access.scene().world is not None
    top = builder.build(name, lambda: _find_shading(builder.entities, beside, run))
    run.selected_armature = selected
    for _, shown, entity in builder.entities:
        for index in range(len(shown.material_slots)):
            if entity and (material := entity.materials.get(index, entity.material)):
                set_material(shown, index, run.materials.import_named(material, beside))
    sort_into_batches(builder.entities, run)
    in_world = import_environment(scene, name, beside, had_world, run)
    for tag in (*unread_tags(scene, "scene"), *(tag for node in scene.nodes for tag in unread_tags(node, "node"))):
        run.report.inform("Blender does not show these, but they are kept for export", f"<{tag}>", tag not in in_world)
    return top


def _find_shading(entities: list[ImportedObject], beside: Path, run: ImportRun) -> Shading:
    """Returns the shading that most of the entities' materials have."""
    materials = Counter(
        run.materials.import_named(name, beside)
        if (name := entity.materials.get(n, entity.material))
        else slot.material
        for _, shown, entity in entities
        if entity
        for n, slot in enumerate(shown.material_slots)
    )
    shadings: Counter[Shading] = Counter()
    for material, count in materials.items():
        if material and (definition := MaterialMetadata.of(material).definition()):
            shadings[shading_of(definition)] += count
        elif material and name_in_file(material) == "BaseWhite":
            shadings[Shading.FIXED_FUNCTION] += count
    return commonest_shading(shadings.elements(), Shading.UNKNOWN)


def _load(entity: Entity, beside: Path, run: ImportRun) -> bpy.types.Object | None:
    # A name such as `male:Body.mesh` cannot be a file's on every system, so exporters and archives clean it.
    path = run.finder.find_ogre_file(entity.mesh, beside) or run.finder.find_ogre_file(
        safe_file_name(entity.mesh), beside
    )
    if path is None:
        run.report.warn("Meshes were not found; empties keep their names for export", entity.mesh)
        return None
    # Each entity has a pose of its own, so no two share an armature.
    run.armatures.clear()
    with about_file(path):
        return import_mesh(read_as(Mesh, path, run.options, run.report), stem_of(path), run)
