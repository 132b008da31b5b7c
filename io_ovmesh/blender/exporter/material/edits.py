"""Tells what was edited of an imported material: which images are new, and which settings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy

from ....files.digests import digest, digest_file
from ....files.game_layout import is_same_path
from ....files.names import fold, last_part
from ....files.zip_paths import through_zips
from ....formats.ogre.material.surface_edits import KEYWORDS
from ....model.errors import about_file
from ....model.material import Texture
from ....model.report import Report
from ...common.blended_nodes import REFERENCE, digest_nodes
from ...common.material_metadata import MaterialMetadata, snapshot_material
from ...common.material_reader import Reading
from ...common.names import printable
from ...common.sockets import shown_sources

IMAGE_FIELDS = ("name", "unsaved")
"""Of a texture's snapshot: what says which image it is, and not how that is used."""


@dataclass
class Edits:
    fields: set[str] = field(default_factory=set)
    """Those of `Material` that have changed by more than another image."""
    images: dict[str, Texture] = field(default_factory=dict)
    """The image that stands for each texture of the definition now, be it the same or not."""

    def keeps_passes(self, metadata: MaterialMetadata) -> bool:
        """Tells whether the material goes out with the passes and texture units that it came with."""
        return self.fields <= KEYWORDS.keys() if metadata.blended else not self.fields


def image_nodes_of(material: bpy.types.Material) -> Iterator[Any]:
    """Yields the Image Texture nodes that have an image, and a say in how a material looks."""
    return (found.node for found in shown_sources(material) if found.kind == "TEX_IMAGE" and found.node.image)


def find_edits(
    material: bpy.types.Material,
    metadata: MaterialMetadata,
    reading: Reading,
    texture_of: Callable[[bpy.types.Image], Texture],
) -> Edits:
    reading.report_losses(material.name, unread := Report())
    snapshot = snapshot_material(reading.appearance, unread)
    changed = metadata.changed_fields(snapshot)
    if metadata.blended:
        return _find_blended_edits(material, metadata, changed, texture_of)
    textures, edits = reading.appearance.textures(), Edits(changed)
    for reference in set(metadata.references.values()):
        roles = [role for role, name in metadata.references.items() if name == reference]
        shown = [textures[role] for role in roles if role in textures and textures[role].found]
        if len(shown) == len(roles) and len({texture.source for texture in shown}) == 1:
            edits.images[reference] = shown[0]
            for name in changed & {f"{role}_texture" for role in roles}:
                if all(snapshot[name].get(k) == v for k, v in metadata.shown[name].items() if k not in IMAGE_FIELDS):
                    changed.remove(name)
    return edits


def _find_blended_edits(
    material: bpy.types.Material,
    metadata: MaterialMetadata,
    changed: set[str],
    texture_of: Callable[[bpy.types.Image], Texture],
) -> Edits:
    """Of nodes that blend textures, the fields that are read tell only gloss and culling."""
    names = {name: Path(path).name if path else printable(last_part(name)) for name, path in metadata.files[0].items()}
    pairs = {(node[REFERENCE], node.image) for node in image_nodes_of(material) if REFERENCE in node}
    images = {name: texture for name, image in pairs if (texture := texture_of(image)).found}
    is_repainted = len(images) == len(pairs) and digest_nodes(material, names) == metadata.blended
    if is_repainted or digest_nodes(material) == metadata.blended:
        return Edits(changed & KEYWORDS.keys(), images)
    return Edits(set(metadata.shown))


def is_new_image(reference: str, texture: Texture, metadata: MaterialMetadata) -> bool:
    """Tells whether an image is another than the one that was imported. To pack or move one does not make it so."""
    if texture.unsaved:
        return True
    if not (imported := metadata.files[0].get(reference)):
        return fold(texture.name) != fold(printable(last_part(reference)))
    old = through_zips(imported)
    if texture.path and is_same_path(texture.path, old):
        return False
    with about_file(texture.path or old):
        known = metadata.digests.get(reference) or digest_file(old)
        own = digest_file(texture.path) if texture.path else digest(texture.content or b"")
    return own != known if known else fold(texture.name) != fold(old.name)
