"""Shows an entity's `static` or `instanced` attribute as the collection that export makes it from."""

from collections.abc import Sequence

import bpy

from ...common import access
from ...common.blender2ogre import BATCHES
from ...common.names import blender_name
from ...common.scene_metadata import ObjectMetadata
from ..run import ImportRun
from .builder import ImportedObject

MAX_COLLECTIONS = 256


def sort_into_batches(entities: Sequence[ImportedObject], run: ImportRun) -> None:
    """Moves objects into `static.NAME` and `instanced.NAME`. What cannot be shown so stays in their metadata."""
    collections: dict[str, bpy.types.Collection | None] = {}
    moved = set()  # Blender would look through the whole collection for each.
    for top, shown, entity in entities:
        for attribute in (name for name in BATCHES if entity and shown.type == "MESH" and entity.attributes.get(name)):
            assert entity is not None
            name = f"{attribute}.{entity.attributes[attribute]}"
            if name not in collections and len(collections) < MAX_COLLECTIONS:
                collections[name] = _find_or_add(name, run)
            if collection := collections.get(name):
                for obj in {top, shown}:
                    collection.objects.link(obj)
                    if collection != run.collection and obj not in moved:
                        moved.add(obj)
                        run.collection.objects.unlink(obj)
                metadata = ObjectMetadata.of(top)
                del metadata.entity["attributes"][attribute]
                metadata.store(top)


def _find_or_add(name: str, run: ImportRun) -> bpy.types.Collection | None:
    """Returns None where Blender cannot hold the name, or it is that of a collection that is not ours to fill."""
    if there := bpy.data.collections.get(blender_name(name)):
        is_usable = there.name == name and not there.library and there != run.collection
        return there if is_usable and there in access.scene().collection.children_recursive else None
    if blender_name(name) != name:
        return None
    run.collection.children.link(collection := bpy.data.collections.new(name))
    return collection
