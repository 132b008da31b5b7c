"""Imports the sky and fog of a `.scene` file."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....formats.common.xml_input import Node as Element
from ....formats.ogre.dotscene.fog import read_fog
from ....formats.ogre.dotscene.sky import find_sky, sample_sky
from ....formats.ogre.material.references import file_references
from ....formats.ogre.material.script_reader import shown_passes
from ....model.errors import OvmeshError
from ....model.material import Statement, Texture
from ....model.scene import Engine, Scene
from ....model.vertices import Array
from ....textures.panorama import panorama_directions
from ....textures.pixels import encode_pixels, to_srgb_pixels
from ...common import access
from ...common.images import ImageLoader, decode_texture
from ...common.material_metadata import MaterialMetadata
from ...common.scene_metadata import SceneMetadata
from ...common.worlds import world_checksum
from ..run import ImportRun
from .world import WorldBuilder, can_show_sky

NOT_SHOWN = "Skies whose material or images are missing or unreadable are not shown"
FACE_ORDER = (3, 2, 4, 5, 0, 1)
"""Where +X, -X, +Y, -Y, +Z and -Z are among front, back, left, right, up and down."""
NARROWEST, WIDEST = 256, 4096


def import_environment(scene: Scene, name: str, beside: Path, had_world: bool, run: ImportRun) -> set[str]:
    """Returns the tags of the elements that Blender now shows."""
    target: Any = access.scene()
    sky, fog, image = find_sky(scene), read_fog(scene), None
    metadata = SceneMetadata.of(target)
    if sky is not None and not metadata.world_checksum:
        if material := run.materials.import_named(sky.get("material", ""), beside):
            material.use_fake_user = True  # Export writes it again.
        metadata.sky_engine, metadata.world_checksum = Engine.OGRE, world_checksum(target.world)
        metadata.store(target)
        image = _import_panorama(sky, material, name, run) if material and can_show_sky() else None
    if not can_show_sky() or not (image or fog):
        return set()
    builder, shown = WorldBuilder(name, had_world, run), set()
    if image and sky is not None:
        builder.add_sky(image, _has_probe(run))
        shown.add(str(sky.tag))
    if fog:
        builder.add_fog(fog)
        shown.add("fog")
    builder.finish(Engine.OGRE)
    return shown


def _has_probe(run: ImportRun) -> bool:
    """Tells whether the imported objects have image-based lighting."""
    materials = {slot.material for obj in run.made for slot in obj.material_slots if slot.material}
    definitions = (MaterialMetadata.of(one).definition() for one in materials)
    statements = (inner for one in definitions if isinstance(one, Statement) for inner in one.walk())
    return any(statement.keyword == "image_based_lighting" for statement in statements)


def _import_panorama(sky: Element, material: bpy.types.Material, name: str, run: ImportRun) -> bpy.types.Image | None:
    try:
        images = _read_images(MaterialMetadata.of(material), is_cube=sky.tag == "skyBox")
    except OvmeshError:
        images = []
    if not images:
        run.report.warn(NOT_SHOWN, material.name, run.options.import_materials)
        return None
    width = min(max(4 * images[0].shape[1], NARROWEST), WIDEST)
    behind = to_srgb_pixels(np.array(SceneMetadata.of(access.scene()).background or (0, 0, 0), np.float32))
    directions = panorama_directions(width) @ run.space.rotation.T.astype(np.float32)
    pixels = np.concatenate([sample_sky(sky, images, rows, behind) for rows in np.array_split(directions, 16)])
    return ImageLoader().image_of(Texture(f"{name}_sky.png", content=encode_pixels(pixels)), is_data=False)


def _read_images(metadata: MaterialMetadata, is_cube: bool) -> list[Array]:
    """Returns the six faces of a material's first texture, or its one image, or nothing."""
    definition = metadata.definition()
    units = shown_passes(definition)[0].objects("texture_unit") if isinstance(definition, Statement) else []
    files, names = metadata.files[0] if units else {}, list[str]()
    for spellings in file_references(units[0]).values() if units else ():
        names += next((some for some in spellings if all(map(files.get, some))), ())
    if len(names) == 6 and "_px." not in names[0]:
        names = [names[place] for place in FACE_ORDER]
    images = [decode_texture(Texture(name, Path(files[name] or "")))[..., :3] for name in names]
    if not is_cube:
        return images[:1]
    # Blender reads a cube map in one file as a column of its faces.
    if len(images) == 1 and images[0].shape[0] == 6 * images[0].shape[1]:
        return np.split(images[0], 6)
    return images if len(images) == 6 else []
