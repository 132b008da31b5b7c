"""Gives an Ogre scene the sky of Blender's world."""

from functools import cache

import bpy

from ....files.names import safe_file_name
from ....files.suffixes import stem_of
from ....formats.ogre.dotscene.sky import encode_probe, encode_sky_box, find_sky, rename_sky_material, replace_sky
from ....formats.ogre.material.library_writer import MaterialOutput
from ....formats.ogre.material.scene_light import sky_material
from ....geometry.axes import Space
from ....model.choices import Dialect
from ....model.material import Texture
from ....model.scene import Engine, Scene
from ...common import access
from ...common.material_metadata import MaterialMetadata
from ...common.names import name_in_file
from ...common.scene_metadata import SceneMetadata
from ..material.scripts import dialect_of
from ..run import ExportRun
from .world import RenderedWorld, is_as_imported


def add_sky(scene: Scene, world: RenderedWorld | None, space: Space, run: ExportRun) -> None:
    """Adds the sky. Call it before the meshes' materials are written, since the sky lights them."""
    source, dialect = access.scene(), dialect_of(run.options, None).name
    if is_as_imported(Engine.OGRE):
        if (sky := find_sky(scene)) is not None and dialect != Dialect.NONE:
            _add_imported_material(scene, sky.get("material", ""), run)
        return
    stem, name = safe_file_name(stem_of(run.path)), ""
    if SceneMetadata.of(source).shows_sky:
        run.materials.probe = lambda: None
    if world:
        world.give_colours(scene)
    if world and dialect in (Dialect.NONE, Dialect.NEXT):
        kind = "The sky became its mean colour, since it needs a material script of Ogre 1 or 14"
        run.report.warn(kind, world.name, world.sky is not None)
    elif world:
        if (light := world.light) is not None:
            probe_name = f"{stem}_light.dds"
            run.materials.probe = cache(lambda: Texture(probe_name, content=encode_probe(light, space.rotation)))
        if world.sky is not None:
            cube = Texture(f"{stem}_sky.dds", content=encode_sky_box(world.sky, space.rotation))
            definition = sky_material(f"{stem}_sky", cube.name)
            name = run.materials.add_output(MaterialOutput(definition, {cube.name: cube}))
    if name or SceneMetadata.of(source).shows_sky:
        replace_sky(scene, name)


def _add_imported_material(scene: Scene, name: str, run: ExportRun) -> None:
    namesakes = (material for material in bpy.data.materials if name_in_file(material) == name)
    if material := next((one for one in namesakes if MaterialMetadata.of(one).definitions), None):
        rename_sky_material(scene, run.materials.add_named(material, name))
