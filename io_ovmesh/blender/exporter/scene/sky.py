"""Gives an Ogre scene the sky of Blender's world."""

from functools import cache, partial

import bpy

from ....files.names import safe_file_name
from ....files.suffixes import stem_of
from ....formats.ogre.dotscene.sky import (
    encode_even_probe,
    encode_probe,
    encode_sky_box,
    find_sky,
    rename_sky_material,
    replace_sky,
)
from ....formats.ogre.material.library_writer import MaterialOutput
from ....formats.ogre.material.own_scripts import short_digest
from ....formats.ogre.material.scene_light import sky_material
from ....geometry.axes import Space
from ....model.choices import Dialect
from ....model.material import BLACK, Texture
from ....model.scene import Engine, Scene
from ...common import access
from ...common.lights import world_colour
from ...common.material_metadata import MaterialMetadata
from ...common.names import name_in_file
from ...common.scene_metadata import SceneMetadata
from ..material.scene_light import DIMMEST_REFLECTED, Probe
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
    if world:
        world.give_colours(scene)
    run.materials.probe = _even_probe(scene)
    if world and dialect in (Dialect.NONE, Dialect.NEXT):
        kind = "The sky became its mean colour, since it needs a material script of Ogre 1 or 14"
        run.report.warn(kind, world.name, world.sky is not None)
    elif world:
        if (light := world.light) is not None:
            encode = partial(world.file, f"probe {space.axes}", partial(encode_probe, light, space.rotation))
            run.materials.probe = Probe(cache(lambda: Texture(f"{stem}_light.dds", content=encode())))
        if world.sky is not None:
            content = world.file(f"box {space.axes}", partial(encode_sky_box, world.sky, space.rotation))
            cube = Texture(f"{stem}_sky.dds", content=content)
            definition = sky_material(f"{stem}_sky", cube.name)
            name = run.materials.add_output(MaterialOutput(definition, {cube.name: cube}))
    if name or SceneMetadata.of(source).shows_sky:
        replace_sky(scene, name)


def _even_probe(scene: Scene) -> Probe | None:
    """Returns the probe of a world of one colour; None where materials are to keep the one that they came with."""
    source = access.scene()
    metadata, colour = SceneMetadata.of(source), scene.ambient or BLACK
    if metadata.axes and not metadata.shows_sky and metadata.world_colour == list(world_colour(source.world) or ()):
        return None
    if max(colour) < DIMMEST_REFLECTED:
        return Probe(lambda: None, is_even=True)
    # Scenes that have the same world can then share their materials.
    content = encode_even_probe(colour)
    probe = Texture(f"world_{short_digest(content)[:8]}.dds", content=content)
    return Probe(lambda: probe, is_even=True)


def _add_imported_material(scene: Scene, name: str, run: ExportRun) -> None:
    namesakes = (material for material in bpy.data.materials if name_in_file(material) == name)
    if material := next((one for one in namesakes if MaterialMetadata.of(one).definitions), None):
        rename_sky_material(scene, run.materials.add_named(material, name))
